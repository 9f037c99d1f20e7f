#include "moonlet/fit/recipes/one_network.hpp"

#include <algorithm>

#include "moonlet/fit/recipes/ensemble.hpp"

namespace moonlet {
namespace {

/// Beyond this, a score gains little from more rows.
constexpr double kMostRowsHeldOut = 20'000;
/// A run meets about this many rows, in all its folds together.
constexpr std::size_t kRowsMet = 600'000;
constexpr std::size_t kFewestSteps = 600;

int usual_batch(std::size_t rows) {
  return rows < 2000 ? 32 : rows < 30'000 ? 64 : rows < 300'000 ? 128 : 256;
}

}  // namespace

RecipePlan plan_one_network(const TableFacts& facts) {
  const bool is_small = facts.rows <= kMostRowsToCrossValidate;
  return {.folds = is_small ? 5 : 1,
          .held_out_fraction =
              std::min(is_small ? 0.2 : 0.1, kMostRowsHeldOut / static_cast<double>(facts.rows)),
          .learns_from_every_row = is_small};
}

Trained train_one_network(MemberConfig config, double total_decay, const Problem& problem,
                          const FitOptions& options, Monitor& monitor) {
  const std::size_t rows = problem.count(Problem::kAllRows);
  config.batch = usual_batch(rows);
  config.epochs = static_cast<double>(
      std::max(std::clamp<std::size_t>(kRowsMet / problem.folds.size() / rows, 8, 60),
               std::min<std::size_t>(kFewestSteps * config.batch / rows, 400)));
  config.apply(options);
  const double steps = config.epochs * std::max(1.0, static_cast<double>(rows) / config.batch);
  config.weight_decay = static_cast<float>(std::min(0.5, total_decay / steps));
  const bool refits = problem.plan.learns_from_every_row && problem.count(0) < rows;
  return train_ensemble({.candidates = {std::move(config)},
                         .refits = refits ? 1 : 0,
                         .keeps_fold_members = !refits,
                         .is_one_network = true},
                        problem, options, monitor);
}

}  // namespace moonlet
