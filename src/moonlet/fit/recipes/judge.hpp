#pragma once

// Chooses between networks by their outputs for held-out rows.

#include <span>
#include <vector>

#include "moonlet/fit/recipes/recipe.hpp"

namespace moonlet {

class Judge {
 public:
  /// Outputs are given for these rows, in this order.
  Judge(const Problem& problem, std::span<const std::uint32_t> rows);

  /// The problem's loss for values. For classes, the squared error of the probabilities, which one
  /// confident mistake cannot swamp as it does the log loss.
  double loss(std::span<const float> outputs) const;
  /// The problem's loss, whatever the task.
  double training_loss(std::span<const float> outputs) const;
  /// The `loss` of outputs that are all 0: the mean value, or even odds.
  double trivial_loss() const;

  /// Weights that add up to 1, of which at most `most` are above 0. The candidate that helps most
  /// is added again and again, which overfits less than free weights do.
  std::vector<float> blend(std::span<const std::span<const float>> candidates, int most) const;

 private:
  double mean_loss(const LossOptions& loss, const float* outputs) const;

  const Problem& problem_;
  Dataset rows_;
};

}  // namespace moonlet
