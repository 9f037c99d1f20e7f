#include <thread>

#include "moonlet/assess/summary.hpp"
#include "moonlet/tasks/target_outliers.hpp"
#include "tests/model/tables.hpp"

namespace moonlet::test {
namespace {

using testing::HasSubstr;

/// Inputs a and b, and the target that `make` gives from a, b and more noise.
Table regression(int rows, int seed, const std::function<double(double, double, double)>& make) {
  const Column a = noise("a", rows, seed);
  const Column b = noise("b", rows, seed + 100);
  const Column e = noise("e", rows, seed + 200);
  return table_of({a, b, numbers("y", rows, [&](int r) {
                     return make(a.values[r], b.values[r], e.values[r]);
                   })});
}

/// About 6% "fraud", with a known probability.
Table rare_class(int rows, int seed) {
  const Column a = noise("a", rows, seed);
  return table_of({a, noise("b", rows, seed + 100), texts("y", rows, [&](int r) {
                     const double p = 1 / (1 + std::exp(4.2 - 2 * a.values[r]));
                     return Random(seed + 200).uniform(r) < p ? "fraud" : "ok";
                   })});
}

TEST(Fit, LearnsIrisAndSaysWhichRowsItScored) {
  const Model model = Model::fit(iris_table(), {.preset = "plain"});
  const TrainingRecord& record = model.record();
  EXPECT_GT(record.scores["accuracy"], 0.93);
  EXPECT_GT(record.scores.metrics[0].spread, 0);
  EXPECT_NEAR(find_metric(record.baseline, "accuracy"), 1 / 3.0, 1e-9);
  EXPECT_GT(find_metric(record.linear, "accuracy"), 0.9);
  EXPECT_EQ(record.scored_on, "150 rows, each held out in one of 5 folds");
  EXPECT_FALSE(record.curve.empty());
  const double flower[] = {6.9, 3.1, 5.9, 2.3};
  double p[3];
  model.predict(flower, p);
  EXPECT_EQ(model.decoder().classes[model.decoder().choose(p)], "virginica");
}

TEST(Fit, GivesTheSameBytesOnAnyThreadsAndOthersForAnotherSeed) {
  const auto bytes = [](const char* name, const char* value) {
    return Model::fit(rare_class(400, 1), quick({{name, value}})).to_bytes();
  };
  const std::string one = bytes("threads", "1");
  EXPECT_TRUE(one == bytes("threads", "2") && one == bytes("threads", "5"));
  EXPECT_TRUE(one != bytes("seed", "1"));
}

TEST(Fit, ChoosesTheTaskFromTheTarget) {
  const auto task = [](const std::function<double(int)>& y) {
    return Model::fit(table_of({noise("a", 90, 1), numbers("y", 90, y)}), quick({{"epochs", "1"}}))
        .decoder()
        .task;
  };
  EXPECT_EQ(task([](int r) { return r % 2 * 0.5; }), Task::CLASSIFY);
  EXPECT_EQ(task([](int r) { return r % 20; }), Task::CLASSIFY);
  EXPECT_EQ(task([](int r) { return r % 21; }), Task::REGRESS);
  EXPECT_EQ(task([](int r) { return r % 5 * 0.5; }), Task::REGRESS);
  EXPECT_FAILS(task([](int) { return 7; }), "\"y\" is \"7\" in every row");
}

TEST(Fit, CopesWithTinyTablesAndALoneClass) {
  for (const int rows : {2, 3, 5, 6, 12}) {
    const Table table = table_of(
        {noise("a", rows, 1), texts("y", rows, [](int r) { return r == 0 ? "lone" : "usual"; })});
    EXPECT_EQ(Model::fit(table, quick()).predict(table).rows, table.rows());
  }
}

TEST(Fit, LeavesOutUselessColumnsAndRowsWithNoTarget) {
  const Table table =
      table_of({texts("code", 60, [](int r) { return "K" + std::to_string(r); }), noise("a", 60, 1),
                numbers("same", 60, [](int) { return 14.62; }), noise("dose", 60, 2),
                numbers("y", 60, [](int r) { return r < 3 ? NAN : r % 2; })});
  const Model model = Model::fit(table, quick());
  EXPECT_EQ(model.inputs(), 2);
  EXPECT_EQ(model.record().left_out.size(), 2U);
  EXPECT_THAT(notes_of(model), HasSubstr("Skipped 3 rows"));
}

TEST(Fit, LearnsScalingAndCategoriesFromTrainingRowsAlone) {
  const auto rows = [](double offset, const char* kind) {
    return table_of({numbers("a", 50, [&](int r) { return r % 10 + offset; }),
                     texts("kind", 50, [&](int r) { return r % 2 ? kind : "both"; }),
                     noise("y", 50, 1)});
  };
  const Examples validation(rows(1000, "late"));
  const Model model = Model::fit(rows(0, "early"), quick(), {.validation = &validation});
  EXPECT_EQ(model.encoder().columns()[0].center, 4.5);
  EXPECT_THAT(model.encoder().columns()[1].categories, testing::ElementsAre("both", "early"));
  EXPECT_EQ(model.record().scored_on, "50 validation rows");
  EXPECT_THAT(notes_of(model), HasSubstr("50 rows had a value far outside"));
}

/// What must hold for one small network, and for the default preset.
class FitPreset : public testing::TestWithParam<bool> {
 protected:
  static FitOptions with(const OptionValues& more = {}) {
    FitOptions options = GetParam() ? quick() : FitOptions();
    for (const auto& [name, value] : more) set_option(options, name, value);
    return options;
  }
};
INSTANTIATE_TEST_SUITE_P(PlainAndDefault, FitPreset, testing::Bool());

TEST_P(FitPreset, AClassThatComesLateDoesNotFlattenTheProbabilities) {
  const Column a = noise("a", 500, 1);
  const auto label = [&](int r) { return r > 420 && r % 2 ? "new" : a.values[r] > 0 ? "x" : "y"; };
  const Table table =
      table_of({a, numbers("time", 500, [](int r) { return r; }), texts("y", 500, label)});
  EXPECT_GT(Model::fit(table, with()).decoder().scales[0], 0.9);
}

TEST_P(FitPreset, ProbabilitiesStayCalibratedUnderClassWeights) {
  const Table fresh = rare_class(10'000, 2);
  const Model usual = Model::fit(rare_class(3000, 1), with());
  const Model balanced = Model::fit(rare_class(3000, 1), with({{"class-weight", "balanced"}}));
  const Model eager = Model::fit(rare_class(3000, 1), with({{"threshold", "0.05"}}));
  EXPECT_EQ(usual.record().scores.metrics[0].name, "recall");
  EXPECT_EQ(usual.decoder().classes[usual.decoder().positive], "fraud");
  const EvaluateOptions no_importance{.importance_rows = 0};
  const Scores base = evaluate(usual, fresh, no_importance).scores;
  for (const Model& model : {balanced, eager}) {
    const Scores scores = evaluate(model, fresh, no_importance).scores;
    EXPECT_GT(scores["recall"], base["recall"] + 0.3);
    EXPECT_LT(scores["log_loss"], base["log_loss"] * 1.05);
  }
}

TEST(Fit, RowWeightsDecideBetweenRowsThatDisagree) {
  const Table table =
      table_of({noise("a", 400, 1), numbers("y", 400, [](int r) { return r % 2 * 10; }),
                numbers("w", 400, [](int r) { return r % 2 ? 9 : 1; })});
  const Model model = Model::fit(table, quick({{"weight", "w"}, {"task", "regress"}}));
  EXPECT_EQ(model.inputs(), 1);
  EXPECT_NEAR(model.predict(table).values[0], 9, 0.7);
}

TEST(Fit, CopesWhenFewRowsHaveWeight) {
  for (const int weighted : {1, 2, 3}) {
    const Table table = table_of({noise("a", 40, 1), noise("y", 40, 2),
                                  numbers("w", 40, [&](int r) { return r < weighted; })});
    const Model model = Model::fit(table, quick({{"weight", "w"}}));
    EXPECT_TRUE(std::isfinite(model.predict(table).values[0]));
  }
}

TEST_P(FitPreset, IntervalsCoverTheirShare) {
  const auto sum = [](double a, double, double e) { return 5 * a + e; };
  const auto product = [](double a, double, double e) { return std::exp(a + 0.3 * e); };
  for (const bool logs : {false, true}) {
    FitOptions options = with();
    options.log_target = logs;
    const Model model = Model::fit(regression(1500, 1, logs ? +product : +sum), options);
    const Table fresh = regression(4000, 2, logs ? +product : +sum);
    const Predictions predictions = model.predict(fresh);
    const double size = model.decoder().error_size_for(0, 0.9);
    double covered = 0;
    for (int r = 0; r < 4000; ++r) {
      const auto [low, high] = model.decoder().interval(predictions.values[r], size);
      covered += low <= fresh.columns[2].values[r] && fresh.columns[2].values[r] <= high;
    }
    EXPECT_NEAR(covered / 4000, 0.9, 0.025);
    EXPECT_FAILS(model.decoder().error_size_for(0, 0.9999), "at most 0.999");
  }
}

TEST(Fit, LearnsAQuantileAndARate) {
  const double origin[] = {0, 0};
  double value[1];
  const Table spread = regression(2000, 1, [](double a, double, double e) { return a + e; });
  Model::fit(spread, quick({{"loss", "quantile:0.9"}})).predict(origin, value);
  EXPECT_NEAR(value[0], 1.28, 0.2);
  const Table counts = regression(
      2000, 1, [](double a, double, double e) { return e > 0 ? 40 * std::exp(a / 2) : 0; });
  Model::fit(counts, quick({{"loss", "poisson"}})).predict(origin, value);
  EXPECT_NEAR(value[0], 20, 3);
  EXPECT_FAILS(Model::fit(spread, quick({{"loss", "poisson"}})), "row ", "needs 0 or more");
}

TEST(Fit, GivesEachTargetItsOwnScaleAndScore) {
  Table table = regression(600, 1, [](double a, double, double) { return 1e-6 * a; });
  const std::vector<double> b = table.columns[1].values;
  table.columns.push_back(numbers("y2", 600, [&](int r) { return 1.7e9 + 10 * b[r]; }));
  const Model model = Model::fit(table, quick({{"target", "y*"}, {"epochs", "30"}}));
  ASSERT_EQ(model.record().scores.parts.size(), 2U);
  for (const PartScores& part : model.record().scores.parts) {
    EXPECT_GT(find_metric(part.metrics, "r2"), 0.99) << part.name;
  }
}

TEST(Fit, LearnsSeveralLabelsAtOnce) {
  Table table = regression(600, 1, [](double a, double, double) { return a > 0; });
  const std::vector<double> b = table.columns[1].values;
  table.columns.push_back(texts("y2", 600, [&](int r) { return b[r] > 1 ? "Yes" : "No"; }));
  const Model model = Model::fit(table, quick({{"target", "y*"}}));
  EXPECT_EQ(model.decoder().task, Task::MULTILABEL);
  EXPECT_GT(model.record().scores["exact_match"], 0.93);
}

TEST(Fit, ALogTargetWithZerosKeepsItsScaleAndItsSign) {
  const FitOptions logs = quick({{"log-target", "true"}});
  const auto small = [](double a, double, double) { return 1e-3 * std::exp(2 * a); };
  Table table = regression(500, 1, small);
  table.columns.back().values[7] = 0;
  const Model model = Model::fit(table, logs);
  const double typical[] = {-1, 0};
  double value = 0;
  model.predict(typical, {&value, 1});
  EXPECT_NEAR(value / small(-1, 0, 0), 1, 0.25);

  const auto often_zero = [](double a, double b, double) { return a < 0 ? 0 : std::exp(3 + b); };
  const Model floored = Model::fit(regression(500, 1, often_zero), logs);
  double least = HUGE_VAL;
  for (int i = 0; i < 100; ++i) {
    const double row[] = {-0.04 * i, Random(1).normal(i)};
    floored.predict(row, {&value, 1});
    least = std::min(least, value);
  }
  EXPECT_EQ(least, 0);

  const Model second = Model::fit(table, {}, {.from = &model});
  EXPECT_NO_THROW(Model::fit(table, logs, {.from = &second}));
}

TEST(Fit, SurvivesAWildTargetAndAWildInput) {
  const auto line = [](double a, double b, double) { return 100 + 10 * a + b; };
  Table table = regression(500, 1, line);
  table.columns.back().values[76] = 1e9;
  const Model model = Model::fit(table, quick());
  EXPECT_LT(evaluate(model, regression(200, 2, line)).scores["rmse"], 3);
  EXPECT_THAT(notes_of(model), HasSubstr("row 77: the target \"y\" is 1000000000"));
  EXPECT_GT(Model::fit(table, quick({{"loss", "mse"}})).decoder().baseline[0], 1e6);

  const double far[] = {1e6, 0};
  double value = 0;
  model.predict(far, {&value, 1});
  EXPECT_LT(std::abs(value), 300);
}

TEST(Fit, LeavesHeavyTailsWhole) {
  const Decoder decoder = Decoder::of_values({"y"});
  int held = 0;
  for (int seed = 0; seed < 200; ++seed) {
    TargetValues truth{.rows = 500, .width = 1};
    for (int row = 0; row < 500; ++row) {
      const bool is_zero = seed % 2 == 0 && row % 10 > 0;
      truth.values.push_back(is_zero ? 0 : std::exp(1.5 * Random(seed).normal(row)));
    }
    held += std::isfinite(find_target_bounds(decoder, truth, {})[0].high);
  }
  EXPECT_LE(held, 1);
}

TEST(Fit, ShowsANarrowRangeWithEnoughDigits) {
  const Column t = numbers("t", 31, [](int r) { return 1e9 + r * 7 % 31 / 100.0; });
  EXPECT_THAT(summary_text(Model::fit(table_of({t, noise("y", 31, 1)}), quick())),
              HasSubstr("1000000000 to 1000000000.3"));
}

TEST(Fit, GoesOnFromAModelWithItsScaling) {
  const auto before = [](double a, double b, double) { return a + b; };
  const auto after = [](double a, double b, double) { return a + b + 1; };
  const Model first = Model::fit(regression(500, 1, before), quick());
  const Model second = Model::fit(regression(300, 2, after), {}, {.from = &first});
  EXPECT_EQ(second.encoder().columns()[0].center, first.encoder().columns()[0].center);
  const Table fresh = regression(200, 3, after);
  EXPECT_GT(evaluate(first, fresh).scores["rmse"], 0.9);
  EXPECT_LT(evaluate(second, fresh).scores["rmse"], 0.2);
  EXPECT_FAILS(Model::fit(fresh, {.hidden = {{4}}}, {.from = &first}), "--hidden", "--from");
  EXPECT_NO_THROW(
      Model::fit(fresh, quick(), {.from = &first}));  // The same options change nothing.
}

TEST(Fit, StopsWhenAskedOrOutOfTimeAndReportsDivergence) {
  const FitContext cancels{.on_progress = [](const Progress&) { return false; }};
  EXPECT_THROW(Model::fit(iris_table(), quick({{"epochs", "2000"}, {"threads", "1"}}), cancels),
               Cancelled);
  const Model hurried =
      Model::fit(iris_table(), quick({{"epochs", "2000000000"}, {"time-limit", "0.1"}}));
  EXPECT_GT(hurried.record().scores.rows, 0U);
  EXPECT_THROW(Model::fit(iris_table(), quick({{"optimizer", "sgd"}, {"lr", "1e20"}})), Diverged);
  EXPECT_FAILS(Model::fit(iris_table(), {.epochs = -1}), "--epochs");
  EXPECT_FAILS(Model::fit(iris_table(), quick({{"hidden", "9000000,9000000"}})), "would take");
}

TEST(Model, JacobianMatchesFiniteDifferencesInRawUnits) {
  Table table = regression(200, 1, [](double a, double b, double) { return std::exp(a - b / 2); });
  for (double& a : table.columns[0].values) a = 500 + 100 * a;
  table.columns[1].values[0] = 1e9;  // So that b is clipped.
  const std::pair<Table, FitOptions> cases[] = {
      {table, quick({{"activation", "tanh"}, {"log-target", "true"}})},
      {iris_table(), quick({{"activation", "tanh"}})}};
  for (const auto& [rows, options] : cases) {
    const Model model = Model::fit(rows, options);
    std::vector<double> raw;
    for (int i = 0; i < model.inputs(); ++i) raw.push_back(rows.columns[i].values[70]);
    std::vector<double> slopes(raw.size() * model.outputs());
    model.jacobian(raw, slopes);
    for (int i = 0; i < model.inputs(); ++i) {
      const double unit = 1 / model.encoder().columns()[i].scale;
      std::vector<double> up(model.outputs()), down(model.outputs()), moved = raw;
      moved[i] = raw[i] + 0.005 * unit;
      model.predict(moved, up);
      moved[i] = raw[i] - 0.005 * unit;
      model.predict(moved, down);
      for (int j = 0; j < model.outputs(); ++j) {
        const double expected = (up[j] - down[j]) / 0.01;
        EXPECT_NEAR(slopes[j * raw.size() + i] * unit, expected, 2e-3 * (1 + std::abs(expected)));
      }
    }
  }
}

TEST(Model, ManyThreadsPredictAlike) {
  const Table table = rare_class(2000, 1);
  const Model model = Model::fit(table, quick({{"epochs", "1"}}));
  const std::vector<double> expected = model.predict(table, nullptr, 1).values;
  std::vector<std::thread> threads;
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&] { EXPECT_TRUE(model.predict(table).values == expected); });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST(Model, WrapsABareNetworkWithOneSigmoidOutput) {
  auto network = std::make_unique<Sequential>();
  network->add(new Dense(1, 1)).add(new ActivationLayer(ActType::SIGMOID));
  std::ranges::copy(std::vector{2.0f, -1.0f}, network->parameters().begin());
  const double center[] = {10}, scale[] = {0.5};
  const Model model(Encoder::of_numbers({"x"}, center, scale), std::move(network),
                    Decoder::of_classes("y", {"no", "yes"}));
  const float raw[] = {13, 1000};
  float p[4];
  model.predict(raw, p);
  EXPECT_NEAR(p[1], 1 / (1 + std::exp(-2.0)), 1e-6);
  EXPECT_EQ(p[3], 1);
  EXPECT_FAILS(model.predict(raw, std::span(p, 3)), "2 results");
  EXPECT_FAILS(Model(Encoder::of_numbers({"x"}), std::make_unique<MLP>(std::vector{2, 3}),
                     Decoder::of_values({"y"})),
               "takes 2 inputs");
}

TEST(Evaluator, RanksColumnsAndCountsUnknownClassesAsErrors) {
  const auto make = [](double, double b, double e) { return b + 0.1 * e; };
  const Evaluation ranked =
      evaluate(Model::fit(regression(500, 1, make), quick()), regression(500, 2, make));
  EXPECT_EQ(ranked.importance[0].column, "b");
  EXPECT_NEAR(ranked.importance[0].increase, 2, 0.3);
  EXPECT_NEAR(ranked.importance[1].increase, 0, 0.02);

  Table renamed = iris_table();
  renamed.columns.back().categories[0] = "sibirica";
  const Evaluation evaluation = evaluate(Model::fit(iris_table(), quick()), renamed);
  EXPECT_LE(evaluation.scores["accuracy"], 2 / 3.0);
  EXPECT_THAT(for_command(evaluation.notes),
              testing::Contains(HasSubstr("50 rows had a class that the model lacks")));
}

}  // namespace
}  // namespace moonlet::test
