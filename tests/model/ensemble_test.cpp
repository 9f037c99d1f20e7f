// The presets `tuned` and `best`.

#include <cmath>

#include "moonlet/fit/recipes/judge.hpp"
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

TEST(Judge, BlendsCandidatesWhoseErrorsCancel) {
  const Tensor inputs(2, 1);
  const std::vector<float> truth = {1, -1};
  const std::vector<std::uint32_t> rows = {0, 1};
  Problem problem;
  problem.task = Task::REGRESS;
  problem.inputs = inputs.view();
  problem.outputs = 1;
  problem.values = truth;
  problem.loss.type = LossType::MSE;
  const std::vector<float> high = {2, 0};
  const std::vector<float> low = {-1, -3};
  const std::vector<float> useless = {-9, 9};
  const std::span<const float> candidates[] = {useless, low, high};
  const Judge judge(problem, rows);
  EXPECT_THAT(judge.blend(candidates, 3),
              ElementsAre(0, FloatNear(1 / 3.0f, 1e-6f), FloatNear(2 / 3.0f, 1e-6f)));
  EXPECT_THAT(judge.blend(candidates, 1), ElementsAre(0, 0, FloatNear(1, 1e-6f)));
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
  // A short checkpoint may be chosen, so the jump need only be mostly learnt.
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

TEST(Presets, TakeTheUsersShapeAndCopeWithAHandfulOfRows) {
  for (const char* preset : {"tuned", "best"}) {
    const FitOptions options{
        .preset = preset, .hidden = {{7, 5}}, .activation = ActType::ELU, .epochs = 2};
    const Model model = Model::fit(mixed_table(100), options);
    EXPECT_THAT(model.record().method, HasSubstr(" 7-5"));
    EXPECT_EQ(model.record().curve.back().epoch, 2);
    EXPECT_EQ(model.network().describe().children[0].children[2].text("function"), "elu");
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
