#pragma once

#include <cstdint>
#include <vector>

namespace moonlet {

/// Row numbers, in rising order.
using RowList = std::vector<std::uint32_t>;

/// One division of the rows in memory, into those that a network learns from and those that score
/// it.
struct Fold {
  RowList train;
  RowList held_out;
};

}  // namespace moonlet
