#pragma once

#include "moonlet/fit/recipes/recipe.hpp"
#include "moonlet/model/model.hpp"
#include "moonlet/train/run_state.hpp"

namespace moonlet {

/// Shows all that training takes from the data to an archive that overwrites nothing, so that a
/// checkpoint can tell whether the data has changed. `from` may be null.
void fingerprint_problem(const Problem& problem, const Decoder& decoder, const Model* from,
                         StateArchive& archive);

/// For ranks that each hold all the rows: throws on all unless they show the same.
void check_same_problem(Ranks& ranks, const Serialize& show);

}  // namespace moonlet
