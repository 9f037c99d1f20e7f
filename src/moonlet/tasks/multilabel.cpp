// Several targets, each of which is yes or no. The network gives a logit for each.

#include <cmath>

#include "moonlet/base/error.hpp"
#include "moonlet/tasks/probability_scorer.hpp"
#include "moonlet/tasks/task.hpp"

namespace moonlet {
namespace {

class LabelScorer final : public ProbabilityScorer {
 public:
  explicit LabelScorer(const Decoder& of) : ProbabilityScorer(of) {}

  Scores scores() const override {
    return scores_with({{"exact_match", all_right_ / total_weight()}});
  }

  std::vector<Metric> baseline() const override {
    if (decoder.baseline.empty()) return {};
    double accuracy = 0;
    double loss = 0;
    std::vector<double> predicted;
    for (int j = 0; j < decoder.width(); ++j) {
      const double share = decoder.baseline[j];
      const double actual = parts[j].actual / total_weight();
      predicted.push_back(share >= 0.5);
      loss += (actual * log_loss(share) + (1 - actual) * log_loss(1 - share)) / decoder.width();
      accuracy += (share >= 0.5 ? actual : 1 - actual) / decoder.width();
    }
    return baseline_with(accuracy, loss, predicted);
  }

 private:
  void add_row(const double* probabilities, const TargetValues& all, std::size_t row,
               double weight) override {
    const double* truth = all.row(row);
    const double share = weight / decoder.width();
    bool all_right = true;
    for (int j = 0; j < decoder.width(); ++j) {
      const bool actual = truth[j] != 0;
      const bool predicted = decoder.is_on(probabilities[j]);
      parts[j].rows += actual;
      parts[j].actual += actual ? weight : 0;
      parts[j].predicted += predicted ? weight : 0;
      parts[j].hit += actual && predicted ? weight : 0;
      correct += actual == predicted ? share : 0;
      loss_sum += share * log_loss(actual ? probabilities[j] : 1 - probabilities[j]);
      all_right = all_right && actual == predicted;
    }
    if (all_right) all_right_ += weight;
    ranking.add(probabilities, weight, [truth](int j) { return truth[j] != 0; });
  }

  double all_right_ = 0;
};

class Multilabel final : public TaskRules {
  bool takes_loss(LossType loss) const override { return loss == LossType::BINARY_CE; }
  bool gives_probabilities() const override { return true; }

  Decoder make_decoder(const Table& /*table*/, std::span<const std::size_t> targets,
                       const TaskOptions& /*options*/) const override {
    return Decoder::of_labels(std::vector<std::string>(targets.size()));
  }
  const char* lacks(const Decoder& decoder) const override {
    if (!has_target_per_output(decoder)) return "a target per output";
    return decoder.link == Link::SIGMOID ? nullptr : "a link that suits its task";
  }
  void apply_options(const TaskOptions& options, Decoder& decoder) const override {
    refuse_class_options(options, decoder);
    if (options.threshold) decoder.threshold = options.threshold;
  }

  void read_target(const Decoder& /*decoder*/, const Table& table, const Column& column, int target,
                   TargetValues& truth) const override {
    truth.values.resize(truth.rows * truth.width, kUnknown);
    std::vector<double> of_code;
    for (const auto& text : column.categories) of_code.push_back(label_value(text));
    for (std::size_t row = 0; row < truth.rows; ++row) {
      if (column.is_gap(row)) continue;
      const double value = column.codes.empty() ? column.values[row] : of_code[column.codes[row]];
      if (value != 0 && value != 1) {
        throw Error(table.where(row) + ": " + the_target(column) +
                    " must be 0 or 1, true or false, or yes or no");
      }
      truth.values[row * truth.width + target] = value;
    }
  }
  void learn(const TargetMoments&, bool, Decoder&) const override {}
  double training_value(const Decoder&, int, double value) const override { return value; }

  void calibrate(const HeldOutOutputs& held_out, Decoder& decoder) const override {
    calibrate_logits(held_out, decoder);
  }
  std::unique_ptr<Scorer> scorer(const Decoder& decoder) const override {
    return std::make_unique<LabelScorer>(decoder);
  }
  double importance_loss(const double* predictions, const TargetValues& truth) const override {
    return mean_over_rows(truth, [&](std::size_t row) {
      double sum = 0;
      for (std::size_t i = row * truth.width; i < (row + 1) * truth.width; ++i) {
        sum += log_loss(1 - std::abs(predictions[i] - truth.values[i]));
      }
      return sum / truth.width;
    });
  }

  const char* importance_metric() const override { return "log_loss"; }
  std::string title(const Decoder& decoder) const override {
    return "Multilabel: " + targets_text(decoder, "label");
  }
  const char* output_noun() const override { return "target"; }
  const char* baseline_title() const override { return "always the commonest"; }
  std::string metric_scope(const Decoder& decoder, std::string_view metric) const override {
    return probability_metric_scope(decoder, metric);
  }
};

}  // namespace

const TaskRules& multilabel_rules() {
  static const Multilabel rules;
  return rules;
}

Decoder Decoder::of_labels(const std::vector<std::string>& targets) {
  return unscaled(Task::MULTILABEL, Link::SIGMOID, LossType::BINARY_CE, targets, targets.size());
}

double label_value(std::string_view text) {
  const std::string folded = fold_text(text);
  if (folded == "1" || folded == "true" || folded == "yes" || folded == "y") return 1;
  if (folded == "0" || folded == "false" || folded == "no" || folded == "n") return 0;
  return kUnknown;
}

}  // namespace moonlet
