#pragma once

#include <vector>

#include "moonlet/assess/evaluator.hpp"
#include "moonlet/tasks/targets.hpp"

namespace moonlet {

/// About how many multiplications it takes to try one column of one row.
double importance_work(const Model& model);

/// How much worse the model gets when one column's values are dealt to other rows. `raw` holds
/// rows in random order, and `truth` has their targets.
std::vector<Importance> permutation_importance(const Model& model, std::span<const double> raw,
                                               const TargetValues& truth, int threads);

}  // namespace moonlet
