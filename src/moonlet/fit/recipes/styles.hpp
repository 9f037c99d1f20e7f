#pragma once

// The kinds of member that the presets try. docs/accuracy.md says what each part is worth.

#include <vector>

#include "moonlet/fit/recipes/member.hpp"

namespace moonlet {

/// From here on, more rows do more for a member than more members would.
inline constexpr double kManyRows = 40'000;

// `rows` are those that one member learns from. None of these sets the epochs.

/// Small networks that each suit another kind of table, the most useful first.
std::vector<Style> scout_styles(const Problem& problem, double rows);

/// The form in which a scout that did well comes back.
Style larger_style(Style scout, const Problem& problem, double rows);
/// The same for a target with next to no noise, which wants many small steps and no dropout.
Style exact_style(Style scout, const Problem& problem, double rows);

}  // namespace moonlet
