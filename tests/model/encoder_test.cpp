// Runs of numbers, lookup tables and unusual rows, against values worked out by hand or with a
// std::map.

#include <map>
#include <numeric>

#include "moonlet/assess/evaluator.hpp"
#include "moonlet/columns/encoder_learner.hpp"
#include "moonlet/fit/rows/feature_packing.hpp"
#include "moonlet/nn/dense.hpp"
#include "tests/model/tables.hpp"

namespace moonlet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr float kGapKey = LookupTable::kGapKey;

std::vector<ColumnEncoding> shop_price_and_day() {
  std::vector<ColumnEncoding> columns{{ColumnSchema::of_category("shop")},
                                      {ColumnSchema::of_number("price")},
                                      {{"day", ColumnType::DATE, {}}}};
  columns[0].categories = {"a", "b", "c"};
  return columns;
}

Encoder with_tables() {
  return Encoder(shop_price_and_day(), {{{0}, {kGapKey, 0, 2}, {1, 2, 3, 4, 5, 6}, {7, 8}},
                                        {{1}, {0, 0.1f}, {10, 20}, {30}},
                                        {{0, 1}, {0, 0.1f, 2, kGapKey}, {100, 200}, {300}}});
}

/// The sum of the features, each times its weight.
Model weighted_sum(const Encoder& encoder, const std::vector<float>& weights) {
  Description sum = Dense(encoder.width(), 1, false).describe();
  sum.tensors.front().values = ConstMatrix(weights.data(), encoder.width(), 1);
  return {encoder, build_layer(sum), Decoder::of_values({"y"})};
}

TEST(Encoder, GivesTheSameInRunsOfAnyLengthAndFromATable) {
  for (int width = 1; width <= 20; ++width) {
    std::vector<ColumnEncoding> columns =
        Encoder::of_numbers(Encoder::default_names(width)).columns();
    Table table;
    std::vector<double> raw;
    std::vector<float> wanted, marks;
    for (int i = 0; i < width; ++i) {
      const bool is_gap = i % 3 == 0;
      columns[i].center = i;
      columns[i].limit = 4;
      columns[i].clips = i >= 9;
      columns[i].marks_gaps = i % 2 == 0;
      raw.push_back(is_gap ? kUnknown : 100);
      table.columns.push_back(Column::of_numbers(columns[i].name, {raw.back()}));
      wanted.push_back(is_gap ? 0 : i >= 9 ? 2.4f : 4);
      if (i % 2 == 0) marks.push_back(is_gap);
    }
    wanted.insert(wanted.end(), marks.begin(), marks.end());
    const Encoder encoder(columns);
    std::vector<float> found(wanted.size(), 99), from_table = found;
    const Matrix row(found.data(), 1, encoder.width());
    encoder.encode(raw.data(), row);
    TableEncoder(encoder, table).encode(0, Matrix(from_table.data(), 1, encoder.width()));
    EXPECT_THAT(found, testing::Pointwise(testing::FloatEq(), wanted));
    EXPECT_EQ(found, from_table);
    raw.back() = HUGE_VAL;
    EXPECT_FAILS(encoder.encode(raw.data(), row), "infinite",
                 in_quotes(columns.back().name).c_str());
  }
}

TEST(LookupTables, FollowTheColumnsOwnNumbers) {
  const Encoder encoder = with_tables();
  EXPECT_EQ(encoder.layout().numbers, 6);
  EXPECT_EQ(encoder.layout().statistics, 4);
  EXPECT_THAT(encoder.layout().times, ElementsAre(1));
  const std::vector<float> wanted = {0.1f, 5, 3, 4, 20, 100, 1, 0, 0,  //
                                     0,    5, 5, 6, 30, 200, 0, 0, 1,  //
                                     0,    5, 1, 2, 10, 300, 0, 0, 0,  //
                                     0.5f, 5, 7, 8, 30, 300, 0, 0, 0};
  const std::vector<double> raw = {0, 0.1, 5, 2, NAN, 5, NAN, -0.0, 5, -1, 0.5, 5};
  std::vector<float> found(wanted.size());
  const Matrix rows(found.data(), 4, 9);
  encoder.encode(raw.data(), rows);
  EXPECT_EQ(found, wanted);

  std::ranges::fill(found, 99);
  encoder.encode(std::vector<float>(raw.begin(), raw.end()).data(), rows);
  EXPECT_EQ(found, wanted);

  std::ranges::fill(found, 99);
  const Table table = table_of({Column::of_categories("shop", {2, 1, kGap, 0}, {"new", "c", "a"}),
                                Column::of_numbers("price", {0.1, NAN, -0.0, 0.5}),
                                Column::of_dates("day", {5, 5, 5, 5})});
  TableEncoder(encoder, table).encode(0, rows);
  EXPECT_EQ(found, wanted);

  const FeaturePacking packing(encoder, {false, false, false});
  std::string packed(packing.bytes(), '\0');
  std::vector<float> back(9, 99);
  packing.pack(wanted.data(), packed.data());
  packing.unpack(packed.data(), back.data());
  EXPECT_EQ(back, std::vector(wanted.begin(), wanted.begin() + 9));
}

TEST(LookupTables, FindWhatAMapFinds) {
  for (const std::size_t arity : {1, 2}) {
    const auto key_at = [&](int i) {
      std::vector<float> key{std::floor(3000 * Random(1).normal(i)) / 2};
      if (arity == 2) key.push_back(std::floor(3 * Random(2).normal(i)));
      return key;
    };
    std::map<std::vector<float>, float> values;
    for (int i = 0; i < 5000; ++i) values.emplace(key_at(i), static_cast<float>(i));
    LookupTable table{std::vector<int>(arity), {}, {}, {-1}};
    for (const auto& [key, value] : values) {
      table.keys.insert(table.keys.end(), key.begin(), key.end());
      table.vectors.push_back(value);
    }
    const LookupIndex index(table);
    for (int i = 0; i < 10'000; ++i) {
      const std::vector<float> key = key_at(i);
      ASSERT_EQ(*(arity == 1 ? index.find(key[0]) : index.find(key[0], key[1])),
                values.contains(key) ? values[key] : -1);
    }
  }
}

TEST(LookupTables, ThatContradictThemselvesAreRefused) {
  const auto with = [](const LookupTable& table) { return Encoder(shop_price_and_day(), {table}); };
  EXPECT_FAILS(with({{}, {0}, {1}, {1}}), "one or two columns");
  EXPECT_FAILS(with({{3}, {0}, {1}, {1}}), "columns that exist");
  EXPECT_FAILS(with({{0, 1}, {0, 1, 2}, {1}, {1}}), "keys for its columns");
  EXPECT_FAILS(with({{1}, {0, 1}, {1}, {1}}), "a vector for each key");
  EXPECT_FAILS(with({{1}, {1, 1}, {1, 2}, {1}}), "rising order");
  EXPECT_FAILS(with({{1}, {0}, {NAN}, {1}}), "finite");
  EXPECT_FAILS(with({{1, 0}, {0, 3}, {1}, {1}}), "no category", "shop");
}

TEST(LookupTables, AreSavedAndHaveNoSlope) {
  const std::string bytes = weighted_sum(with_tables(), {2, 0, 1, 1, 1, 1, 0, 0, 0}).to_bytes();
  const Model model = Model::from_bytes(bytes);
  EXPECT_TRUE(model.to_bytes() == bytes);
  const std::vector<double> raw = {0, 0.1, 5};
  std::vector<double> answer(1), slopes(3);
  model.predict(raw, answer);
  EXPECT_NEAR(answer[0], 0.2 + 3 + 4 + 20 + 100, 1e-4);
  model.jacobian(raw, slopes);
  EXPECT_THAT(slopes, ElementsAre(0, 2, 0));
}

TEST(LookupTables, CountTowardsTheImportanceOfBothColumns) {
  // The answer is whether a and b differ, and only the table says so.
  const Encoder encoder(Encoder::of_numbers({"a", "b", "c"}).columns(),
                        {{{0, 1}, {0, 1, 1, 0}, {1, 1}, {0}}});
  const auto bit = [](int seed, int row) { return Random(seed).normal(row) > 0 ? 1 : 0; };
  const Table table =
      table_of({numbers("a", 2000, [&](int r) { return bit(1, r); }),
                numbers("b", 2000, [&](int r) { return bit(2, r); }), noise("c", 2000, 3),
                numbers("y", 2000, [&](int r) { return bit(1, r) ^ bit(2, r); })});
  const Evaluation evaluation = evaluate(weighted_sum(encoder, {0, 0, 0, 1}), table);
  ASSERT_EQ(evaluation.importance.size(), 3U);
  for (const Importance& entry : evaluation.importance) {
    // Half of the answers turn wrong, against a variance of a quarter.
    EXPECT_NEAR(entry.increase, entry.column == "c" ? 0 : 2, 0.2) << entry.column;
  }
}

/// The notes on `fresh` of an encoder that learnt from `known`, if it comes in two chunks.
std::vector<std::string> notes_on(const Table& known, const Table& fresh) {
  std::vector<std::size_t> columns(known.columns.size());
  std::vector<std::uint32_t> rows(known.rows());
  std::iota(columns.begin(), columns.end(), 0);
  std::iota(rows.begin(), rows.end(), 0);
  EncoderLearner learner({}, columns, rows.size(), 1);
  learner.add(known, rows);
  const Encoder encoder = learner.finish();
  UnusualRows unusual;
  for (const bool is_late : {false, true}) {
    std::vector<std::uint8_t> keep(fresh.rows(), is_late);
    std::fill_n(keep.begin(), keep.size() / 2, !is_late);
    Table chunk = fresh;
    chunk.keep_rows(keep);
    TableEncoder(encoder, chunk).count_unusual_rows(unusual);
  }
  std::vector<std::string> lines;
  for (const auto& note : unusual.notes()) lines.push_back(note.text());
  return lines;
}

TEST(UnusualRows, NameEveryColumnAndTheFirstRow) {
  const Table known = table_of({noise("a", 100, 1), noise("b", 100, 2)});
  Table fresh = known;
  fresh.columns[0].values[6] = fresh.columns[0].values[80] = NAN;
  fresh.columns[1].values[2] = fresh.columns[1].values[6] = fresh.columns[1].values[90] = NAN;
  EXPECT_THAT(notes_on(known, fresh),
              ElementsAre(R"(4 rows had a gap in a column that had none (first: row 3, )"
                          R"(column "b"). By column: 3 in "b", 2 in "a".)"));
}

TEST(UnusualRows, AreNotedOnlyIfTrainingDoesNotPredictThem) {
  // One name in 20 is on a single row.
  const auto rows = [](int first, int count) {
    const auto name = [=](int r) { return std::to_string(r % 20 == 0 ? first + r + 9 : r % 5); };
    return table_of({texts("name", count, name),
                     texts("town", count, [](int r) { return r % 2 ? "Ely" : "Rye"; }),
                     noise("x", count, first)});
  };
  const Table known = rows(0, 800);
  Table fresh = rows(800, 200);
  fresh.columns[2].values[7] = NAN;
  EXPECT_THAT(notes_on(known, fresh), IsEmpty());

  Table moved = fresh;
  moved.columns[1] = texts("town", 200, [](int r) { return r < 5 ? "Hull" : "Rye"; });
  EXPECT_THAT(notes_on(known, moved), ElementsAre(HasSubstr(R"(5 in "town", 10 in "name")")));
  Table renamed = fresh;
  renamed.columns[0] = texts("name", 200, [](int r) { return r < 60 ? "other" : "1"; });
  EXPECT_THAT(notes_on(known, renamed), ElementsAre(HasSubstr("60 rows had a category")));
  Table wild = fresh;
  wild.columns[2].values[9] = 1e6;
  EXPECT_THAT(notes_on(known, wild), ElementsAre(HasSubstr("1 row had a value far outside")));
}

}  // namespace
}  // namespace moonlet::test
