#include "moonlet/tasks/decoder.hpp"

#include <algorithm>
#include <cmath>

#include "moonlet/base/error.hpp"
#include "moonlet/kernels/activation.hpp"
#include "moonlet/tasks/task.hpp"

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

}  // namespace

Decoder Decoder::unscaled(Task task, Link link, LossType loss,
                          const std::vector<std::string>& targets, std::size_t width) {
  Decoder decoder{.task = task,
                  .link = link,
                  .scales = std::vector<double>(width, 1),
                  .offsets = std::vector<double>(width, 0),
                  .loss = {.type = loss}};
  for (const std::string& name : targets) decoder.targets.push_back({name, {}, {}});
  return decoder;
}

const TaskRules& Decoder::rules() const { return rules_of(task); }

bool Decoder::gives_probabilities() const { return rules().gives_probabilities(); }

void Decoder::validate() const {
  const auto require = [](bool holds, const char* what) {
    if (!holds) throw Error(std::string("the decoder needs ") + what);
  };
  const std::size_t count = scales.size();
  const auto fits = [count](const auto& values) {
    return values.empty() || values.size() == count;
  };
  require(count > 0 && offsets.size() == count, "a scale and an offset for each output");
  require(all_finite(scales) && all_finite(offsets) && all_finite(floors) && std::isfinite(shift),
          "finite scaling");
  if (const char* lack = rules().lacks(*this)) require(false, lack);
  require(fits(class_weights) && fits(baseline) && fits(error_sizes) && fits(floors),
          "lists of one length");
}

void Decoder::decode(const Matrix& outputs, double* predictions) const {
  const Decoding decoding{outputs, predictions};
  decoding.load();
  lower(decoding);
}

}  // namespace moonlet
