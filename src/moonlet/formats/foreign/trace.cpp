#include "moonlet/formats/foreign/trace.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "moonlet/base/error.hpp"
#include "moonlet/formats/foreign/formulas.hpp"
#include "moonlet/table/table.hpp"

namespace moonlet::foreign {
namespace {

constexpr int kMostSteps = 20'000;
constexpr std::int64_t kMostWidth = 1 << 20;
/// Shifting by more than this would cost small values their last digits.
constexpr double kLargestHarmlessShift = 16;

}  // namespace

bool Step::scales() const {
  return std::ranges::any_of(scale, [](double value) { return value != 1; });
}

bool Step::shifts() const {
  return std::ranges::any_of(shift, [](double value) { return value != 0; });
}

Trace::Trace(int inputs) {
  if (inputs < 1 || inputs > static_cast<int>(kMaxColumns)) {
    fail("a model has from 1 to %zu inputs, not %d", kMaxColumns, inputs);
  }
  steps_.push_back({Op::INPUT, {}, inputs});
}

int Trace::add(Step step) {
  if (size() >= kMostSteps) fail("the network has more than %d steps", kMostSteps);
  if (step.width < 1 || step.width > kMostWidth) fail("it gives %d columns", step.width);
  for (const Numbers* numbers : {&step.scale, &step.shift}) {
    if (numbers->size() > 1 && std::ssize(*numbers) != step.width) {
      fail("it has %zu numbers for %d columns", numbers->size(), step.width);
    }
    if (!std::ranges::all_of(*numbers, [](double value) { return std::isfinite(value); })) {
      fail("it has a number that is NaN or infinite, or divides by zero");
    }
  }
  step.origin = origin_;
  step.dominator = step.inputs.front();
  for (int other : step.inputs) {
    while (other != step.dominator) {
      int& later = other > step.dominator ? other : step.dominator;
      later = steps_[later].dominator;
    }
  }
  steps_.push_back(std::move(step));
  return size() - 1;
}

int Trace::dense(int x, std::vector<float> weights, Numbers bias) {
  const auto width = static_cast<int>(weights.size() / steps_[x].width);
  return add({.op = Op::DENSE,
              .inputs = {x},
              .width = width,
              .weights = std::move(weights),
              .shift = std::move(bias)});
}

int Trace::affine(int x, Numbers scale, Numbers shift) {
  return add({.op = Op::AFFINE,
              .inputs = {x},
              .width = steps_[x].width,
              .scale = std::move(scale),
              .shift = std::move(shift)});
}

int Trace::activate(int x, ActType function) {
  return function == ActType::LINEAR ? x : add({Op::ACTIVATION, {x}, steps_[x].width, function});
}

int Trace::norm(int x, bool centers, double epsilon) {
  return add({Op::NORM, {x}, steps_[x].width, ActType::LINEAR, epsilon, centers});
}

int Trace::batch_norm(int x, Numbers scale, Numbers shift, const Numbers& mean,
                      const Numbers& variance, double epsilon) {
  if (scale.empty()) scale.assign(mean.size(), 1);
  if (shift.empty()) shift.assign(mean.size(), 0);
  for (const std::size_t count : {scale.size(), shift.size(), variance.size()}) {
    if (count != mean.size()) fail("its scale, shift, mean and variance differ in length");
  }
  for (std::size_t j = 0; j < mean.size(); ++j) {
    scale[j] /= std::sqrt(variance[j] + epsilon);
    shift[j] -= mean[j] * scale[j];
  }
  return affine(x, std::move(scale), std::move(shift));
}

int Trace::gather(int x, std::vector<int> columns) {
  const auto width = static_cast<int>(columns.size());
  return add({.op = Op::GATHER, .inputs = {x}, .width = width, .columns = std::move(columns)});
}

int Trace::concatenate(std::vector<int> parts) {
  if (parts.size() == 1) return parts.front();
  std::int64_t width = 0;
  for (const int part : parts) width += steps_[part].width;
  return add({Op::CONCAT, std::move(parts), static_cast<int>(std::min(width, kMostWidth + 1))});
}

std::pair<int, int> Trace::source_of(int position, int column) const {
  while (steps_[position].op == Op::GATHER || steps_[position].op == Op::CONCAT) {
    const Step& step = steps_[position];
    position = step.inputs.front();
    if (step.op == Op::GATHER) column = step.columns[column];
    for (std::size_t part = 1; step.op == Op::CONCAT && column >= steps_[position].width; ++part) {
      column -= steps_[position].width;
      position = step.inputs[part];
    }
  }
  return {position, column};
}

int Trace::one_hot(int x, std::vector<std::string> categories) {
  const auto width = static_cast<int>(categories.size());
  std::vector<int> targets;  // For each text that joins `categories`: the one that it counts as.
  const auto count_as = [&](const std::string& text, const std::string& category) {
    const auto target = std::ranges::find(categories, category) - categories.begin();
    if (target >= width || std::ranges::count(categories, text) > 0) return;
    targets.push_back(static_cast<int>(target));
    categories.push_back(text);
  };
  if (steps_[x].op == Op::TRUNCATE) x = steps_[x].inputs.front();
  if (const Step& fill = steps_[source_of(x, 0).first]; fill.op == Op::FILL_TEXT) {
    if (std::ranges::count(categories, fill.categories[0]) > 0) {
      fail("it encodes a text that an earlier step has replaced");
    }
    count_as(fill.categories[0], fill.categories[1]);
    count_as("", fill.categories[1]);
    x = fill.inputs.front();
  }
  // This is how skl2onnx spells scikit-learn's categories for gaps.
  count_as("", "nan");
  count_as("", "None");

  const auto slots = static_cast<int>(categories.size());
  const int all = add({.op = Op::ONE_HOT, .inputs = {x}, .width = slots, .categories = categories});
  if (targets.empty()) return all;
  std::vector<int> own(width);
  std::iota(own.begin(), own.end(), 0);
  int result = gather(all, std::move(own));
  for (int slot = width; slot < slots; ++slot) {
    Numbers mask(width);
    mask[targets[slot - width]] = 1;
    result = sum(result, affine(gather(all, std::vector(width, slot)), std::move(mask)));
  }
  return result;
}

int Trace::sum(int a, int b) {
  return normed(add({Op::SUM, {a, b}, std::max(steps_[a].width, steps_[b].width)}));
}

int Trace::product(int a, int b) {
  return recognized(add({Op::PRODUCT, {a, b}, std::max(steps_[a].width, steps_[b].width)}));
}

int Trace::power(int x, double exponent) {
  if (exponent == 1) return x;
  if (exponent == 2) return product(x, x);
  if (exponent == -1 && steps_[x].op == Op::POWER) {
    return power(steps_[x].inputs.front(), -steps_[x].number);
  }
  return recognized(add({Op::POWER, {x}, steps_[x].width, ActType::LINEAR, exponent}));
}

int Trace::log(int x) {
  if (steps_[x].is(ActType::SOFTMAX)) return apply(Op::LOG_SOFTMAX, steps_[x].inputs.front());
  return recognized(apply(Op::LOG, x));
}

int Trace::normed(int step) {
  std::optional<FoundNorm> found = find_norm(*this, step);
  if (!found) return step;
  return affine(norm(found->input, found->centers, found->epsilon), std::move(found->scale),
                std::move(found->shift));
}

int Trace::recognized(int step) {
  if (const int result = normed(step); result != step) return result;
  const auto found = find_activation(*this, step);
  if (!found) return step;
  const int result = activate(found->input, found->function);
  return found->factor == 1 ? result : affine(result, {found->factor});
}

int Trace::at_least(int x, double bound) {
  if (bound == 0) return activate(x, ActType::RELU);
  if (std::abs(bound) <= kLargestHarmlessShift || bound > 0) {
    return affine(activate(affine(x, {}, {-bound}), ActType::RELU), {}, {bound});
  }
  return sum(x, activate(affine(x, {-1}, {bound}), ActType::RELU));
}

int Trace::clip(int x, double low, double high) {
  constexpr double kNoBound = std::numeric_limits<float>::max();
  if (low > -kNoBound) x = at_least(x, low);
  if (high < kNoBound) x = affine(at_least(affine(x, {-1}), -high), {-1});
  return x;
}

int Trace::leaky_relu(int x, const Numbers& slopes) {
  const auto all = [&](float slope) {
    return std::ranges::all_of(slopes, [&](double own) { return std::abs(own - slope) < 1e-9; });
  };
  if (all(0)) return activate(x, ActType::RELU);
  if (all(kLeakySlope)) return activate(x, ActType::LEAKY_RELU);
  Numbers rest;
  for (const double slope : slopes) rest.push_back(1 - slope);
  const int leak = affine(x, slopes);
  return sum(leak, affine(activate(x, ActType::RELU), std::move(rest)));
}

int Trace::elu(int x, double alpha) {
  const int plain = activate(x, ActType::ELU);
  if (alpha == 1) return plain;
  return leaky_relu(plain, {alpha});
}

int Trace::celu(int x, double alpha) {
  if (!(alpha > 0)) fail("its alpha must be positive");
  return affine(elu(affine(x, {1 / alpha}), 1), {alpha});
}

int Trace::hard_sigmoid(int x, double slope, double offset) {
  return clip(affine(x, {slope}, {offset}), 0, 1);
}

int Trace::hard_swish(int x) { return product(x, hard_sigmoid(x, 1.0 / 6, 0.5)); }

int Trace::mish(int x) {
  return product(x, activate(activate(x, ActType::SOFTPLUS), ActType::TANH));
}

}  // namespace moonlet::foreign
