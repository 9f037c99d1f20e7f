// The choice of a task, and whether a model's scores, means and probabilities are true.

#include "moonlet/tasks/task.hpp"

#include <numeric>

#include "moonlet/tasks/choose_task.hpp"
#include "tests/model/tables.hpp"

namespace moonlet::test {
namespace {

using testing::HasSubstr;

double mean_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double logistic(double z) { return 1 / (1 + std::exp(-z)); }

int poisson(double rate, int row) {
  int count = 0;
  for (double time = 0; (time -= std::log(1 - Random(row).uniform(count))) < rate;) ++count;
  return count;
}

/// The task of the last column.
Task task_of(const Table& table) {
  std::vector<std::size_t> inputs(table.columns.size() - 1);
  std::iota(inputs.begin(), inputs.end(), 0);
  const std::size_t target[] = {inputs.size()};
  return choose_decoder(table, target, {}, find_value_order(table, target, inputs)).task;
}

/// Labels from `first` on with these shares, each around a point of its own.
Table clusters(const std::vector<double>& shares, int first) {
  const Column y = numbers("y", 2000, [&](int r) {
    double left = Random(1).uniform(r) * std::accumulate(shares.begin(), shares.end(), 0.0);
    int label = 0;
    while ((left -= shares[label]) > 0) ++label;
    return first + label;
  });
  Table table;
  for (int i = 0; i < 5; ++i) {
    table.columns.push_back(numbers("x" + std::to_string(i), 2000, [&](int r) {
      return Random(10 + i).normal(static_cast<int>(y.values[r])) + Random(20 + i).normal(r);
    }));
  }
  table.columns.push_back(y);
  return table;
}

TEST(ChooseTask, RegressesSmallCounts) {
  const Column x = noise("x", 2000, 1);
  for (const double effect : {0.0, 0.5}) {
    const auto calls = [&](int r) {
      return std::min(6, poisson(1.5 * std::exp(effect * x.values[r]), r));
    };
    EXPECT_EQ(task_of(table_of({x, numbers("y", 2000, calls)})), Task::REGRESS) << effect;
  }
  // Equally common values are a quantity if the inputs put them in a row, unless the name objects.
  const Column area = numbers("area", 600, [](int r) { return r % 6 + Random(1).normal(r); });
  const auto rooms = [](int r) { return 1 + r % 6; };
  EXPECT_EQ(task_of(table_of({area, numbers("y", 600, rooms)})), Task::REGRESS);
  EXPECT_EQ(task_of(table_of({area, numbers("Size_Class", 600, rooms)})), Task::CLASSIFY);
}

TEST(ChooseTask, KeepsDigitsAndCodesAsClasses) {
  EXPECT_EQ(task_of(clusters(std::vector<double>(10, 1), 0)), Task::CLASSIFY);
  EXPECT_EQ(task_of(clusters({36, 49, 6, 1, 2, 3, 4}, 1)), Task::CLASSIFY);
  EXPECT_EQ(task_of(clusters({40, 25, 14, 8, 6, 4, 3}, 1)),
            Task::CLASSIFY);  // Shaped like a count.
  const Column petal = numbers("petal", 150, [](int r) { return r % 3 + Random(1).normal(r) / 3; });
  EXPECT_EQ(task_of(table_of({petal, numbers("y", 150, [](int r) { return r % 3; })})),
            Task::CLASSIFY);
}

TEST(TargetMoments, ChunksAddUpToTheWhole) {
  const Decoder decoder = Decoder::of_values({"y"});
  const TargetValues truth{.rows = 4,
                           .width = 1,
                           .values = {1e9 + 1, 1e9 + 2, 1e9 - 3, 1e9 + 6},
                           .weights = {1, 2, 0, 1}};
  TargetMoments moments;
  for (const auto& rows : {std::vector<std::uint32_t>{0}, {}, {2}, {1, 3}})
    moments.add(decoder, truth, rows);
  EXPECT_NEAR(moments.means[0], 1e9 + 2.75, 1e-6);
  EXPECT_NEAR(moments.std_devs[0], std::sqrt(45 / 4.0 - 2.75 * 2.75), 1e-6);
  EXPECT_EQ(moments.lowest[0], 1e9 + 1);
}

TEST(Truth, AnOutlierIsClippedInTrainingAndNotInTheScore) {
  const auto rows = [](int seed) {
    Table table =
        table_of({noise("x", 300, seed),
                  numbers("y", 300, [&](int r) { return 50 + Random(seed + 1).normal(r); })});
    table.columns[1].values[9] = 1e7;
    return table;
  };
  const Model alone = Model::fit(rows(1), quick());
  EXPECT_NEAR(alone.record().scores["rmse"], 1e7 / std::sqrt(300), 1e3);
  EXPECT_NEAR(mean_of(alone.predict(rows(3)).values), 50, 0.5);
  const Examples validation = rows(5);
  const Model model = Model::fit(rows(1), quick(), {.validation = &validation});
  EXPECT_NEAR(model.record().scores["mae"], evaluate(model, rows(5)).scores["mae"], 1e-3);
}

Table rare_losses(int seed) {
  const Column x = noise("x", 1500, seed);
  return table_of({x, noise("z", 1500, seed + 1), numbers("y", 1500, [&](int r) {
                     const bool happens = Random(seed + 2).uniform(r) < logistic(x.values[r] - 4.5);
                     return happens ? std::exp(5 + 1.3 * Random(seed + 3).normal(r)) : 0;
                   })});
}

TEST(Truth, RareAmountsAddUpAndAreNeverNegative) {
  for (const FitOptions& options : {quick(), FitOptions(), quick({{"loss", "poisson"}})}) {
    const Table table = rare_losses(1);
    const Model model = Model::from_bytes(Model::fit(table, options).to_bytes());
    EXPECT_NEAR(mean_of(model.predict(table).values) / mean_of(table.columns[2].values), 1, 0.01);
    const double least = std::ranges::min(model.predict(rare_losses(11)).values);
    EXPECT_GE(least, 0);
    EXPECT_GE(model.decoder().interval(least, model.decoder().error_size_for(0, 0.99)).low, 0);
  }
}

TEST(Truth, AMedianIsNotMovedToTheMean) {
  const Table table = rare_losses(1);
  const Predictions medians = Model::fit(table, quick({{"loss", "mae"}})).predict(table);
  EXPECT_LT(mean_of(medians.values), 0.2 * mean_of(table.columns[2].values));
}

TEST(Truth, OnlyATargetThatWasNeverNegativeHasAFloor) {
  const Column x = numbers("x", 300, [](int r) { return r * 7 % 300 / 100.0; });
  const Table table = table_of({x, numbers("y1", 300, [&](int r) { return x.values[r]; }),
                                numbers("y2", 300, [&](int r) { return x.values[r] - 0.5; })});
  const Model model =
      Model::fit(table, quick({{"target", "y*"}, {"hidden", "none"}, {"epochs", "200"}}));
  const double below[] = {-2};
  double y[2];
  model.predict(below, y);
  EXPECT_EQ(y[0], 0);
  EXPECT_NEAR(y[1], -2.5, 0.2);

  Table lower = table;
  for (double& value : lower.columns[1].values) value -= 1;
  Model::fit(lower, {}, {.from = &model}).predict(below, y);
  EXPECT_LT(y[0], -1);
}

/// Calibrates a network that gives `said(x)` where the true log-odds are `real(x)`.
struct Calibrated {
  Decoder decoder = Decoder::of_classes("y", {"a", "b"});

  Calibrated(std::uint32_t count, double (*said)(double), double (*real)(double), bool drifts) {
    TargetValues truth{.rows = count, .width = 2};
    std::vector<float> logits(2 * truth.rows);
    std::vector<HeldOutRow> rows;
    for (std::uint32_t r = 0; r < count; ++r) {
      const double x = Random(1).normal(r);
      truth.labels.push_back(Random(2).uniform(r) < logistic(real(x)));
      logits[2 * r + 1] = static_cast<float>(said(x));
      rows.push_back({r, &logits[2 * r]});
    }
    decoder.rules().calibrate({rows, truth, drifts}, decoder);
  }

  double operator()(double logit) const {
    float logits[] = {0, static_cast<float>(logit)};
    double p[2];
    decoder.decode(Matrix(logits, 1, 2), p);
    return p[1];
  }
};

TEST(Calibration, IsRightInTheTailOfARareClass) {
  const auto said = [](double x) { return x - 3; };
  const auto real = [](double x) { return 2 * x - 5; };
  const Calibrated calibrated(50'000, said, real, false);
  for (const double x : {-2.0, 0.0, 2.0})
    EXPECT_NEAR(calibrated(said(x)) / logistic(real(x)), 1, 0.3) << x;
  EXPECT_GT(calibrated(-30), 0);
  EXPECT_LT(calibrated(-30), 1e-20);
}

TEST(Calibration, DoesNotCarryADriftOfTheSharesForward) {
  const auto said = [](double x) { return x - 3; };
  const auto for_a_while = [](double x) { return x - 1; };
  EXPECT_NEAR(Calibrated(5000, said, for_a_while, true)(-3) / logistic(-3), 1, 0.1);
  EXPECT_NEAR(Calibrated(5000, said, for_a_while, false)(-3) / logistic(-1), 1, 0.1);
  const auto bold = [](double x) { return 4 * x; };
  EXPECT_LT(Calibrated(
                5000, bold, [](double x) { return x; }, true)
                .decoder.scales[0],
            0.6);
}

TEST(Calibration, AFewRowsMoveItLittle) {
  const auto said = [](double x) { return 3 * x; };
  EXPECT_LT(Calibrated(
                6, said, [](double x) { return 99 * x; }, false)
                .decoder.scales[0],
            2);
  EXPECT_GT(Calibrated(
                6, said, [](double x) { return -99 * x; }, false)
                .decoder.scales[0],
            0.1);
}

TEST(Labels, NearSpellingsAreNeitherSplitNorMergedInSilence) {
  const auto rows = [](const std::vector<std::string>& labels) {
    return table_of(
        {noise("x", 60, 1), texts("y", 60, [&](int r) { return labels[r % labels.size()]; })});
  };
  EXPECT_THAT(notes_of(Model::fit(rows({"Yes", "no", "yes"}), quick())),
              HasSubstr("\"Yes\" and \"yes\" count as different values of \"y\""));
  const Model model = Model::fit(rows({"no", "yes"}), quick());
  EXPECT_THAT(notes_of(model), testing::Not(HasSubstr("different values")));
  const Evaluation exact = evaluate(model, rows({"no", "yes"}));
  const Evaluation shouted = evaluate(model, rows({"no", "YES"}));
  EXPECT_EQ(shouted.scores["log_loss"], exact.scores["log_loss"]);
  EXPECT_TRUE(exact.notes.empty());
  ASSERT_EQ(shouted.notes.size(), 1U);
  EXPECT_EQ(shouted.notes[0].text(), "The label \"YES\" counts as the class \"yes\".");
}

}  // namespace
}  // namespace moonlet::test
