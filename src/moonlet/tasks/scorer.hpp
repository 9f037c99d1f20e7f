#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "moonlet/tasks/ranking.hpp"
#include "moonlet/tasks/scores.hpp"
#include "moonlet/tasks/targets.hpp"

namespace moonlet {

/// Adds up predictions against the truth, a row at a time, in bounded memory.
class Scorer {
 public:
  /// The decoder must outlive it.
  explicit Scorer(const Decoder& decoder);

  /// The row must have no gap.
  void add(const double* prediction, const TargetValues& truth, std::size_t row);

  std::size_t rows() const { return rows_; }
  Scores scores() const;
  /// The metrics of always predicting the decoder's baseline; none if it has none.
  std::vector<Metric> baseline() const;

 private:
  struct Errors {
    double squared = 0, absolute = 0, special = 0, below = 0;
  };
  /// Weighted sums for one class, label or target.
  struct Part {
    std::size_t rows = 0;
    double actual = 0, predicted = 0, hit = 0;
    double mean = 0, variation = 0;
    Errors errors, baseline_errors;
  };

  void add_class(const double* probabilities, int label, double weight);
  void add_labels(const double* probabilities, const double* truth, double weight);
  void add_values(const double* values, const double* truth, double weight);
  void add_error(double prediction, double truth, double weight, Errors& errors) const;
  Scores class_scores() const;
  std::vector<Metric> value_metrics(const Part& part, const Errors& errors) const;
  std::vector<Metric> overall_value_metrics(Errors Part::*errors) const;

  const Decoder& decoder_;
  std::vector<Part> parts_;
  std::vector<double> class_values_;  ///< If every class is a number.
  std::map<std::pair<int, int>, std::size_t> confusion_;
  Ranking ranking_;
  std::size_t rows_ = 0;
  double weight_ = 0;
  double correct_ = 0;
  double all_correct_ = 0;
  double log_loss_ = 0;
  double class_distance_ = 0;
};

}  // namespace moonlet
