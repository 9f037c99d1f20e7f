// Target statistics: which keys get them, and that they know nothing they should not.

#include <gtest/gtest.h>

#include "moonlet/fit/features/target_statistics.hpp"
#include "tests/model/tables.hpp"

namespace moonlet::test {
namespace {

constexpr int kRows = 6000;

int draw(int row, int stream, int count) {
  return static_cast<int>(Random(stream).bits(row) % count);
}
double effect_of(int level) { return Random(99).normal(level); }
double error_of(int row) { return Random(98).normal(row); }

StatisticColumn column_of(int index, bool is_category, const std::function<int(int)>& value) {
  return {index, is_category, [=] {
            std::vector<float> values(kRows);
            for (int row = 0; row < kRows; ++row) values[row] = static_cast<float>(value(row));
            return values;
          }};
}

/// Every seventh row is held out.
std::vector<Statistic> learn(const std::vector<StatisticColumn>& columns,
                             const std::function<double(int)>& target) {
  TargetValues targets{.rows = kRows, .width = 1};
  std::vector<std::uint8_t> folds;
  for (int row = 0; row < kRows; ++row) {
    targets.values.push_back(target(row));
    folds.push_back(row % 7);
  }
  return learn_statistics(columns, FoldedTargets(targets, folds, 8), 96, 1);
}

std::vector<std::vector<int>> keys_of(const std::vector<Statistic>& statistics) {
  std::vector<std::vector<int>> keys;
  for (const Statistic& statistic : statistics) keys.push_back(statistic.columns);
  return keys;
}

TEST(Statistics, ARowSeesOtherFoldsButNeverItsOwnTargetOrAHeldOutOne) {
  const auto level = [](int row) { return row % 1000; };
  const auto with_change = [&](int changed) {
    return learn({column_of(0, true, level)},
                 [&](int row) {
                   return effect_of(level(row)) + 0.3 * error_of(row) + (row == changed ? 4 : 0);
                 })
        .at(0);
  };
  const Statistic before = with_change(-1);
  const auto moved = [&](const Statistic& after, int row) {
    float most = 0;
    for (std::size_t i = row * before.unseen.size(); i < (row + 1) * before.unseen.size(); ++i) {
      most = std::max(most, std::abs(after.out_of_fold[i] - before.out_of_fold[i]));
    }
    return most;
  };
  // Row 3 is learnt from and row 6 is held out. All that may move is the common scaling.
  const Statistic learnt = with_change(3), held_out = with_change(6);
  EXPECT_LT(moved(learnt, 3), 0.01);
  EXPECT_GT(moved(learnt, 1003), 0.3);
  EXPECT_LT(moved(held_out, 6), 0.01);
  EXPECT_LT(moved(held_out, 1006), 0.01);
  EXPECT_GT(held_out.values[6 * 3 + 1] - before.values[6 * 3 + 1], 0.3);
}

TEST(Statistics, OnlyKeysThatGainAreKept) {
  const auto a = [](int row) { return draw(row, 1, 30); };
  const auto b = [](int row) { return draw(row, 2, 30); };
  const auto amount = [](int row) { return draw(row, 3, 400); };
  const std::vector columns = {column_of(0, true, a), column_of(1, true, b),
                               column_of(2, false, amount),
                               column_of(3, true, [](int row) { return draw(row, 4, 1500); })};
  using Keys = std::vector<std::vector<int>>;
  const auto keys_for = [&](const std::function<double(int)>& signal) {
    return keys_of(learn(columns, [&](int row) { return signal(row) + 0.5 * error_of(row); }));
  };
  EXPECT_EQ(keys_for([](int) { return 0; }), Keys());
  EXPECT_EQ(keys_for([&](int row) { return effect_of(b(row)); }), Keys{{1}});
  EXPECT_EQ(keys_for([&](int row) { return (a(row) + b(row)) % 2; }), (Keys{{0, 1}}));
  EXPECT_EQ(keys_for([&](int row) { return amount(row) % 37 == 0 ? 3 : 0; }), Keys{{2}});
  EXPECT_EQ(keys_for([&](int row) { return 3 * std::sin(amount(row) / 50.0); }), Keys());
}

/// 1,500 shops, whose effect has this size beside an error of 0.5.
Table shops(int first, double size, int rows = kRows) {
  const auto shop = [=](int row) { return draw(first + row, 1, 1500); };
  return table_of({texts("shop", rows, [&](int row) { return "s" + std::to_string(shop(row)); }),
                   numbers("x", rows, [&](int row) { return Random(5).normal(first + row); }),
                   numbers("y", rows, [&](int row) {
                     return size * effect_of(shop(row)) + 0.5 * error_of(first + row);
                   })});
}

FitOptions at_random(const char* preset = "tuned") {
  FitOptions options{.preset = preset, .threads = 1};
  set_option(options, "split", "random");
  return options;
}

TEST(Statistics, IdsAreLearntAndTheScoreHoldsOnNewRows) {
  const Model model = Model::fit(shops(0, 1), at_random());
  ASSERT_EQ(model.encoder().lookups().size(), 1);
  // The best possible is about 0.6, and the mean gives 1.12.
  const double fresh = evaluate(model, shops(kRows, 1)).scores["rmse"];
  EXPECT_LT(fresh, 0.68);
  EXPECT_GT(model.record().scores["rmse"], 0.95 * fresh);

  const Model loaded = Model::from_bytes(model.to_bytes());
  EXPECT_EQ(evaluate(loaded, shops(kRows, 1)).scores["rmse"], fresh);
  FitOptions on_two = at_random();
  on_two.threads = 2;
  EXPECT_TRUE(Model::fit(shops(0, 1), on_two).to_bytes() == model.to_bytes());
  EXPECT_TRUE(Model::fit(shops(0, 1), at_random("plain")).encoder().lookups().empty());
}

TEST(Statistics, GoingOnRenewsThemOnlyWithTheEarlierRows) {
  const Model earlier = Model::fit(shops(0, 1), at_random());
  const auto go_on = [&](Table rows) {
    FitOptions options{.epochs = 5, .threads = 1};
    set_option(options, "split", "random");
    return Model::fit(std::move(rows), options, {.from = &earlier});
  };
  const auto vectors_of = [](const Model& model) { return model.encoder().lookups()[0].vectors; };
  const auto error_on_new_rows = [](const Model& model) {
    return evaluate(model, shops(3 * kRows, 1)).scores["rmse"];
  };
  EXPECT_TRUE(vectors_of(go_on(shops(kRows, 1))) == vectors_of(earlier));
  const Model with_more = go_on(shops(0, 1, 2 * kRows));
  EXPECT_FALSE(vectors_of(with_more) == vectors_of(earlier));
  EXPECT_LT(error_on_new_rows(with_more), error_on_new_rows(earlier));
}

TEST(Statistics, IdsOfPureNoiseFlatterNothing) {
  const Model model = Model::fit(shops(0, 0), at_random());
  EXPECT_TRUE(model.encoder().lookups().empty());
  EXPECT_GT(model.record().scores["rmse"], 0.475);
}

}  // namespace
}  // namespace moonlet::test
