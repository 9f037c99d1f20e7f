// The encoder, the scores, the splits and the options, each against values worked out by hand.

#include <numeric>

#include "moonlet/columns/encoder_learner.hpp"
#include "moonlet/table/column_names.hpp"
#include "moonlet/tasks/task.hpp"
#include "tests/model/tables.hpp"

namespace moonlet::test {
namespace {

using testing::ElementsAre;
using testing::FloatNear;

Encoder learn(const Table& table, const EncodingRules& rules = {}) {
  std::vector<std::size_t> columns(table.columns.size());
  std::vector<std::uint32_t> rows(table.rows());
  std::iota(columns.begin(), columns.end(), 0);
  std::iota(rows.begin(), rows.end(), 0);
  EncoderLearner learner(rules, columns, rows.size(), 1);
  learner.add(table, rows);
  return learner.finish();
}

std::vector<float> encoded(const Encoder& encoder, const Table& table) {
  std::vector<float> out(table.rows() * encoder.width(), 99);
  TableEncoder(encoder, table)
      .encode(0, Matrix(out.data(), static_cast<int>(table.rows()), encoder.width()));
  return out;
}

TEST(Encoder, LaysOutValuesThenExtrasThenIndices) {
  const char* colours[] = {"red", "blue", "", "red"};
  const Table table = table_of({texts("many", 4, [](int r) { return std::string(1, 'd' - r); }),
                                texts("colour", 4, [&](int r) { return colours[r]; }),
                                Column::of_numbers("x", {1, 3, NAN, NAN})});
  const Encoder encoder = learn(table, {.index_above = 3});
  EXPECT_THAT(encoder.layout().index_levels, ElementsAre(5));
  const std::vector<float> expected{-1, 0, 1, 0, 0, 4, 1, 1, 0, 0, 0, 3,
                                    0,  0, 0, 1, 1, 2, 0, 0, 1, 0, 1, 1};
  EXPECT_EQ(encoded(encoder, table), expected);

  const double raw[] = {3, 1, 1, 2, 0, 3, 1, NAN, NAN, 0, 1, NAN};
  std::vector<float> from_raw(expected.size(), 99);
  encoder.encode(raw, Matrix(from_raw.data(), 4, 6));
  EXPECT_EQ(from_raw, expected);
}

TEST(Encoder, ScalesAConstantToExactlyZero) {
  const Table table = table_of({numbers("x", 1000, [](int) { return 14.62; })});
  EXPECT_THAT(encoded(learn(table), table), testing::Each(0.0f));
}

TEST(Encoder, KeepsSmallDifferencesBetweenLargeValues) {
  const Table table = table_of({numbers("t", 3, [](int r) { return 1.7e9 + r; })});
  EXPECT_THAT(encoded(learn(table), table),
              ElementsAre(FloatNear(-1.2247f, 1e-4f), 0, FloatNear(1.2247f, 1e-4f)));
}

TEST(Encoder, OneHugeValueDoesNotFlattenTheRest) {
  for (const double huge : {1e30, 1e308}) {
    for (const int levels : {2, 100}) {
      const Table table =
          table_of({numbers("x", 100, [&](int r) { return r ? r % levels : huge; })});
      const std::vector<float> z = encoded(learn(table), table);
      EXPECT_NEAR(z[0], 3, 1e-3);
      EXPECT_GT(z[99] - z[2], 0.9);
    }
  }
}

TEST(Encoder, RareCategoriesShareASlotWithUnseenOnes) {
  const char* names[] = {"a", "a", "b", "b", "c", "d"};
  const Encoder encoder =
      learn(table_of({texts("c", 6, [&](int r) { return names[r]; })}), {.most_categories = 2});
  const char* fresh[] = {"B", "c", "new", "NA"};
  const Table table = table_of({texts("C", 4, [&](int r) { return fresh[r]; })});
  EXPECT_THAT(encoded(encoder, table), ElementsAre(0, 1, 0, 0, 0, 1, 0, 0, 1, 0, 0, 0));
  UnusualRows unusual;
  TableEncoder(encoder, table).count_unusual_rows(unusual);
  EXPECT_EQ(unusual.unseen_categories.rows, 2U);
  EXPECT_EQ(unusual.new_gaps.rows, 1U);
}

TEST(Encoder, GivesDatesOnlyTheCyclesThatTheyShow) {
  const auto periods = [](double step, int rows) {
    Column dates = numbers("d", rows, [&](int r) { return 1.7e9 + r * step; });
    dates.type = ColumnType::DATE;
    return learn(table_of({dates})).columns()[0].periods;
  };
  EXPECT_THAT(periods(3600, 100), ElementsAre(86'400));
  EXPECT_THAT(periods(86'400, 100), ElementsAre(604'800));
  EXPECT_THAT(periods(604'800, 200), ElementsAre(31'556'952));
}

Scores score(const Decoder& decoder, const TargetValues& truth,
             const std::vector<double>& predictions) {
  const std::unique_ptr<Scorer> scorer = decoder.rules().scorer(decoder);
  for (std::size_t r = 0; r < truth.rows; ++r) scorer->add(&predictions[r * truth.width], truth, r);
  return scorer->scores();
}

// The expected values are scikit-learn's.
TEST(Scorer, ScoresClassesWithTiesAndWeights) {
  std::vector<double> p;
  for (const double yes : {0.1, 0.4, 0.4, 0.8, 0.7, 0.9}) p.insert(p.end(), {1 - yes, yes});
  const TargetValues truth{
      .rows = 6, .width = 2, .labels = {0, 0, 1, 1, 0, 1}, .weights = {1, 2, 1, 1, 3, 1}};
  const Scores scores = score(Decoder::of_classes("y", {"no", "yes"}), truth, p);
  EXPECT_NEAR(scores["accuracy"], 5 / 9.0, 1e-9);
  EXPECT_NEAR(scores["log_loss"], 0.6648583, 1e-6);
  EXPECT_NEAR(scores["auc"], 0.7777778, 1e-6);
  EXPECT_NEAR(scores["average_precision"], 0.7916667, 1e-6);
  EXPECT_NEAR(scores["recall"], 2 / 3.0, 1e-9);
  EXPECT_NEAR(scores["precision"], 0.4, 1e-9);
  EXPECT_EQ(scores.confusion.size(), 4U);
}

TEST(Scorer, ScoresValuesFarFromZero) {
  const TargetValues truth{.rows = 4, .width = 1, .values = {1e9 + 1, 1e9 + 2, 1e9 + 3, 1e9 + 6}};
  const Scores scores =
      score(Decoder::of_values({"y"}), truth, {1e9 + 2, 1e9 + 2, 1e9 + 3, 1e9 + 3});
  EXPECT_NEAR(scores["rmse"], std::sqrt(2.5), 1e-9);
  EXPECT_NEAR(scores["mae"], 1, 1e-9);
  EXPECT_NEAR(scores["r2"], 1 - 10 / 14.0, 1e-6);
}

TEST(Decoder, ChoosesByThresholdAndClassWeights) {
  Decoder decoder = Decoder::of_classes("y", {"a", "b", "c"});
  const double p[] = {0.5, 0.3, 0.2};
  EXPECT_EQ(decoder.choose(p), 0);
  decoder.class_weights = {1, 1, 3};
  EXPECT_EQ(decoder.choose(p), 2);
  decoder.class_weights.clear();
  decoder.positive = 0;
  decoder.threshold = 0.6;
  EXPECT_EQ(decoder.choose(p), 1);
}

TEST(Calibration, UndoesAnOverconfidentScale) {
  TargetValues truth{.rows = 20'000, .width = 2};
  std::vector<float> logits(2 * truth.rows);
  std::vector<HeldOutRow> rows;
  for (std::uint32_t r = 0; r < truth.rows; ++r) {
    const float z = Random(1).normal(r);
    truth.labels.push_back(Random(2).uniform(r) < 1 / (1 + std::exp(-z)));
    logits[2 * r + 1] = 4 * z;
    rows.push_back({r, &logits[2 * r]});
  }
  Decoder decoder = Decoder::of_classes("y", {"a", "b"});
  decoder.rules().calibrate({rows, truth}, decoder);
  EXPECT_NEAR(decoder.scales[0], 0.25, 0.015);
}

TEST(Options, ComeBackFromTheirOwnText) {
  const OptionValues values{{"target", "y*"},         {"target", "z"},
                            {"split", "group:a:b"},   {"hidden", "16,8"},
                            {"loss", "quantile:0.9"}, {"lr", "0.003"},
                            {"log-target", "true"},   {"seed", "18446744073709551615"}};
  FitOptions options;
  for (const auto& [name, value] : values) set_option(options, name, value);
  EXPECT_EQ(given_options(options), values);
  EXPECT_FAILS(set_option(options, "time_limit", "soon"), "--time-limit", "above 0", "\"soon\"");
  EXPECT_FAILS(set_option(options, "hidden", "16,,8"), "--hidden");
  EXPECT_FAILS(set_option(options, "optimizer", "lion"), "sgd, adam or adamw");
}

TEST(ColumnNames, PatternsPickInOrderAndAnExactNameWins) {
  const NameIndex names({"y1", "x", "y2", "a*", "ab", "aba"});
  EXPECT_THAT(pick_columns(names, {"y2", "y*"}), ElementsAre(2, 0));
  EXPECT_THAT(pick_columns(names, {"a*"}), ElementsAre(3));
  EXPECT_THAT(pick_columns(names, {"a*b*a"}), ElementsAre(5));
  EXPECT_FAILS(pick_columns(names, {"z*"}), "no column", "z*");
}

}  // namespace
}  // namespace moonlet::test
