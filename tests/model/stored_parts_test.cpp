// The parts that keep rows on disk.

#include <rapidcheck.h>

#include <bit>
#include <cstring>
#include <numeric>
#include <set>

#include "moonlet/columns/encoder_learner.hpp"
#include "moonlet/fit/rows/feature_packing.hpp"
#include "moonlet/fit/rows/file_assignment.hpp"
#include "moonlet/fit/rows/packed_chunk.hpp"
#include "moonlet/fit/rows/shuffled_file.hpp"
#include "tests/model/tables.hpp"

namespace moonlet::test {
namespace {

Chunk chunk_of(Table table) {
  Chunk chunk{std::move(table)};
  for (std::size_t row = 0; row < chunk.rows(); ++row) chunk.positions.push_back(7 + row * row);
  return chunk;
}

bool comes_back_exactly(const std::vector<double>& values) {
  const Chunk chunk = chunk_of(table_of({Column::of_numbers("x", values)}));
  const Chunk back = unpack_chunk(pack_chunk(chunk), chunk.examples, {{0}}, false);
  return back.positions == chunk.positions &&
         std::ranges::equal(values, back.examples.table.columns[0].values, [](double a, double b) {
           return std::bit_cast<std::uint64_t>(a) == std::bit_cast<std::uint64_t>(b);
         });
}

TEST(PackedChunk, EveryNumberComesBackExactly) {
  EXPECT_TRUE(comes_back_exactly({0.1, -0.0, kUnknown, 0.0, 123.456, -7}));
  EXPECT_TRUE(comes_back_exactly({kUnknown}));
  EXPECT_TRUE(comes_back_exactly({1e300, 5e-324, 1.0 / 3}));
  EXPECT_TRUE(comes_back_exactly({999999999999999, -999999999999999, 0.5}));
  EXPECT_TRUE(rc::check(
      [](const std::vector<std::pair<std::int64_t, std::uint8_t>>& decimals, std::uint8_t shift) {
        std::vector<double> values{0};
        for (const auto& [digits, places] : decimals) {
          const std::string text =
              std::to_string(digits >> shift % 64) + "e-" + std::to_string(places % 7);
          values.push_back(std::stod(text));
        }
        RC_ASSERT(comes_back_exactly(values));
      }));
}

TEST(PackedChunk, IsSmallerThanItsText) {
  constexpr int kRows = 10'000;
  const Chunk chunk{table_of({numbers("price", kRows, [](int row) { return row / 100.0; }),
                              texts("city", kRows, [](int row) { return row % 2 ? "Oslo" : ""; })}),
                    std::vector<std::uint64_t>(kRows)};
  Chunk numbered = chunk;
  std::iota(numbered.positions.begin(), numbered.positions.end(), 0);
  const std::string packed = pack_chunk(numbered);
  EXPECT_LT(packed.size(), 2.5 * kRows);
  const Column city = unpack_chunk(packed, chunk.examples, {{1}}, false).examples.table.columns[0];
  EXPECT_EQ(city.codes, chunk.examples.table.columns[1].codes);
  EXPECT_EQ(city.categories, chunk.examples.table.columns[1].categories);
}

TEST(FeaturePacking, RestoresWhatTheEncoderGave) {
  constexpr int kRows = 300;
  Table table = table_of({numbers("gappy", kRows, [](int r) { return r % 7 ? r / 9.0 : kUnknown; }),
                          texts("few", kRows, [](int r) { return std::string(r % 30, 'a'); }),
                          texts("many", kRows, [](int r) { return std::to_string(r % 60); })});
  for (int i = 0; i < 5; ++i) {
    table.columns.push_back(
        numbers("p" + std::to_string(i), kRows, [i](int r) { return r * i % 256; }));
  }
  EncoderLearner learner({.index_above = 48}, {0, 1, 2, 3, 4, 5, 6, 7}, kRows, 1);
  learner.add(table, first_rows(kRows));
  const Encoder encoder = learner.finish();
  Tensor encoded(kRows, encoder.width());
  TableEncoder(encoder, table).encode(0, encoded.view());

  const FeaturePacking packing(encoder, {false, false, false, true, true, true, true, true});
  EXPECT_EQ(packing.bytes(), (4 + 4) + 2 + 4 + 5);
  std::vector<char> bytes(packing.bytes());
  std::vector<float> back(encoder.width(), 9);
  for (int row = 0; row < kRows; ++row) {
    packing.pack(&encoded.at(row, 0), bytes.data());
    packing.unpack(bytes.data(), back.data());
    for (int i = 0; i < encoder.width(); ++i) ASSERT_NEAR(back[i], encoded.at(row, i), 1e-6);
  }
}

TEST(ShuffledFile, AnEpochHasEachRecordOnceAndEveryStretchIsMixed) {
  constexpr std::size_t kRecords = 10'007;
  constexpr std::size_t kStretch = 250;
  // One run, a few, and more than a stretch can reach.
  for (const std::size_t buffer : {1 << 20, 4000, 40}) {
    ShuffledFile file(kRecords, sizeof(std::uint32_t), buffer, Random(1));
    for (const std::uint32_t i : first_rows(kRecords)) {
      file.add([&](char* record) { std::memcpy(record, &i, sizeof i); });
    }
    std::set<std::vector<std::uint32_t>> epochs;
    for (const std::uint32_t key : {1, 2}) {
      std::vector<std::uint32_t> epoch(kRecords);
      for (std::size_t first = 0; first < kRecords; first += kStretch) {
        const std::span stretch(&epoch[first], std::min(kStretch, kRecords - first));
        file.read(first, stretch.size(), key, reinterpret_cast<char*>(stretch.data()));
        if (stretch.size() < kStretch) continue;
        const auto early = std::ranges::count_if(stretch, [](auto i) { return i < kRecords / 2; });
        EXPECT_NEAR(early, kStretch / 2.0, 32);  // Four standard deviations.
      }
      epochs.insert(epoch);
      std::ranges::sort(epoch);
      EXPECT_EQ(epoch, first_rows(kRecords));
    }
    EXPECT_EQ(epochs.size(), 2);
  }
}

TEST(EncoderLearner, KeepsFrequentCategoriesInBoundedMemoryWhereverTheyStand) {
  EncoderLearner learner({.most_categories = 3}, {0}, 0, 1, /*most_bytes=*/20'000);
  for (int chunk = 0; chunk < 100; ++chunk) {
    const auto text = [&](int row) -> std::string {
      if (row >= 50) return std::to_string(chunk * 100 + row);
      return chunk < 10 ? "early" : chunk >= 90 ? "late" : row < 5 ? "spread" : "";
    };
    learner.add(table_of({texts("c", 100, text)}), first_rows(100));
  }
  const ColumnEncoding column = learner.finish().columns()[0];
  EXPECT_THAT(column.categories, testing::ElementsAre("early", "late", "spread"));
  EXPECT_TRUE(column.pools_rare);
}

TEST(FileAssignment, FilesAreSharedOnlyWhereRanksWouldWait) {
  const auto dealt = [](const std::vector<std::size_t>& sizes, int ranks) {
    std::string text;
    for (const FileAssignment& share : deal_files(sizes, ranks)) {
      text += std::to_string(share.ranks) + "x" +
              std::to_string(share.end_file - share.first_file) + " ";
    }
    return text;
  };
  EXPECT_EQ(dealt({900, 1000, 1100, 1000}, 2), "1x2 1x2 ");
  EXPECT_EQ(dealt({1000, 1000, 1000}, 3), "1x1 1x1 1x1 ");
  EXPECT_EQ(dealt({1000}, 4), "4x1 ");
  EXPECT_EQ(dealt({3000, 500, 500}, 4), "3x1 1x2 ");
  EXPECT_EQ(dealt({9000, 10}, 2), "2x2 ");
}

TEST(MemoryOption, TakesUsualSizes) {
  const auto bytes = [](const char* text) { return quick({{"memory", text}}).memory.value_or(0); };
  EXPECT_EQ(bytes("2G"), 2'000'000'000);
  EXPECT_EQ(bytes("1.5 gb"), 1'500'000'000);
  EXPECT_EQ(bytes("64MiB"), 64 << 20);
  EXPECT_FAILS(bytes("lots"), "--memory", "such as 500M or 2G");
  EXPECT_FAILS(Model::fit(iris_table(), quick({{"memory", "2M"}})), "The least is 40M");
}

}  // namespace
}  // namespace moonlet::test
