#pragma once

#include <cmath>
#include <numeric>
#include <vector>

namespace moonlet::test {

/// How many standard deviations Pearson's statistic lies above what equal chances would give.
inline double unevenness(const std::vector<int>& counts) {
  const auto cells = static_cast<double>(counts.size());
  const double expected = std::accumulate(counts.begin(), counts.end(), 0.0) / cells;
  double statistic = 0;
  for (const int count : counts) statistic += (count - expected) * (count - expected) / expected;
  return (statistic - (cells - 1)) / std::sqrt(2 * (cells - 1));
}

}  // namespace moonlet::test
