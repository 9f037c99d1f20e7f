#pragma once

// What a task must define. Each has a file that implements `TaskRules`, and a line in `rules_of`.

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "moonlet/tasks/calibration.hpp"
#include "moonlet/tasks/scorer.hpp"
#include "moonlet/tasks/targets.hpp"

namespace moonlet {

/// No method has a default, so a task that lacks one does not compile.
class TaskRules {
 public:
  virtual ~TaskRules() = default;

  // The loss and the link.
  virtual bool takes_loss(LossType loss) const = 0;
  virtual bool gives_probabilities() const = 0;
  /// A decoder for these columns of `table`, with no scaling yet. The caller names its targets.
  virtual Decoder make_decoder(const Table& table, std::span<const std::size_t> targets,
                               const TaskOptions& options) const = 0;
  /// What a decoder of this task needs and this one lacks, or null.
  virtual const char* lacks(const Decoder& decoder) const = 0;
  /// Sets the positive class and the threshold, and refuses options that the task has no use for.
  virtual void apply_options(const TaskOptions& options, Decoder& decoder) const = 0;

  // The targets.
  /// Fills in `truth` from the column of the decoder's target number `target`.
  virtual void read_target(const Decoder& decoder, const Table& table, const Column& column,
                           int target, TargetValues& truth) const = 0;
  /// Sets what the decoder takes from the training rows, beside the baseline. If `continues`, a
  /// network was trained under its scaling already.
  virtual void learn(const TargetMoments& moments, bool continues, Decoder& decoder) const = 0;
  /// What the network should give for a value of `TargetValues::values`.
  virtual double training_value(const Decoder& decoder, int target, double value) const = 0;

  // Calibration and scores.
  /// Makes the decoder's probabilities or intervals come true as often as they say.
  virtual void calibrate(const HeldOutOutputs& held_out, Decoder& decoder) const = 0;
  /// The decoder must outlive it.
  virtual std::unique_ptr<Scorer> scorer(const Decoder& decoder) const = 0;
  /// The mean of `importance_metric` over some rows with no gap.
  virtual double importance_loss(const double* predictions, const TargetValues& truth) const = 0;

  // Wording.
  virtual const char* importance_metric() const = 0;
  /// Such as: Classify "species" (3 classes)
  virtual std::string title(const Decoder& decoder) const = 0;
  /// What one output stands for: "class" or "target".
  virtual const char* output_noun() const = 0;
  virtual const char* baseline_title() const = 0;
  /// What a metric is about, where that is not every row alike. It follows the metric's title.
  virtual std::string metric_scope(const Decoder& decoder, std::string_view metric) const = 0;
};

const TaskRules& rules_of(Task task);

const TaskRules& classify_rules();
const TaskRules& regress_rules();
const TaskRules& multilabel_rules();

// For the tasks' own files.

/// the target "price"
std::string the_target(const ColumnSchema& column);
/// The one target's name, or: 3 `noun`s ("a" to "c")
std::string targets_text(const Decoder& decoder, std::string_view noun);
/// Whether each output has a target of its own, and there are no classes.
inline bool has_target_per_output(const Decoder& decoder) {
  return decoder.targets.size() == decoder.scales.size() && !decoder.has_classes() &&
         decoder.positive == -1;
}
/// The weighted mean of `value(row)`.
double mean_over_rows(const TargetValues& truth, const auto& value) {
  double sum = 0;
  double total = 0;
  for (std::size_t row = 0; row < truth.rows; ++row) {
    sum += truth.weight(row) * value(row);
    total += truth.weight(row);
  }
  return sum / total;
}
/// Throws if `options` asks for something that only classes have.
void refuse_class_options(const TaskOptions& options, const Decoder& decoder);
/// 1 or 0 for the ways of writing a label's presence, and NaN for any other text.
double label_value(std::string_view text);

}  // namespace moonlet
