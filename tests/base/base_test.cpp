#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "moonlet/base/buffer.hpp"
#include "moonlet/base/matrix.hpp"
#include "moonlet/base/random.hpp"
#include "moonlet/base/rounding.hpp"
#include "tests/support/failure.hpp"

namespace moonlet::test {
namespace {

using testing::Each;

/// How many standard deviations Pearson's statistic lies above what equal chances would give.
double unevenness(const std::vector<int>& counts) {
  const auto cells = static_cast<double>(counts.size());
  const double expected = std::accumulate(counts.begin(), counts.end(), 0.0) / cells;
  double statistic = 0;
  for (const int count : counts) statistic += (count - expected) * (count - expected) / expected;
  return (statistic - (cells - 1)) / std::sqrt(2 * (cells - 1));
}

TEST(Random, IsUniformAndIndependentAcrossIndicesSeedsAndStreams) {
  std::vector<int> by_index(256);
  std::vector<int> by_seed(256);
  std::vector<int> by_stream(256);
  const auto cell = [](float a, float b) {
    return static_cast<int>(a * 16) * 16 + static_cast<int>(b * 16);
  };
  const Random random(3);
  for (uint32_t i = 0; i < 50'000; i += 2) {
    ++by_index.at(cell(random.uniform(i), random.uniform(i + 1)));
    ++by_seed.at(cell(Random(i).uniform(0), Random(i + 1).uniform(0)));
    ++by_stream.at(cell(random.stream(i).uniform(7), random.stream(i + 1).uniform(7)));
  }
  EXPECT_LT(unevenness(by_index), 5);
  EXPECT_LT(unevenness(by_seed), 5);
  EXPECT_LT(unevenness(by_stream), 5);
  EXPECT_NE(Random(1).key(), Random(1 + (uint64_t{1} << 32)).key());
}

TEST(Random, NormalHasTheMomentsOfAGaussian) {
  constexpr int kDraws = 40'000;
  double moments[4] = {};
  for (uint32_t i = 0; i < kDraws; ++i) {
    const double value = Random(9).normal(i);
    for (int power = 0; power < 4; ++power) moments[power] += std::pow(value, power + 1) / kDraws;
  }
  EXPECT_NEAR(moments[0], 0, 0.02);
  EXPECT_NEAR(moments[1], 1, 0.03);
  EXPECT_NEAR(moments[2], 0, 0.08);
  EXPECT_NEAR(moments[3], 3, 0.2);
}

TEST(Shuffle, IsAPermutationHoweverItIsAskedFor) {
  std::vector<uint32_t> counts(70);
  std::iota(counts.begin(), counts.end(), 1);
  counts.insert(counts.end(), {255, 256, 257, 1000, 65'537});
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

TEST(EvenPart, CoversEverythingOnceInNearlyEqualRuns) {
  for (const int total : {0, 1, 15, 16, 17, 100, 2'000'000'000}) {
    for (const int parts : {1, 2, 5, 33}) {
      for (const int unit : {1, 16}) {
        int end = 0;
        for (int index = 0; index < parts; ++index) {
          const Range part = even_part(total, parts, index, unit);
          ASSERT_EQ(part.first, end);
          ASSERT_EQ(part.first % unit, 0);
          ASSERT_GE(part.count, 0);
          ASSERT_LE(part.count - total / parts, 2 * unit);
          end += part.count;
        }
        ASSERT_EQ(end, total);
      }
    }
  }
}

TEST(Matrix, SlicesFollowStridesAndPicks) {
  float values[20];
  std::iota(std::begin(values), std::end(values), 0.0f);
  EXPECT_EQ(Matrix(values, 4, 3, 5).slice_rows(1, 2).slice_cols(1, 2).at(1, 1), 12);
  const uint32_t picks[] = {3, 0, 2};
  EXPECT_EQ(ConstMatrix(values, 3, 3, 5, picks).slice_cols(1, 2).slice_rows(1, 2).at(1, 1), 12);
  EXPECT_TRUE(Matrix().slice_rows(2, 1).slice_cols(2, 1).empty());
}

TEST(Buffer, IsZeroedAndAligned) {
  Buffer first(37);
  const Buffer second = std::move(first);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(second.data()) % (kAlignedFloats * sizeof(float)), 0);
  EXPECT_EQ(std::ranges::count(second.span(), 0.0f), 37);

  float lent[3] = {1, 2, 3};
  EXPECT_EQ(Buffer(lent).data(), lent);
  EXPECT_THAT(lent, Each(0));
}

TEST(Buffer, RefusesASizeThatWouldWrapAround) {
  EXPECT_FAILS(Buffer(SIZE_MAX - 3), "out of memory");
}

TEST(Fail, FormatsItsMessageAndCutsALongOne) {
  EXPECT_EQ(failure_of([] { fail("row %d of %s", 3, "%n"); }), "row 3 of %n");
  EXPECT_FAILS(fail("%s", std::string(5000, 'x').c_str()), "xxxx");
}

}  // namespace
}  // namespace moonlet::test
