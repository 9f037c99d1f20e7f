#pragma once

// The driver of every preset. Each candidate trains a member on every fold, the held-out rows
// choose snapshots and a blend, and the chosen candidates train further members on all the rows.

#include <functional>
#include <optional>
#include <vector>

#include "moonlet/fit/recipes/member.hpp"

namespace moonlet {

/// What the held-out rows say of the best candidate of the first round.
struct CandidateResult {
  int candidate = 0;
  double best_fraction = 1;  ///< The fraction of the run after which it did best.
  double unexplained = 0;    ///< Its loss then, over that of the trivial prediction.
};

struct EnsemblePlan {
  std::vector<MemberConfig> candidates = {};  ///< The first is used alone if no row is held out.
  /// Gives the candidate of a second round, if any. Memory is planned for `largest_follow_up`.
  std::function<std::optional<MemberConfig>(const CandidateResult&)> follow_up = {};
  std::optional<MemberConfig> largest_follow_up = {};
  int most_blended = 1;  ///< The model holds members of at most this many candidates.
  int refits = 0;        ///< Members that learn from all the rows. Long ones count for more.
  bool keeps_fold_members = true;  ///< Whether the others stay in the model beside those.
  /// Whether the model is a single member as it stands. Ranks then divide each batch between them.
  bool is_one_network = false;
};

Trained train_ensemble(const EnsemblePlan& plan, const Problem& problem, const FitOptions& options,
                       Monitor& monitor);

}  // namespace moonlet
