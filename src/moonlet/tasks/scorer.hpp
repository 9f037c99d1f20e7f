#pragma once

#include <vector>

#include "moonlet/tasks/scores.hpp"
#include "moonlet/tasks/targets.hpp"

namespace moonlet {

/// Adds up predictions against the truth, a row at a time, in bounded memory. Each task has its
/// own: see `TaskRules::scorer`.
class Scorer {
 public:
  virtual ~Scorer() = default;

  /// The row must have no gap.
  void add(const double* prediction, const TargetValues& truth, std::size_t row) {
    ++rows_;
    if (truth.weight(row) == 0) return;
    weight_ += truth.weight(row);
    add_row(prediction, truth, row, truth.weight(row));
  }

  std::size_t rows() const { return rows_; }
  virtual Scores scores() const = 0;
  /// The metrics of always predicting the decoder's baseline; none if it has none.
  virtual std::vector<Metric> baseline() const = 0;

 protected:
  /// Of all rows, the one that is being added included.
  double total_weight() const { return weight_; }

 private:
  virtual void add_row(const double* prediction, const TargetValues& truth, std::size_t row,
                       double weight) = 0;

  std::size_t rows_ = 0;
  double weight_ = 0;
};

/// The mean of a metric over the parts that define it.
double mean_over(const std::vector<PartScores>& parts, std::string_view name);
/// Moves a metric to the front.
void lead_with(std::string_view name, std::vector<Metric>& metrics);

}  // namespace moonlet
