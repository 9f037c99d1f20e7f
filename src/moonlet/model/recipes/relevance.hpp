#pragma once

#include <span>

#include "moonlet/model/recipes/recipe.hpp"

namespace moonlet {

/// Multiplies each of `scales` by a power of the share of the targets' variance that its feature
/// explains alone, beyond what chance would. The factors have a mean square of 1.
void weigh_by_relevance(const Layer& features, const Problem& problem,
                        std::span<const std::uint32_t> rows, float power, std::span<float> scales);

}  // namespace moonlet
