#include "moonlet/kernels/shuffle.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "tests/support/targets.hpp"
#include "tests/support/unevenness.hpp"

namespace moonlet::test {
namespace {

TEST(Shuffle, IsAPermutationHoweverItIsAskedFor) {
  std::vector<uint32_t> counts(70);
  std::iota(counts.begin(), counts.end(), 1);
  counts.insert(counts.end(), {255, 256, 257, 1000, 65'537});
  on_every_target([&] {
    for (const uint32_t count : counts) {
      const Shuffle shuffle(count, Random(count));
      std::vector<uint32_t> items(count);
      for (uint32_t first = 0; first < count; first += 37) {
        shuffle.fill(first, static_cast<int>(std::min(37U, count - first)), &items[first]);
      }
      for (uint32_t i = 0; i < count; ++i) ASSERT_EQ(items[i], shuffle(i)) << count;
      std::ranges::sort(items);
      for (uint32_t i = 0; i < count; ++i) ASSERT_EQ(items[i], i) << count;
    }
  });
}

TEST(Shuffle, StaysDistinctAndInRangeAtTheLargestCounts) {
  for (const uint32_t count : {0xFFFFFFFFU, 0xFFFF0001U, 0x80000001U, 16'777'217U}) {
    std::vector<uint32_t> items(2000);
    Shuffle(count, Random(1)).fill(count - 2000, 2000, items.data());
    std::ranges::sort(items);
    EXPECT_LT(items.back(), count);
    EXPECT_EQ(std::ranges::adjacent_find(items), items.end());
  }
}

TEST(Shuffle, SendsEachItemEverywhereEquallyOften) {
  for (const uint32_t count : {2, 3, 7, 16, 17, 50}) {
    std::vector<int> places(size_t{count} * count);
    for (uint32_t epoch = 0; epoch < 2000; ++epoch) {
      const Shuffle shuffle(count, Random(4).stream(epoch));
      for (uint32_t i = 0; i < count; ++i) ++places[i * count + shuffle(i)];
    }
    EXPECT_LT(unevenness(places), 5) << count;
  }
}

// A file sorted by class must still give mixed batches.
TEST(Shuffle, NeighboursComeFromUnrelatedPlaces) {
  for (const uint32_t count : {160, 60'000}) {
    std::vector<int> pairs(64);
    for (uint32_t epoch = 0; epoch < 120'000 / count; ++epoch) {
      const Shuffle shuffle(count, Random(5).stream(epoch));
      for (uint32_t i = 0; i < count; i += 2) {
        ++pairs[shuffle(i) * 8 / count * 8 + shuffle(i + 1) * 8 / count];
      }
    }
    EXPECT_LT(unevenness(pairs), 5) << count;
  }
}

}  // namespace
}  // namespace moonlet::test
