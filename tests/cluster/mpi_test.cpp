#include <gtest/gtest.h>

#include "tests/cluster/mpi_world.hpp"

namespace moonlet::test {
namespace {

TEST(MpiRanks, SumsArraysOnEachSideOfTheWindowsLimits) {
  on_ranks([](Ranks& ranks) {
    const int size = ranks.size();
    const int sum_of_ranks = size * (size - 1) / 2;
    for (const std::size_t count : {1, 17, 1023, 1024, 82'001, 262'144, 262'145}) {
      std::vector<float> values(count);
      std::vector<float> sums(count);
      for (std::size_t i = 0; i < count; ++i) {
        values[i] = static_cast<float>(i + ranks.rank());
        sums[i] = static_cast<float>(i * size + sum_of_ranks);
      }
      EXPECT_EQ(ranks.sum_own_part(values, 0.5), 0.5 * size);
      ranks.share_parts(values, 0, count);
      EXPECT_TRUE(values == sums) << count;
    }
  });
}

}  // namespace
}  // namespace moonlet::test

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  MPI_Finalize();
  return status;
}
