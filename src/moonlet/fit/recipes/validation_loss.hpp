#pragma once

// Compares networks by their outputs for held-out rows.

#include <array>
#include <span>
#include <vector>

#include "moonlet/fit/rows/problem.hpp"

namespace moonlet {

/// The held-out rows come in parts. A choice can be made without one part, so that the score on
/// that part does not profit from it. The number of parts stands for leaving none out.
class ValidationLoss {
 public:
  /// Puts each part's rows in the order in which their outputs must be given, part after part.
  ValidationLoss(const Problem& problem, std::span<RowList> parts);

  /// The problem's loss for values. For probabilities, their squared error, which one confident
  /// mistake cannot swamp as it does the log loss.
  double loss(std::span<const float> outputs, int without) const;
  /// The problem's loss on all the parts, whatever it is.
  double training_loss(std::span<const float> outputs) const;

  /// The best of a run's outputs at each snapshot, or a later one that is nearly as good.
  int choose_snapshot(std::span<const std::vector<float>> snapshots, int without) const;
  /// Weights that add up to 1, of which at most `most` are above 0. The candidate that helps most
  /// is added again and again, which overfits less than free weights do. For a rare risk, the
  /// others must beat the first, which is the safest, by more than chance would give them.
  std::vector<float> blend(std::span<const std::span<const float>> candidates, int most,
                           int without) const;

 private:
  double mean_loss(const LossOptions& loss, const float* outputs, int without) const;

  const Problem& problem_;
  double margin_ = 0;
  std::vector<std::array<Dataset, 2>> parts_;  ///< Each one's rows of known groups, and the rest.
};

}  // namespace moonlet
