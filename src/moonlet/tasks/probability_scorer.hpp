#pragma once

#include <string>
#include <vector>

#include "moonlet/tasks/ranking.hpp"
#include "moonlet/tasks/scorer.hpp"

namespace moonlet {

/// The scores that classes and labels have in common.
class ProbabilityScorer : public Scorer {
 protected:
  explicit ProbabilityScorer(const Decoder& of)
      : decoder(of), parts(of.width()), ranking(of.width()) {}

  /// `extra` are the task's own metrics.
  Scores scores_with(const std::vector<Metric>& extra) const;
  /// The baseline's metrics, where it always predicts the outputs with a 1 in `predicted`.
  std::vector<Metric> baseline_with(double accuracy, double loss,
                                    const std::vector<double>& predicted) const;

  /// Weighted sums for one class or label.
  struct Part {
    std::size_t rows = 0;
    double actual = 0, predicted = 0, hit = 0;
  };
  const Decoder& decoder;
  std::vector<Part> parts;
  Ranking ranking;
  double correct = 0;
  double loss_sum = 0;
};

/// See `TaskRules::metric_scope`.
std::string probability_metric_scope(const Decoder& decoder, std::string_view metric);

}  // namespace moonlet
