#pragma once

// An ensemble of one, for the preset `plain` and for further training.

#include "moonlet/fit/recipes/member.hpp"

namespace moonlet {

/// Cross-validates a small table, and holds part of a large one out.
RecipePlan plan_one_network(const TableFacts& facts);
/// Adds the batch and epochs that suit the table, and `total_decay`: weight decay times steps, so
/// that a small table, which takes few steps, is held back more.
Trained train_one_network(MemberConfig config, double total_decay, const Problem& problem,
                          const FitOptions& options, Monitor& monitor);

}  // namespace moonlet
