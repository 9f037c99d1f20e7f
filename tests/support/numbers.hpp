#pragma once

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "moonlet/base/random.hpp"

namespace moonlet::test {

/// The largest relative error of one rounding to float.
inline constexpr double kRounding = 0x1p-24;

/// Evenly spread between -`limit` and `limit`.
inline std::vector<float> random_values(size_t count, uint64_t seed, float limit = 1) {
  const Random random(seed);
  std::vector<float> values(count);
  for (uint32_t i = 0; i < count; ++i) values[i] = limit * (2 * random.uniform(i) - 1);
  return values;
}

inline std::vector<float> copy_of(std::span<const float> values) {
  return {values.begin(), values.end()};
}

inline testing::AssertionResult all_near(std::span<const float> actual,
                                         std::span<const float> expected, double tolerance) {
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure() << actual.size() << " values, not " << expected.size();
  }
  for (size_t i = 0; i < actual.size(); ++i) {
    if (std::abs(actual[i] - expected[i]) <= tolerance) continue;
    return testing::AssertionFailure()
           << "value " << i << " is " << actual[i] << ", not " << expected[i];
  }
  return testing::AssertionSuccess();
}

inline testing::AssertionResult same_bytes(std::span<const float> a, std::span<const float> b) {
  if (a.size() != b.size()) return all_near(a, b, 0);
  for (size_t i = 0; i < a.size(); ++i) {
    if (std::bit_cast<uint32_t>(a[i]) == std::bit_cast<uint32_t>(b[i])) continue;
    return testing::AssertionFailure() << "value " << i << " is " << a[i] << " and " << b[i];
  }
  return testing::AssertionSuccess();
}

}  // namespace moonlet::test
