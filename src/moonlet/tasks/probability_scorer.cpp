#include "moonlet/tasks/probability_scorer.hpp"

#include <algorithm>

namespace moonlet {

Scores ProbabilityScorer::scores_with(const std::vector<Metric>& extra) const {
  Scores scores{.rows = rows()};
  const std::vector<Ranking::Areas> areas = ranking.areas();
  for (int j = 0; j < decoder.width(); ++j) {
    const Part& part = parts[j];
    const double unpredicted = part.actual > 0 ? 0 : kUnknown;
    scores.parts.push_back(
        {decoder.output_name(j),
         part.rows,
         {{"precision", part.predicted > 0 ? part.hit / part.predicted : unpredicted},
          {"recall", part.hit / part.actual},
          {"auc", areas[j].auc},
          {"average_precision", areas[j].average_precision}},
         areas[j].roc});
  }
  scores.metrics = {{"accuracy", correct / total_weight()},
                    {"log_loss", loss_sum / total_weight()}};
  for (const char* name : {"auc", "average_precision", "recall", "precision"}) {
    scores.metrics.push_back({name, decoder.positive >= 0
                                        ? find_metric(scores.parts[decoder.positive].metrics, name)
                                        : mean_over(scores.parts, name)});
  }
  scores.metrics.insert(scores.metrics.end(), extra.begin(), extra.end());
  if (has_rare_class(decoder)) {
    for (const char* name : {"precision", "average_precision", "recall"}) {
      lead_with(name, scores.metrics);
    }
  }
  return scores;
}

std::vector<Metric> ProbabilityScorer::baseline_with(double accuracy, double loss,
                                                     const std::vector<double>& predicted) const {
  std::vector<PartScores> each;
  for (int j = 0; j < decoder.width(); ++j) {
    const double actual = parts[j].actual / total_weight();
    if (actual > 0 && (decoder.positive < 0 || j == decoder.positive)) {
      each.push_back({"", 0, {{"recall", predicted[j]}, {"average_precision", actual}}});
    }
  }
  return {{"accuracy", accuracy},
          {"log_loss", loss},
          {"auc", 0.5},
          {"average_precision", mean_over(each, "average_precision")},
          {"recall", mean_over(each, "recall")}};
}

std::string probability_metric_scope(const Decoder& decoder, std::string_view metric) {
  if (metric != "recall" && metric != "precision" && metric != "average_precision") return "";
  return decoder.positive >= 0 ? " of " + in_quotes(decoder.classes[decoder.positive]) : " (mean)";
}

bool has_rare_class(const Decoder& decoder) {
  if (!decoder.gives_probabilities() || decoder.baseline.empty()) return false;
  const double even_share = decoder.has_classes() ? 1.0 / decoder.width() : 0.5;
  const double share = decoder.positive >= 0 ? decoder.baseline[decoder.positive]
                                             : std::ranges::min(decoder.baseline);
  return share < even_share * kRareShare;
}

}  // namespace moonlet
