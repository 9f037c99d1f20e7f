#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "moonlet/base/matrix.hpp"
#include "moonlet/graph/decoding.hpp"
#include "moonlet/table/table.hpp"
#include "moonlet/tasks/options.hpp"

namespace moonlet {

class TaskRules;

inline constexpr std::size_t kMaxClasses = 10'000;
inline constexpr double kNoFloor = std::numeric_limits<double>::lowest();

enum class Link : std::uint8_t { IDENTITY, SOFTMAX, SIGMOID, EXP };
inline constexpr const char* kLinkNames[] = {"identity", "softmax", "sigmoid", "exp"};

/// A network's outputs to probabilities, or to values in the targets' units. `lower` says how.
struct Decoder {
  Task task = Task::REGRESS;
  std::vector<ColumnSchema> targets = {};  ///< One for CLASSIFY; otherwise one for each output.
  std::vector<std::string> classes = {};   ///< For CLASSIFY: one for each output.

  Link link = Link::IDENTITY;
  std::vector<double> scales = {};
  std::vector<double> offsets = {};
  double shift = 0;  ///< Above 0 only for the logarithm of a target that has zeros.
  /// The least prediction of each target: 0 if it was never negative in training, and otherwise
  /// `kNoFloor`. Empty if none has one.
  std::vector<double> floors = {};

  // The label is `positive` if there is a `threshold` and its probability reaches it. Otherwise it
  // is the first class with the most probability × weight, leaving out `positive` if there is a
  // threshold. In MULTILABEL, each label is on from `threshold`, or from 0.5 without one.
  int positive = -1;  ///< The class that recall and precision are about, or -1.
  std::optional<double> threshold = {};
  std::vector<double> class_weights = {};  ///< Empty if all are 1.

  /// The loss that the network learnt under. It decides how errors are measured for intervals.
  LossOptions loss = {.type = LossType::MSE};
  /// For each target of REGRESS, m sizes of held-out errors in rising order; the k-th covers
  /// k / (m + 1) of new rows. Empty if the model was not trained here.
  std::vector<std::vector<float>> error_sizes = {};
  /// What ignoring the inputs predicts: the classes' shares, or the means. Empty if unknown.
  std::vector<double> baseline = {};

  static Decoder of_classes(std::string target, std::vector<std::string> classes);
  static Decoder of_labels(const std::vector<std::string>& targets);
  /// value = output × scale + offset. With neither, outputs pass as they are.
  static Decoder of_values(const std::vector<std::string>& targets, std::vector<double> scales = {},
                           std::vector<double> offsets = {});
  static Decoder unscaled(Task task, Link link, LossType loss,
                          const std::vector<std::string>& targets, std::size_t width);

  int width() const { return static_cast<int>(scales.size()); }
  const TaskRules& rules() const;
  bool gives_probabilities() const;
  /// Whether the answer is one class, which `choose` gives.
  bool has_classes() const { return !classes.empty(); }
  /// Whether each output is a yes or a no, which `is_on` gives.
  bool has_labels() const { return gives_probabilities() && !has_classes(); }
  const std::string& output_name(int j) const {
    return has_classes() ? classes[j] : targets[j].name;
  }
  bool has_floor(int j) const { return !floors.empty() && floors[j] != kNoFloor; }
  /// A target on the scale on which the network learns it, before standardising.
  double learnt(double value) const;
  /// Throws if the fields contradict each other.
  void validate() const;

  /// Gives `take` the operations from outputs to predictions, in order. `decode`, the Jacobian and
  /// every exporter follow them.
  void lower(auto&& take) const {
    take(op::Rescale{scales, offsets});
    if (link == Link::SOFTMAX) take(op::Softmax{});
    if (link == Link::SIGMOID) take(op::Sigmoid{});
    if (link == Link::EXP) take(op::Exp{});
    if (shift != 0) {
      take(op::Subtract{shift});
      take(op::AtLeast{});
    } else if (!floors.empty()) {
      take(op::AtLeast{floors});
    }
  }

  /// Writes `outputs.rows()` × `width()` predictions, and uses `outputs` as scratch.
  void decode(const Matrix& outputs, double* predictions) const;
  /// The class for one row of probabilities.
  int choose(const double* probabilities) const;
  bool is_on(double probability) const { return probability >= threshold.value_or(0.5); }

  struct Interval {
    double low, high;
  };
  /// The error size that covers this share of rows. Throws if too few rows were held out to say.
  double error_size_for(int target, double coverage) const;
  Interval interval(double prediction, double error_size, int target = 0) const;
  /// The size of one error, on the scale on which errors are alike: the inverse of `interval`.
  double error_size(double prediction, double truth) const;
};

}  // namespace moonlet
