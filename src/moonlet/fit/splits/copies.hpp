#pragma once

#include <span>

#include "moonlet/fit/rows/rows.hpp"

namespace moonlet {

/// The fraction of the rows that are copies of others, as after oversampling or a careless join. It
/// is 0 if they are too few to move a score, or if chance could have made them. An array's `inputs`
/// are empty.
double fraction_of_copies(const Rows& rows, std::span<const std::size_t> inputs,
                          std::span<const std::size_t> targets);

}  // namespace moonlet
