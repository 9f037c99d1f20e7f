#pragma once

// The networks of the ensembles: features, a learnt scale for each, and dense layers.

#include <memory>
#include <vector>

#include "moonlet/fit/recipes/features.hpp"

namespace moonlet {

struct NetworkConfig {
  FeatureRules features = {};
  std::vector<int> hidden = {};
  ActType activation = ActType::RELU;
  float dropout = 0;
  float scale_rate = 1;        ///< The features' scales learn this many times faster than weights,
  float scale_decay = 1;       ///< and decay this many times faster.
  bool starts_linear = false;  ///< Whether it adds to `make_linear_logits`.
};

std::unique_ptr<Layer> make_network(const NetworkConfig& config, const Problem& problem, int fold,
                                    Random random);

/// A copy of such a network for a sum: without what only training needs, and times `weight`.
std::unique_ptr<Layer> as_term(const Layer& network, float weight);

}  // namespace moonlet
