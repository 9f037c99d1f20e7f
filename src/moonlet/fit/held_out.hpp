#pragma once

#include <vector>

#include "moonlet/fit/recipes/recipe.hpp"
#include "moonlet/tasks/targets.hpp"

namespace moonlet {

using FoldOutputs = std::vector<std::vector<float>>;

struct HeldOutResult {
  Decoder decoder;  ///< Calibrated, or with the errors that intervals need.
  Scores scores = {};
  std::vector<Metric> baseline = {};
  Scores known_groups = {};
};

/// Turns a recipe's held-out outputs into scores and a finished decoder. No row is scored under a
/// calibration that it helped to fit. `drifts` if the held-out rows are the latest. Rows of
/// known groups are scored apart.
HeldOutResult assess(const Decoder& decoder, const TargetValues& truth,
                     const std::vector<Fold>& folds, const FoldOutputs& outputs, bool drifts,
                     const std::vector<bool>& is_of_known_group = {});

/// The decoder under which the network's predictions for its training rows add up to their targets.
/// It is unchanged unless it predicts means.
Decoder with_true_totals(Decoder decoder, const TargetValues& truth, const Problem& problem,
                         const Layer& network, int threads);

/// The held-out outputs of a linear model on the same folds; none where it would take too long.
FoldOutputs linear_outputs(const Problem& problem, const FitOptions& options);

}  // namespace moonlet
