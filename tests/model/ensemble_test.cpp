// The presets `fast`, `tuned` and `best`.

#include <cmath>

#include "moonlet/fit/recipes/validation_loss.hpp"
#include "moonlet/fit/recipes/whitening.hpp"
#include "tests/model/tables.hpp"
#include "tests/support/gradient_check.hpp"

namespace moonlet::test {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;

/// The RMSE of one output on the table's rows, over the standard deviation of its target.
double relative_error(const Model& model, const Table& table, int output = 0) {
  const Predictions predictions = model.predict(table);
  const auto& truth = table.columns[table.index_of(model.decoder().targets[output].name)].values;
  double mean = 0;
  for (const double y : truth) mean += y / static_cast<double>(truth.size());
  double missed = 0;
  double spread = 0;
  for (std::size_t r = 0; r < truth.size(); ++r) {
    missed += std::pow(predictions.row(r)[output] - truth[r], 2);
    spread += std::pow(truth[r] - mean, 2);
  }
  return std::sqrt(missed / spread);
}

Column uniform(std::string name, int rows, int seed) {
  return numbers(std::move(name), rows, [seed](int r) { return 2 * Random(seed).uniform(r) - 1; });
}

Table mixed_table(int rows) {
  const Column a = noise("a", rows, 1);
  return table_of({a, noise("b", rows, 2),
                   texts("shop", rows, [](int r) { return "s" + std::to_string(r % 60); }),
                   texts("y", rows, [&](int r) { return a.values[r] > 0 ? "yes" : "no"; })});
}

TEST(Whitening, GivesUncorrelatedColumnsOfUnitVariance) {
  Tensor sample = random_tensor(500, 3, 1);
  for (int r = 0; r < sample.rows(); ++r) {
    sample.at(r, 1) = 5 + 3 * sample.at(r, 0) + 0.5f * sample.at(r, 1);
    sample.at(r, 2) += sample.at(r, 1);
  }
  const Tensor white = make_whitening(sample.view())->predict(sample);
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) {
      double product = 0;
      for (int r = 0; r < white.rows(); ++r) product += white.at(r, i) * white.at(r, j);
      EXPECT_NEAR(product / white.rows(), i == j, 0.02) << i << ", " << j;
    }
  }
}

TEST(Whitening, SilencesAColumnThatTheOthersDetermine) {
  Tensor sample = random_tensor(500, 3, 1);
  for (int r = 0; r < sample.rows(); ++r) sample.at(r, 2) = sample.at(r, 0) + sample.at(r, 1);
  const auto whitening = make_whitening(sample.view());
  sample.at(0, 2) += 1;
  EXPECT_EQ(whitening->predict(sample).at(0, 2), 0);
}

/// Two rows of one value, each of which is a part.
class TwoParts : public testing::Test {
 protected:
  const Tensor inputs_{2, 1};
  const std::vector<float> truth_ = {1, -1};
  const Problem problem_{.plan = {},
                         .layout = {},
                         .inputs = inputs_.view(),
                         .outputs = 1,
                         .labels = {},
                         .values = truth_,
                         .weights = {},
                         .times = {},
                         .loss = {.type = LossType::MSE},
                         .folds = {},
                         .learnable = {}};
  std::vector<RowList> parts_ = {{0}, {1}};
  const ValidationLoss validation_{problem_, parts_};
};

TEST_F(TwoParts, CandidatesWhoseErrorsCancelAreBlended) {
  const std::vector<float> high = {2, 0};
  const std::vector<float> low = {-1, -3};
  const std::vector<float> useless = {-9, 9};
  const std::span<const float> candidates[] = {useless, low, high};
  EXPECT_THAT(validation_.blend(candidates, 3, 2),
              ElementsAre(0, FloatNear(1 / 3.0f, 1e-6f), FloatNear(2 / 3.0f, 1e-6f)));
  EXPECT_THAT(validation_.blend(candidates, 1, 2), ElementsAre(0, 0, FloatNear(1, 1e-6f)));
}

TEST_F(TwoParts, APartHasNoSayInTheChoiceThatIsMadeWithoutIt) {
  const std::vector<float> snapshots[] = {{1, 5}, {7, -1}};
  EXPECT_EQ(validation_.choose_snapshot(snapshots, /*without=*/0), 1);
  EXPECT_EQ(validation_.choose_snapshot(snapshots, /*without=*/1), 0);
}

TEST(Tuned, IsTheDefaultAndGivesTheSameBytesOnAnyThreads) {
  const Model model = Model::fit(mixed_table(300), {.epochs = 8, .threads = 1});
  EXPECT_EQ(model.record().preset, "tuned");
  EXPECT_GT(model.record().scores["accuracy"], 0.93);
  const std::string bytes = model.to_bytes();
  EXPECT_TRUE(Model::fit(mixed_table(300), {.epochs = 8, .threads = 3}).to_bytes() == bytes);
  EXPECT_TRUE(Model::fit(mixed_table(300), {.epochs = 8, .seed = 1}).to_bytes() != bytes);
  EXPECT_EQ(Model::from_bytes(bytes).predict(mixed_table(9)).values,
            model.predict(mixed_table(9)).values);
}

TEST(Tuned, FitsSmoothFunctionsToHalfAPercent) {
  const auto make = [](int rows, int seed) {
    const Column a = uniform("a", rows, seed);
    const Column b = uniform("b", rows, seed + 1);
    return table_of(
        {a, b, numbers("y1", rows, [&](int r) { return std::sin(3 * a.values[r]) * b.values[r]; }),
         numbers("y2", rows, [&](int r) { return 1e4 * std::exp(a.values[r] + b.values[r]); })});
  };
  const Model model = Model::fit(make(1000, 1), {.targets = {"y*"}});
  for (const int output : {0, 1}) EXPECT_LT(relative_error(model, make(500, 7), output), 0.005);
}

TEST(Tuned, FindsATargetHiddenBetweenNearlyEqualColumns) {
  const auto make = [](int rows, int seed) {
    const Column level = noise("a", rows, seed);
    const Column y = noise("y", rows, seed + 1);
    return table_of(
        {level, numbers("b", rows, [&](int r) { return level.values[r] + 0.003 * y.values[r]; }),
         y});
  };
  EXPECT_LT(relative_error(Model::fit(make(200, 1), {.epochs = 40}), make(200, 7)), 0.3);
}

TEST(Tuned, LearnsFromEachOfManyCategories) {
  const Table table =
      table_of({texts("shop", 1200, [](int r) { return "s" + std::to_string(r % 150); }),
                numbers("y", 1200, [](int r) { return Random(1).normal(r % 150); })});
  const Model model = Model::fit(table, {.split = SplitRule{}, .epochs = 20});
  EXPECT_TRUE(model.encoder().columns()[0].as_index);
  EXPECT_LT(relative_error(model, table), 0.2);
}

TEST(Tuned, DoesNotClaimToPredictNoise) {
  std::vector<Column> columns;
  for (int i = 0; i <= 60; ++i) columns.push_back(noise("x" + std::to_string(i), 120, i));
  const Model model = Model::fit(table_of(columns), {.epochs = 30});
  EXPECT_GT(model.record().scores["rmse"], 0.95 * find_metric(model.record().baseline, "rmse"));
}

TEST(Tuned, LearnsFromTheLatestRowsAfterScoringOnThem) {
  const auto is_late = [](int r) { return r >= 340; };
  const Table table =
      table_of({numbers("when", 400, [](int r) { return r; }), numbers("late", 400, is_late),
                numbers("y", 400, [&](int r) { return 10 * is_late(r) + Random(1).normal(r); })});
  const Model model =
      Model::fit(table, {.split = SplitRule{SplitRule::TIME, "when"}, .epochs = 200});
  EXPECT_GT(model.record().scores["rmse"], 5);
  // A short run may be chosen, so the jump need only be mostly learnt.
  EXPECT_GT(model.predict(table).row(399)[0], 7);
}

TEST(Tuned, StaysNearTheTargetsOfThreeRows) {
  const auto make = [](int rows) {
    return table_of({noise("a", rows, 1), noise("b", rows, 2), noise("c", rows, 3),
                     noise("d", rows, 4), noise("y", rows, 5)});
  };
  EXPECT_LT(relative_error(Model::fit(make(3), {}), make(200)), 3);
}

TEST(Tuned, GivesARareClassAmongSeveralItsOwnShare) {
  const Column a = noise("a", 2000, 1);
  const auto label = [&](int r) {
    return r % 250 == 0 ? "rare" : a.values[r] + Random(2).normal(r) > 0 ? "x" : "y";
  };
  const Table table = table_of({a, texts("y", 2000, label)});
  const Predictions predictions = Model::fit(table, {}).predict(table);
  double expected = 0;
  for (int r = 0; r < 2000; ++r) expected += predictions.row(r)[0];
  EXPECT_NEAR(expected, 8, 4);
}

TEST(Tuned, KeepsWhatItKnewAfterGoingOnWithThreeRows) {
  const Table table = mixed_table(300);
  const Model first = Model::fit(table, {.epochs = 8});
  const Table odd =
      table_of({noise("a", 3, 1), noise("b", 3, 2),
                texts("shop", 3, [](int r) { return "s" + std::to_string(r); }),
                texts("y", 3, [](int r) { return Random(1).normal(r) > 0 ? "no" : "yes"; })});
  EXPECT_GT(evaluate(Model::fit(odd, {}, {.from = &first}), table).scores["accuracy"], 0.85);
}

TEST(Tuned, DoesNotProfitFromItsChoicesOnTinyTables) {
  constexpr int kTables = 200;
  double accuracy = 0;
  for (int seed = 0; seed < kTables; ++seed) {
    std::vector<Column> columns;
    for (int i = 0; i < 6; ++i)
      columns.push_back(noise("x" + std::to_string(i), 30, 10 * seed + i));
    columns.push_back(texts("y", 30, [](int r) { return r % 2 == 0 ? "heads" : "tails"; }));
    accuracy += Model::fit(table_of(columns), {.epochs = 10}).record().scores["accuracy"] / kTables;
  }
  EXPECT_LT(accuracy, 0.53);
}

TEST(Tuned, GivesTheSafestAndTheSurestRowsTheirOwnRisks) {
  const Column x = noise("x", 5000, 1);
  const auto risk = [&](int r) { return 1 / (1 + std::exp(-3 * x.values[r])); };
  const Table table = table_of(
      {x, texts("y", 5000, [&](int r) { return Random(2).uniform(r) < risk(r) ? "b" : "a"; })});
  const Predictions predictions = Model::fit(table, {}).predict(table);
  for (const int side : {-1, 1}) {
    double said = 0;
    double real = 0;
    for (int r = 0; r < 5000; ++r) {
      if (side * x.values[r] < 1.3) continue;
      said += predictions.row(r)[side > 0 ? 0 : 1];
      real += side > 0 ? 1 - risk(r) : risk(r);
    }
    EXPECT_NEAR(std::log(said / real), 0, std::log(2)) << side;
  }
}

Column days(int first, int count) {
  std::vector<double> seconds;
  for (int day = first; day < first + count; ++day) seconds.push_back(86'400.0 * (19'000 + day));
  return Column::of_dates("day", std::move(seconds));
}

TEST(Tuned, CarriesAStraightTrendOnButNotWithoutEnd) {
  const auto sales = [](int day) { return 500 - 0.4 * day + Random(1).normal(day); };
  const Model model = Model::fit(table_of({days(0, 400), numbers("y", 400, sales)}), {});
  EXPECT_NEAR(model.predict(table_of({days(600, 1)})).values[0], 260, 4);
  EXPECT_GT(model.predict(table_of({days(400'000, 1)})).values[0], 50);
}

TEST(Tuned, CarriesATrendOnOnceFromTheRowsThatCountAndHaveADate) {
  const auto with_twin = [](Column day) {
    Column twin = day;
    twin.name = "due";
    for (double& seconds : twin.values) seconds += 30 * 86'400;
    return std::vector{std::move(day), std::move(twin)};
  };
  Column day = days(0, 600);
  for (int r = 0; r < 600; r += 7) day.values[r] = NAN;
  std::vector<Column> columns = with_twin(day);
  const auto counts = [](int r) { return r % 3 != 0; };
  columns.push_back(numbers("w", 600, counts));
  columns.push_back(numbers(
      "y", 600, [&](int r) { return (counts(r) ? 0.1 : -1) * r + 0.2 * Random(1).normal(r); }));
  const Model model = Model::fit(table_of(columns), {.weight = "w"});
  EXPECT_NEAR(model.predict(table_of(with_twin(days(800, 1)))).values[0], 80, 4);
}

TEST(Tuned, CarriesACountsGrowthOnByItsRate) {
  const auto cases = [](int day) { return std::round(20 * std::exp(day / 50.0)); };
  const Model model = Model::fit(table_of({days(0, 200), numbers("y", 200, cases)}),
                                 {.loss = LossOptions{.type = LossType::POISSON}});
  EXPECT_NEAR(model.predict(table_of({days(260, 1)})).values[0] / cases(260), 1, 0.1);
}

TEST(Tuned, GivesADateNoTrendThatIsAnotherColumns) {
  const auto price = [](int day) { return 0.01 * day + Random(1).normal(day); };
  const auto sales = [&](int day) { return 50 + 3 * price(day) + 0.3 * Random(2).normal(day); };
  const Model model = Model::fit(
      table_of({days(0, 400), numbers("price", 400, price), numbers("y", 400, sales)}), {});
  const Table later = table_of({days(750, 1), numbers("price", 1, [](int) { return 3; })});
  EXPECT_NEAR(model.predict(later).values[0], 59, 1);
}

TEST(Tuned, AnswersForANewShopFromItsOtherColumns) {
  // A shop's size is the same in all its rows, so the shop alone would do for known ones.
  const auto make = [](int first, int rows) {
    const auto size = [=](int r) { return Random(1).normal(first + r % 40); };
    const auto sales = [=](int r) { return 10 * size(r) + Random(2).normal(r); };
    return table_of(
        {texts("place", rows, [=](int r) { return "p" + std::to_string(first + r % 40); }),
         numbers("size", rows, size), numbers("y", rows, sales)});
  };
  EXPECT_LT(relative_error(Model::fit(make(0, 1200), {.split = SplitRule{}}), make(100, 400)), 0.3);
}

TEST(Tuned, LearnsManyClassesFromAFewRowsOfEach) {
  const auto make = [](int rows, int seed) {
    std::vector<Column> columns;
    for (int i = 0; i < 6; ++i) {
      const auto x = [=](int r) {
        return Random(i).normal(r % 300) + 0.03 * Random(seed + i).normal(r);
      };
      columns.push_back(numbers("x" + std::to_string(i), rows, x));
    }
    columns.push_back(texts("y", rows, [](int r) { return "c" + std::to_string(r % 300); }));
    return table_of(columns);
  };
  EXPECT_GT(evaluate(Model::fit(make(1200, 10), {}), make(300, 20)).scores["accuracy"], 0.95);
}

TEST(Presets, TakeTheUsersShapeAndCopeWithAHandfulOfRows) {
  for (const char* preset : {"fast", "tuned", "best"}) {
    const FitOptions options{
        .preset = preset, .hidden = {{7, 5}}, .activation = ActType::ELU, .epochs = 2};
    const Model model = Model::fit(mixed_table(100), options);
    EXPECT_THAT(model.record().method, HasSubstr(" 7-5"));
    EXPECT_EQ(model.record().curve.back().epoch, 2);
    EXPECT_EQ(model.network().describe().children[0].children[0].children[2].text("function"),
              "elu");
    const Table few = table_of({noise("a", 3, 1), noise("y", 3, 2)});
    EXPECT_TRUE(std::isfinite(Model::fit(few, options).predict(few).values[0]));
  }
}

TEST(Presets, GiveAModelWhenTheTimeIsUpAndStopWhenCancelled) {
  const Model hurried = Model::fit(mixed_table(300), {.epochs = 1'000'000, .time_limit = 1e-3});
  EXPECT_TRUE(std::isfinite(hurried.predict(mixed_table(1)).values[0]));
  EXPECT_THROW(Model::fit(mixed_table(300), {.epochs = 1'000'000},
                          {.on_progress = [](const Progress& p) { return p.done == 0; }}),
               Cancelled);
}

}  // namespace
}  // namespace moonlet::test
