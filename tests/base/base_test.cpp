#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "moonlet/base/buffer.hpp"
#include "moonlet/base/matrix.hpp"
#include "moonlet/base/random.hpp"
#include "moonlet/base/rounding.hpp"
#include "tests/support/failure.hpp"
#include "tests/support/unevenness.hpp"

namespace moonlet::test {
namespace {

using testing::Each;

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
