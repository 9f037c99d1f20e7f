#pragma once

// The front of a member: from encoded columns to what its first dense layer sees.

#include <memory>
#include <span>
#include <vector>

#include "moonlet/base/random.hpp"
#include "moonlet/fit/recipes/recipe.hpp"

namespace moonlet {

/// What a member learns for each category of a column that has many.
inline constexpr int kCategoryFeatures = 8;

/// Every member sees the softly clipped numbers and the one-hot categories. A wide table gets fewer
/// steps and cosines than are asked for.
struct FeatureRules {
  int steps = 0;    ///< Soft steps for each number, which start at its quantiles.
  int cosines = 0;  ///< Of each number, at random frequencies.
  /// If above 0, the numbers are also given with their correlations taken out, at this scale.
  float whitened_scale = 0.5f;
  /// Whether a category of many levels gets a vector for each, beside its target statistics.
  bool embeds = true;
};

struct Features {
  std::unique_ptr<Layer> layer;
  std::vector<float> scales;  ///< Where each output's learned scale starts.
};

/// Learns from `rows` alone, so that held-out rows stay new to it.
Features make_features(const FeatureRules& rules, const Problem& problem,
                       std::span<const std::uint32_t> rows, Random random);

/// About as many as `make_features` gives.
int count_features(const FeatureRules& rules, const Encoder& encoder);

/// At most `count` of the rows, drawn at random.
std::vector<std::uint32_t> sample_rows(std::span<const std::uint32_t> rows, std::size_t count,
                                       Random random);

}  // namespace moonlet
