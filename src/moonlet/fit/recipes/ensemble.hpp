#pragma once

// Trains members of several styles on the folds, and blends those that do best on held-out rows.

#include <functional>
#include <optional>
#include <vector>

#include "moonlet/fit/recipes/member.hpp"

namespace moonlet {

/// What the held-out rows say of a style.
struct Verdict {
  double best_share = 1;   ///< The share of the run after which it did best.
  double unexplained = 1;  ///< Its loss then, over that of the trivial prediction.
};

struct EnsemblePlan {
  std::vector<Style> styles;  ///< The first is used alone if no row can be held out.
  int members = 1;            ///< Of each style. They take the folds in turn.
  int most_blended = 1;       ///< The model holds at most this many styles.

  /// The best few styles are offered a second round, in the form that `follow_up` gives them.
  int finalists = 0;
  std::function<std::optional<Style>(const Style&, const Verdict&)> follow_up = {};
};

Trained train_ensemble(const EnsemblePlan& plan, const Problem& problem, const FitOptions& options,
                       Monitor& monitor);

}  // namespace moonlet
