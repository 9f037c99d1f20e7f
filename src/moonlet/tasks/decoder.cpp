#include "moonlet/tasks/decoder.hpp"

#include <algorithm>
#include <cmath>

#include "moonlet/base/error.hpp"
#include "moonlet/io/number_text.hpp"
#include "moonlet/io/text.hpp"

namespace moonlet {
namespace {

/// Applies each operation to all rows of `values`. `scratch` has their shape.
struct Decoding {
  const Matrix& scratch;
  double* values;

  void each(const auto& act) const {
    double* value = values;
    for (int row = 0; row < scratch.rows(); ++row) {
      for (int j = 0; j < scratch.cols(); ++j) act(*value++, scratch.at(row, j), j);
    }
  }
  void load() const {
    each([](double& value, float narrow, int) { value = narrow; });
  }

  void operator()(const auto& operation) const {
    each([&](double& value, float, int j) { value = operation(value, j); });
  }
  void operator()(const op::Softmax&) const {
    each([](double value, float& narrow, int) { narrow = static_cast<float>(value); });
    kernels::activate(ActType::SOFTMAX, scratch, scratch);
    load();
  }
};

bool all_finite(const std::vector<double>& values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

Decoder unscaled(Task task, Link link, LossType loss, std::size_t width) {
  return {.task = task,
          .link = link,
          .scales = std::vector<double>(width, 1),
          .offsets = std::vector<double>(width, 0),
          .loss = {.type = loss}};
}

std::vector<ColumnSchema> number_columns(const std::vector<std::string>& names) {
  std::vector<ColumnSchema> columns;
  for (const std::string& name : names) columns.push_back({name, ColumnType::NUMBER, {}});
  return columns;
}

}  // namespace

Decoder Decoder::of_classes(std::string target, std::vector<std::string> classes) {
  Decoder decoder =
      unscaled(Task::CLASSIFY, Link::SOFTMAX, LossType::CROSS_ENTROPY, classes.size());
  decoder.targets = {{std::move(target), ColumnType::CATEGORY, {}}};
  decoder.positive = classes.size() == 2 ? 1 : -1;
  decoder.classes = std::move(classes);
  return decoder;
}

Decoder Decoder::of_labels(const std::vector<std::string>& targets) {
  Decoder decoder = unscaled(Task::MULTILABEL, Link::SIGMOID, LossType::BINARY_CE, targets.size());
  decoder.targets = number_columns(targets);
  return decoder;
}

Decoder Decoder::of_values(const std::vector<std::string>& targets, std::vector<double> scales,
                           std::vector<double> offsets) {
  Decoder decoder = unscaled(Task::REGRESS, Link::IDENTITY, LossType::MSE, targets.size());
  decoder.targets = number_columns(targets);
  if (!scales.empty()) decoder.scales = std::move(scales);
  if (!offsets.empty()) decoder.offsets = std::move(offsets);
  return decoder;
}

void Decoder::validate() const {
  const auto require = [](bool holds, const char* what) {
    if (!holds) throw Error(std::string("the decoder needs ") + what);
  };
  const std::size_t count = scales.size();
  const auto fits = [count](const auto& values) {
    return values.empty() || values.size() == count;
  };
  require(count > 0 && offsets.size() == count, "a scale and an offset for each output");
  require(all_finite(scales) && all_finite(offsets) && std::isfinite(shift), "finite scaling");
  if (task == Task::CLASSIFY) {
    require(targets.size() == 1 && classes.size() == count, "one target, and a class per output");
    require(count >= 2 && count <= kMaxClasses, "from 2 to 10,000 classes");
    require(link == Link::SOFTMAX, "the softmax, for classes");
    require(positive >= -1 && positive < width(), "a positive class that exists");
    require(!threshold || positive >= 0, "a positive class for its threshold");
  } else {
    require(targets.size() == count && classes.empty() && positive == -1, "a target per output");
    require(link != Link::SOFTMAX && (task == Task::REGRESS || link == Link::SIGMOID),
            "a link that suits its task");
  }
  require(fits(class_weights) && fits(baseline) && fits(error_sizes), "lists of one length");
}

void Decoder::decode(const Matrix& outputs, double* predictions) const {
  const Decoding decoding{outputs, predictions};
  decoding.load();
  lower(decoding);
}

int Decoder::choose(const double* probabilities) const {
  if (threshold && probabilities[positive] >= *threshold) return positive;
  const int excluded = threshold ? positive : -1;
  int best = excluded == 0 ? 1 : 0;
  double most = -1;
  for (int j = 0; j < width(); ++j) {
    const double merit = probabilities[j] * (class_weights.empty() ? 1 : class_weights[j]);
    if (merit > most && j != excluded) {
      most = merit;
      best = j;
    }
  }
  return best;
}

double Decoder::error_size_for(int target, double coverage) const {
  if (task != Task::REGRESS) {
    throw Error("intervals are for regression. For a classifier, ask for its probabilities.");
  }
  if (!(coverage > 0 && coverage < 1)) {
    throw Error("an interval's coverage lies between 0 and 1, such as 0.9");
  }
  if (error_sizes.empty() || error_sizes.at(target).empty()) {
    throw Error("this model was never scored on held-out rows, so it has no intervals");
  }
  const std::vector<float>& sizes = error_sizes[target];
  const auto count = static_cast<double>(sizes.size());
  const double rank = std::max(1.0, std::ceil((count + 1) * coverage - 1e-9));
  if (rank > count) {
    throw Error("this model's held-out rows support a coverage of at most " +
                number_text(std::floor(1000 * count / (count + 1)) / 1000));
  }
  return sizes[static_cast<std::size_t>(rank) - 1];
}

Decoder::Interval Decoder::interval(double prediction, double size) const {
  if (loss.type == LossType::POISSON) {
    const double root = std::sqrt(prediction);
    return {std::pow(std::max(0.0, root - size), 2), std::pow(root + size, 2)};
  }
  if (link == Link::EXP) {
    const double factor = std::exp(size);
    return {std::max(0.0, (prediction + shift) / factor - shift),
            (prediction + shift) * factor - shift};
  }
  return {prediction - size, prediction + size};
}

double Decoder::error_size(double prediction, double truth) const {
  if (loss.type == LossType::POISSON) return std::abs(std::sqrt(prediction) - std::sqrt(truth));
  if (link == Link::EXP) return std::abs(std::log((prediction + shift) / (truth + shift)));
  return std::abs(prediction - truth);
}

}  // namespace moonlet
