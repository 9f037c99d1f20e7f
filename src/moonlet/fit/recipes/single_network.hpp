#pragma once

// Training of one network, with the number of epochs chosen on held-out rows.

#include <functional>
#include <memory>

#include "moonlet/fit/recipes/recipe.hpp"

namespace moonlet {

struct SingleNetwork {
  /// Gives the network as it starts, the same each time.
  std::function<std::unique_ptr<Layer>()> make;
  float learning_rate = 0;  ///< For Adam, unless the user gives one.
  /// Weight decay times steps, so that a small table, which takes few steps, is held back more.
  float total_decay = 0;
};

/// Cross-validates a small table, and holds part of a large one out.
RecipePlan plan_single_network(const TableFacts& facts);

/// What training takes, where a row passes through `units` values.
double single_network_bytes(double weights, double units, const Problem& problem,
                            const FitOptions& options);

Trained train_single_network(const SingleNetwork& setup, const Problem& problem,
                             const FitOptions& options, Monitor& monitor);

}  // namespace moonlet
