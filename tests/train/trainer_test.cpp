// Whole runs: what they learn, when they stop, and what they refuse.

#include <gtest/gtest.h>

#include "moonlet/kernels/float_mode.hpp"
#include "tests/support/failure.hpp"
#include "tests/support/networks.hpp"
#include "tests/support/sanitizers.hpp"
#include "tests/train/problem.hpp"

#if !MOONLET_PORTABLE
#include <sys/wait.h>
#include <unistd.h>
#endif

namespace moonlet::test {
namespace {

using testing::HasSubstr;
using testing::Not;

History fit(Layer& model, const Dataset& data, const Trainer::Config& config,
            const LossOptions& loss = {}, const Dataset* validation = nullptr) {
  Adam optimizer(0.01f);
  return Trainer(&model, &optimizer, loss).fit(data, config, validation);
}

TEST(Fit, LearnsClassesWithOurLayersAndWithAUsers) {
  const Problem train(400);
  const Problem test(400, 4, 2);
  const std::unique_ptr<Layer> models[] = {
      std::make_unique<MLP>(std::vector{4, 16, 8, 3}), nested_network(),
      network({new Gain(4), new Dense(4, 16), act(ActType::RELU), new Dense(16, 3)}),
      network(
          {new Dense(4, 12), act(ActType::RELU), new Twice(new Dense(12, 12)), new Dense(12, 3)}),
      network({chain<Skip>({new Dense(4, 16), act(ActType::TANH), new Dense(16, 4)}),
               new Dense(4, 3)})};
  for (const auto& model : models) {
    fit(*model, train.classes(), quietly(40));
    EXPECT_GT(model->accuracy(test.classes()), 0.92) << &model - models;
  }
}

TEST(Fit, TrainsASubclassWithASkipConnectionAsItDoesAResidual) {
  const Problem problem(100, 3);
  const auto skip = network<Skip>({new Dense(3, 16), act(ActType::TANH), new Dense(16, 3)});
  Residual residual(new MLP({3, 16, 3}, ActType::TANH, false));
  std::ranges::copy(skip->parameters(), residual.parameters().begin());
  const History history = fit(*skip, problem.numbers(), quietly(60), {LossType::MSE});
  fit(residual, problem.numbers(), quietly(60), {LossType::MSE});
  EXPECT_LT(history.last.loss, history.epochs[0].loss / 10);
  EXPECT_TRUE(all_near(skip->parameters(), residual.parameters(), 1e-4));
}

/// The one number that a network with no useful input learns from `targets`.
float learnt_constant(const Loss& loss, const std::vector<float>& targets) {
  const std::vector<float> zeros(targets.size());
  Dense model(1, 1);
  Adam optimizer(0.2f);
  Trainer::Config config = quietly(400);
  config.schedule.shape = Schedule::LINEAR;
  Trainer(&model, &optimizer, &loss)
      .fit(Dataset(zeros.data(), targets.data(), static_cast<int>(targets.size()), 1, 1), config);
  return model.bias().at(0, 0);
}

TEST(Fit, EachLossFindsItsOwnKindOfAverage) {
  const auto average = [](const LossOptions& options) {
    return learnt_constant(StandardLoss(options), {0, 1, 2, 4, 13});
  };
  EXPECT_NEAR(average({LossType::MSE}), 4, 0.01);
  EXPECT_NEAR(average({LossType::MAE}), 2, 0.01);
  EXPECT_NEAR(average({.type = LossType::HUBER, .huber_delta = 3}), 2.5, 0.01);
  EXPECT_NEAR(average({.type = LossType::QUANTILE, .quantile = 0.7f}), 4, 0.01);
  EXPECT_NEAR(average({LossType::POISSON}), std::log(4), 0.01);
  EXPECT_NEAR(learnt_constant(StandardLoss({LossType::BINARY_CE}), {1, 1, 1, 0}), std::log(3),
              0.01);
  EXPECT_NEAR(learnt_constant(StandardLoss({LossType::BINARY_CE, /*smoothing=*/0.2f}), {1, 1}),
              std::log(9), 0.01);
}

TEST(Fit, TakesAUsersLoss) {
  struct RelativeError : Loss {
    float evaluate(const ConstMatrix& outputs, const Targets& targets, float scale,
                   const Matrix& gradient) const override {
      float sum = 0;
      for (int r = 0; r < outputs.rows(); ++r) {
        const float target = targets.row(r)[0];
        const float miss = outputs.at(r, 0) / target - 1;
        sum += targets.weight(r) * miss * miss;
        if (!gradient.empty()) gradient.at(r, 0) = scale * targets.weight(r) * 2 * miss / target;
      }
      return sum;
    }
  };
  EXPECT_NEAR(learnt_constant(RelativeError(), {1, 2}), (1 + 0.5) / (1 + 0.25), 0.01);
}

TEST(Fit, LearnsSeveralLabelsForEachRow) {
  Problem problem(300);
  for (float& value : problem.values.span()) value = value > 0.5f ? 1 : 0;
  MLP model({4, 24, 3}, ActType::RELU, false);
  model.add(act(ActType::SIGMOID));
  fit(model, problem.numbers(), quietly(60), {LossType::BINARY_CE});
  EXPECT_LT(loss_forward(LossType::MSE, model.predict(problem.inputs), problem.values), 0.025);
}

TEST(Fit, TrainsASigmoidPerceptronOnLabelsButNotAStep) {
  const float x[] = {0, 0, 0, 1, 1, 0, 1, 1};
  const int either[] = {0, 1, 1, 1};
  const Dataset data(x, either, 4, 2, 2);
  Perceptron unit(2, Perceptron::SIGMOID);
  fit(unit, data, quietly(600), {LossType::BINARY_CE});
  EXPECT_EQ(unit.accuracy(data), 1);
  Perceptron step(2);
  EXPECT_FAILS(fit(step, data, quietly(1), {LossType::BINARY_CE}), "SIGMOID");
}

TEST(Fit, DependsOnTheSeedAndResumesExactly) {
  const Problem problem(50);
  const auto train = [&](uint64_t seed, std::initializer_list<int> legs) {
    MLP model({4, 8, 3});
    Adam optimizer;
    for (const int epochs : legs) {
      Trainer::Config config = quietly(epochs, 8);
      config.seed = seed;
      Trainer(&model, &optimizer, LossType::CROSS_ENTROPY).fit(problem.classes(), config);
    }
    return copy_of(model.parameters());
  };
  EXPECT_FALSE(same_bytes(train(1, {3}), train(2, {3})));
  EXPECT_TRUE(same_bytes(train(1, {3}), train(1, {1, 2})));
}

TEST(Fit, StopsEarlyAndKeepsTheBestEpoch) {
  const Problem train(24);
  const Problem held_out(200, 4, 2);
  const Dataset validation = held_out.classes();
  MLP model({4, 64, 3});
  Adam optimizer(0.02f);
  Trainer trainer(&model, &optimizer, LossType::CROSS_ENTROPY);
  Trainer::Config config = quietly(500);
  config.patience = 7;
  config.keep_best = true;
  const History history = trainer.fit(train.classes(), config, &validation);
  EXPECT_EQ(history.last.epoch, history.best.epoch + 7);
  EXPECT_EQ(history.epochs.size(), history.last.epoch);
  EXPECT_EQ(std::ranges::min(history.epochs, {}, &EpochStats::validation_loss).epoch,
            history.best.epoch);
  EXPECT_EQ(trainer.evaluate(validation).loss, history.best.validation_loss);
  EXPECT_FLOAT_EQ(model.accuracy(validation), history.best.validation_accuracy);

  config.min_delta = 100;
  EXPECT_EQ(trainer.fit(train.classes(), config, &validation).last.epoch, 8);
}

TEST(Fit, StopsWhenACallbackSaysSo) {
  const Problem problem(2000);
  MLP model({4, 32, 3});
  Trainer::Config config = quietly(1'000'000);
  config.on_epoch = [](const EpochStats& stats) { return stats.epoch < 3; };
  EXPECT_EQ(fit(model, problem.classes(), config).last.epoch, 3);

  std::vector<float> shares;
  config.on_epoch = nullptr;
  config.on_progress = [&](float progress, float loss) {
    EXPECT_GT(loss, 0);
    shares.push_back(progress);
    return shares.size() < 2;
  };
  fit(model, problem.classes(), config);
  ASSERT_EQ(shares.size(), 2);
  EXPECT_LT(shares[0], shares[1]);
  EXPECT_LT(shares[1], 1);
}

TEST(Fit, PrintsOnlyWhenVerbose) {
  const auto printed = [](bool verbose) {
    MLP model({4, 3});
    Trainer::Config config = quietly(20);
    config.verbose = verbose;
    testing::internal::CaptureStdout();
    fit(model, Problem(10).classes(), config);
    return testing::internal::GetCapturedStdout();
  };
  EXPECT_EQ(printed(false), "");
  EXPECT_THAT(printed(true), HasSubstr("loss"));
}

TEST(Schedule, RisesAndThenFallsAsItsShapeSays) {
  EXPECT_EQ(Schedule().factor(0.7f), 1);
  EXPECT_FLOAT_EQ((Schedule{Schedule::LINEAR, 0, 0.2f}.factor(0.25f)), 0.8f);
  EXPECT_NEAR(Schedule{Schedule::COSINE}.factor(1.0f / 3), 0.75, 1e-6);
  EXPECT_NEAR((Schedule{Schedule::EXPONENTIAL, 0, 0.01f}.factor(0.5f)), 0.1, 1e-6);
  const Schedule warm{Schedule::LINEAR, 0.2f};
  EXPECT_FLOAT_EQ(warm.factor(0.1f), 0.5f);
  EXPECT_FLOAT_EQ(warm.factor(0.2f), 1);
  EXPECT_NEAR(warm.factor(0.6f), 0.5, 1e-6);
}

/// Where a bias ends that each of 200 steps pushes up by the learning rate, 1.
float distance_walked(Trainer::Config config) {
  const float zeros[2] = {};
  const float far[] = {1e4f, 1e4f};
  Dense model(1, 1);
  SGD optimizer(1);
  config.epochs = 100;
  config.batch_size = 1;
  Trainer(&model, &optimizer, LossType::MAE).fit(Dataset(zeros, far, 2, 1, 1), config);
  return model.bias().at(0, 0);
}

TEST(Fit, FollowsTheScheduleAndEndsOnTheAverage) {
  Trainer::Config config = quietly(0);
  EXPECT_EQ(distance_walked(config), 200);
  config.schedule = {Schedule::COSINE, 0.1f};
  EXPECT_NEAR(distance_walked(config), 100, 1);
  config.schedule = {};
  config.average_steps = 20;
  EXPECT_NEAR(distance_walked(config), 180, 5);
}

TEST(Fit, CallsDivergenceByItsName) {
  const Problem problem(64);
  // With one step, no later loss shows that the weights have blown up.
  for (const auto& [rate, epochs, batch] : {std::tuple(50.0f, 100, 8), std::tuple(3e38f, 1, 64)}) {
    MLP model({4, 16, 3}, ActType::RELU, false);
    SGD optimizer(rate);
    Trainer trainer(&model, &optimizer, LossType::MSE);
    const auto train = [&, config = quietly(epochs, batch)] {
      trainer.fit(problem.numbers(), config);
    };
    for (float& weight : model.parameters()) weight *= 3;
    EXPECT_FAILS(train(), "diverged", "epoch", "ower the learning rate");
#if !MOONLET_PORTABLE
    EXPECT_THROW(train(), Diverged);
#endif
  }
}

TEST(Fit, NamesInputThatIsNotFinite) {
  for (const float bad : {NAN, INFINITY}) {
    for (const bool in_target : {false, true}) {
      for (const bool in_validation : {false, true}) {
        SCOPED_TRACE(testing::Message() << bad << " " << in_target << in_validation);
        const Problem sound(64);
        Problem spoilt(64);
        (in_target ? spoilt.values : spoilt.inputs).at(37, 2) = bad;
        const Dataset validation = (in_validation ? spoilt : sound).numbers();
        MLP model({4, 16, 3}, ActType::RELU, false);
        const std::string message = failure_of([&] {
          fit(model, (in_validation ? sound : spoilt).numbers(), quietly(2), {LossType::MSE},
              &validation);
        });
        EXPECT_THAT(message, HasSubstr("row 37"));
        EXPECT_THAT(message, Not(HasSubstr("learning rate")));
      }
    }
  }
}

// On a device, one bad reading must not cost all that was learnt.
TEST(Step, RefusesABadRowBeforeItHarmsTheWeights) {
  Problem problem(1);
  problem.inputs.at(0, 1) = NAN;
  MLP model({4, 8, 3});
  const std::vector<float> before = copy_of(model.parameters());
  Adam optimizer;
  Trainer trainer(&model, &optimizer, LossType::CROSS_ENTROPY);
  EXPECT_FAILS(trainer.step(problem.classes()), "row 0");
  EXPECT_TRUE(same_bytes(model.parameters(), before));
}

TEST(Fit, RefusesDataAndSettingsThatDoNotFit) {
  const Problem problem(10);
  const Dataset data = problem.classes();
  const Problem wider(10, 7);
  const Dataset wider_data = wider.classes();
  MLP model({4, 3});
  MLP five_classes({4, 5});
  MLP five_values({4, 5}, ActType::RELU, false);
  EXPECT_FAILS(fit(model, wider_data, quietly(1)), "4", "7");
  EXPECT_FAILS(fit(model, data, quietly(1), {}, &wider_data), "4", "7");
  EXPECT_FAILS(fit(five_classes, data, quietly(1)), "5", "3");
  EXPECT_FAILS(fit(five_values, problem.numbers(), quietly(1), {LossType::MSE}), "5", "3");
  EXPECT_FAILS(fit(model, data.subset({}), quietly(1)), "rows");
  EXPECT_FAILS(fit(model, data, quietly(1, 0)), "batch_size");
  EXPECT_FAILS(fit(model, data, quietly(-1)), "epochs");
  EXPECT_FAILS(fit(model, data, quietly(1), {.label_smoothing = 2}), "smoothing");
  EXPECT_FAILS(fit(model, data, quietly(1), {.type = LossType::QUANTILE, .quantile = 90}),
               "quantile");
  // `MLP` ends in a softmax unless told not to, which is an easy slip in regression.
  EXPECT_FAILS(fit(model, problem.numbers(), quietly(1), {LossType::MSE}), "use_softmax");
}

TEST(Fit, RefusesToApplyASecondSoftmaxToAnEnsemble) {
  const auto ensemble = network({branches(Merge::MEAN, {new MLP({4, 3}), new MLP({4, 5, 3})})});
  EXPECT_FAILS(fit(*ensemble, Problem(10).classes(), quietly(1)), "use_softmax");
}

TEST(Fit, RestoresTheCallersFloatMode) {
  const auto flushes = [] { return (kernels::float_mode() & kernels::kFlushDenormalBits) != 0; };
  const Problem problem(40);
  MLP model({4, 8, 3});
  fit(model, problem.classes(), quietly(1));
  model.predict(problem.inputs);
  EXPECT_FALSE(flushes());
#if !MOONLET_PORTABLE
  Trainer::Config config = quietly(1);
  config.on_epoch = [](const EpochStats&) -> bool { fail("interrupted"); };
  EXPECT_FAILS(fit(model, problem.classes(), config), "interrupted");
  EXPECT_FALSE(flushes());
#endif
}

#if !MOONLET_PORTABLE
TEST(Fit, WorksAgainInAForkedChild) {
  if (!kCanStartThreadsAfterFork) GTEST_SKIP();
  const Problem problem(4000);
  const auto train = [&] {
    MLP model({4, 64, 64, 3});
    Trainer::Config config = quietly(2, 1000);
    config.threads = 3;
    return fit(model, problem.classes(), config).last.loss;
  };
  const float loss = train();
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(train() == loss ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}
#endif

}  // namespace
}  // namespace moonlet::test
