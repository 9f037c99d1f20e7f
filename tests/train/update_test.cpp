// What one step does: losses, optimisers, and the paths that a batch can take.

#include <gtest/gtest.h>

#include "tests/support/failure.hpp"
#include "tests/support/networks.hpp"
#include "tests/support/targets.hpp"
#include "tests/train/problem.hpp"

namespace moonlet::test {
namespace {

/// Whether six steps lead to `expected`, both in a loop of our own and in `Trainer`.
template <class MakeOptimizer>
testing::AssertionResult steps_to(const MakeOptimizer& make, const std::vector<float>& expected) {
  const Tensor inputs = Tensor::of({{1, 2}, {-1, 0.5f}, {0.25f, -2}});
  const int labels[] = {0, 1, 1};
  for (const bool by_hand : {true, false}) {
    MLP model({2, 2, 2}, ActType::TANH);
    for (int i = 0; i < 12; ++i) model.parameters()[i] = static_cast<float>(i * 7 % 12) / 8 - 0.7f;
    auto optimizer = make();
    Trainer trainer(&model, &optimizer, LossType::CROSS_ENTROPY);
    if (!by_hand) trainer.fit(Dataset(inputs.data(), labels, 3, 2, 2), quietly(6));
    for (int step = 0; by_hand && step < 6; ++step) {
      model.backward(cross_entropy_backward(model.forward(inputs), labels));
      optimizer.step(model);
    }
    testing::AssertionResult result = all_near(model.parameters(), expected, 1e-5);
    if (!result) return result << (by_hand ? " by hand" : " in Trainer");
  }
  return testing::AssertionSuccess();
}

TEST(Optimizer, MatchesPyTorch) {
  on_every_target([] {
#include "tests/train/optimizer_reference.inc"
  });
}

TEST(Optimizer, RefusesSettingsThatCannotWork) {
  EXPECT_FAILS(SGD(-1), "learning rate");
  EXPECT_FAILS(Adam(NAN), "learning rate");
  EXPECT_FAILS(Adam(0.1f, 1), "beta");
  EXPECT_FAILS(AdamW().set_learning_rate(INFINITY), "learning rate");
  MLP small({2, 2});
  MLP large({20, 20});
  Adam optimizer;
  optimizer.step(small);
  EXPECT_FAILS(optimizer.step(large), "network");
}

TEST(Loss, NeverAppliesAnActivationTwice) {
  const Tensor in = Tensor::of({{0.5f, -1}});
  const Tensor targets = Tensor::of({{1, 0}});
  for (const auto& pair : {std::pair(ActType::SIGMOID, LossType::BINARY_CE),
                           std::pair(ActType::EXP, LossType::POISSON)}) {
    const ActType last = pair.first;
    const LossType type = pair.second;
    Sequential network;
    network.add(new Dense(2, 2));
    EXPECT_TRUE(std::isfinite(loss_forward(type, network.forward(in), targets)));
    network.add(new ActivationLayer(last));
    EXPECT_FAILS(loss_forward(type, network.forward(in), targets), name_of(last));
    EXPECT_FAILS(loss_backward(type, network.predict(in), targets), name_of(last));
    EXPECT_GT(loss_forward(LossType::MSE, network.forward(in), targets), 0);
  }
  MLP classifier({2, 2}, ActType::RELU, /*use_softmax=*/true);
  EXPECT_NEAR(cross_entropy_forward(classifier.forward(in), std::vector{0}),
              -std::log(classifier.predict(in).at(0, 0)), 1e-5);
  EXPECT_FAILS(cross_entropy_forward(classifier.predict(in), std::vector{0}), "forward");
}

TEST(Trainer, ProgressIsReportedInTheCallersFloatMode) {
  const Tensor rows(600, 200, 0.5f);
  MLP network({200, 400, 200}, ActType::RELU, /*use_softmax=*/false);
  Adam optimizer;
  Trainer::Config config;
  config.verbose = false;
  volatile float tiny = 1e-40f;
  float doubled = -1;
  config.on_progress = [&](float /*progress*/, float /*loss*/) {
    doubled = 2 * tiny;
    return false;
  };
  Trainer(&network, &optimizer, LossType::MSE)
      .fit(Dataset(rows.data(), rows.data(), rows.rows(), rows.cols(), rows.cols()), config);
  EXPECT_GT(doubled, 0);
}

TEST(Loss, HasTheValuesThatTheNamesPromise) {
  const Tensor outputs = Tensor::of({{0, 3}, {1, 1}});
  const Tensor targets = Tensor::of({{1, 0}, {1, 1}});
  EXPECT_FLOAT_EQ(loss_forward(LossType::MSE, outputs, targets), 2.5f);
  EXPECT_FLOAT_EQ(loss_forward(LossType::MAE, outputs, targets), 1);
  EXPECT_FLOAT_EQ(loss_forward(LossType::HUBER, outputs, targets), 0.75f);
  EXPECT_FLOAT_EQ(cross_entropy_forward(Tensor(2, 3, 7), std::vector{0, 2}), std::log(3.0f));
  EXPECT_FLOAT_EQ(cross_entropy_forward(Tensor::of({{400, -400}}), std::vector{1}), 800);
  EXPECT_FAILS(loss_forward(LossType::MSE, outputs, Tensor(2, 5)), "5");
  EXPECT_FAILS(loss_forward(LossType::MSE, outputs, Tensor(7, 2)), "7");
  EXPECT_FAILS(cross_entropy_forward(outputs, std::vector{0, 1, 1}), "3");
  EXPECT_FAILS(cross_entropy_forward(outputs, std::vector{0, 5}), "5");
}

TEST(Loss, EachGradientMatchesDifferencesThroughANetwork) {
  Problem problem(6);
  for (float& value : problem.values.span()) value = 1 / (1 + value * value);
  const float weights[] = {1, 0, 2, 3, 0.5f, 1};
  for (size_t index = 0; index < std::size(kLossNames); ++index) {
    const auto type = static_cast<LossType>(index);
    Dataset data = type == LossType::CROSS_ENTROPY ? problem.classes() : problem.numbers();
    data.set_row_weights(weights);
    MLP model({4, 5, 3}, ActType::TANH, false);
    SGD optimizer;
    Trainer trainer(&model, &optimizer, type);
    std::vector<float> gradient(model.parameter_count());
    const float loss = trainer.gradient(data, gradient);
    EXPECT_NEAR(loss, trainer.evaluate(data).loss, 1e-5);
    EXPECT_TRUE(matches_differences(
        model.parameters(), gradient, [&] { return trainer.evaluate(data).loss; }, 3e-7 * loss))
        << name_of(type);

    Tensor outputs = random_tensor(6, 3, 2);
    EXPECT_TRUE(matches_differences(
        outputs.span(), loss_backward(type, outputs, data).span(),
        [&] { return loss_forward(type, outputs, data); }, 3e-7 * loss))
        << name_of(type);
  }
}

TEST(Loss, NeverAppliesItsOwnActivationTwice) {
  const Problem problem(40);
  for (const auto& [type, last] : {std::pair(LossType::CROSS_ENTROPY, ActType::SOFTMAX),
                                   std::pair(LossType::BINARY_CE, ActType::SIGMOID),
                                   std::pair(LossType::POISSON, ActType::EXP)}) {
    SCOPED_TRACE(name_of(type));
    std::vector<std::vector<float>> results;
    for (const bool ends_in_it : {false, true}) {
      MLP model({4, 8, 3}, ActType::RELU, false);
      model.prepare();
      if (ends_in_it) model.add(act(last));
      Adam optimizer(0.01f);
      Trainer trainer(&model, &optimizer, type);
      const float loss = trainer.fit(problem.classes(), quietly(3, 16)).last.loss;
      results.push_back(copy_of(model.parameters()));
      results.back().insert(results.back().end(), {loss, trainer.evaluate(problem.classes()).loss});
    }
    EXPECT_TRUE(same_bytes(results[0], results[1]));
  }
}

struct Route {
  const char* name;
  std::unique_ptr<Layer> (*make)();
  int batch;
  bool sharded = false;
};

template <int... kDims>
std::unique_ptr<Layer> mlp() {
  return std::make_unique<MLP>(std::vector{kDims...}, ActType::RELU, false);
}

std::unique_ptr<Layer> users_network() {
  return network({new Gain(4), new Dense(4, 6), act(ActType::TANH),
                  chain<Skip>({new Dense(6, 6), act(ActType::RELU)}), new Dense(6, 3)});
}

template <int kWidth, bool kSplits>
std::unique_ptr<Layer> shared_dense() {
  return network({new Gain(4, kSplits), new Dense(4, kWidth), act(ActType::RELU),
                  new Twice(new Dense(kWidth, kWidth), kSplits), new Dense(kWidth, 3)});
}

std::unique_ptr<Layer> nested() { return nested_network(); }

std::unique_ptr<Layer> widely_nested() {
  return network({new MLP({4, 200, 4}, ActType::TANH, false), nested_network().release()});
}

constexpr Route kRoutes[] = {{"one row", mlp<4, 16, 8, 3>, 1},
                             {"small", mlp<4, 16, 8, 3>, 16},
                             {"sharded", mlp<4, 64, 32, 3>, 1000, true},
                             {"sharded, in several tiles", mlp<4, 16, 3>, 17'000, true},
                             {"wide", mlp<4, 400, 300, 3>, 24},
                             {"nested, one row", nested, 1},
                             {"nested", nested, 9},
                             {"nested, sharded", widely_nested, 1000, true},
                             {"user's, one row", users_network, 1},
                             {"user's", users_network, 300},
                             {"shared, one row", shared_dense<6, false>, 1},
                             {"shared", shared_dense<6, false>, 16},
                             {"shared, sharded", shared_dense<40, true>, 1000, true}};

// If the limits are tuned, the tests below must not silently lose a path.
TEST(Stepper, ShardsJustTheRoutesThatAreMeantToBe) {
  const StandardLoss loss({});
  for (const Route& route : kRoutes) {
    const auto model = route.make();
    Stepper stepper;
    stepper.prepare({{model.get(), &loss, nullptr, 4, 3}, route.batch});
    EXPECT_EQ(stepper.shards() > 1, route.sharded && !MOONLET_PORTABLE) << route.name;
  }
}

/// Two whole batches and a short one.
Problem problem_for(const Route& route) { return Problem(2 * route.batch + (route.batch + 2) / 3); }

TEST(Trainer, StepsAsALoopWrittenByHandDoes) {
  for (const Route& route : kRoutes) {
    const Problem problem = problem_for(route);
    const int rows = problem.inputs.rows();
    const auto by_hand = route.make();
    SGD hand_optimizer(0.05f, 0.9f, 0.01f);
    double loss = 0;
    for (int first = 0; first < rows; first += route.batch) {
      const int count = std::min(route.batch, rows - first);
      const Tensor logits =
          by_hand->forward(Tensor(problem.inputs.view().slice_rows(first, count)));
      loss += double{cross_entropy_forward(logits, &problem.labels[first])} * count / rows;
      by_hand->backward(cross_entropy_backward(logits, &problem.labels[first]));
      hand_optimizer.step(*by_hand);
    }

    const auto model = route.make();
    SGD optimizer(0.05f, 0.9f, 0.01f);
    Trainer::Config config = quietly(1, route.batch);
    config.shuffle = false;
    const History history =
        Trainer(model.get(), &optimizer, LossType::CROSS_ENTROPY).fit(problem.classes(), config);
    EXPECT_TRUE(all_near(model->parameters(), by_hand->parameters(), 1e-5)) << route.name;
    EXPECT_NEAR(history.last.loss, loss, 1e-5 * (1 + loss)) << route.name;
  }
}

TEST(Trainer, GivesTheSameBytesOnAnyNumberOfThreads) {
  for (const Route& route : kRoutes) {
    const Problem problem = problem_for(route);
    const Dataset data = problem.classes();
    for (const float clip_norm : {0.0f, 0.1f}) {
      const auto train = [&](int threads) {
        const auto model = route.make();
        AdamW optimizer(0.01f);
        Trainer::Config config = quietly(2, route.batch);
        config.threads = threads;
        config.clip_norm = clip_norm;
        const EpochStats last =
            Trainer(model.get(), &optimizer, LossType::CROSS_ENTROPY).fit(data, config, &data).last;
        std::vector<float> results = copy_of(model->parameters());
        results.insert(results.end(), {last.loss, last.validation_loss});
        return results;
      };
      const std::vector<float> alone = train(1);
      EXPECT_TRUE(same_bytes(train(2), alone)) << route.name;
      EXPECT_TRUE(same_bytes(train(5), alone)) << route.name;
    }
  }
}

TEST(Trainer, LeavesFrozenLayersAlone) {
  for (const Route& route : kRoutes) {
    for (const bool freezes_last : {false, true}) {
      const Problem problem = problem_for(route);
      const auto model = route.make();
      Layer& frozen = model->child(freezes_last ? model->child_count() - 1 : 0);
      frozen.freeze();
      const std::vector<float> all_before = copy_of(model->parameters());
      const std::vector<float> before = copy_of(frozen.parameters());
      AdamW optimizer(0.01f);
      Trainer trainer(model.get(), &optimizer, LossType::CROSS_ENTROPY);
      trainer.fit(problem.classes(), quietly(1, route.batch));
      model->backward(cross_entropy_backward(model->forward(problem.inputs), problem.labels));
      optimizer.step(*model);
      EXPECT_TRUE(same_bytes(frozen.parameters(), before)) << route.name;
      EXPECT_FALSE(same_bytes(model->parameters(), all_before)) << route.name;
    }
  }
}

TEST(Trainer, HonoursEachParametersRateAndDecay) {
  for (const Route& route : kRoutes) {
    const Problem problem(route.batch);
    const auto model = route.make();
    SGD optimizer(0.1f, 0, 0.5f);
    Trainer trainer(model.get(), &optimizer, LossType::MSE);
    std::vector<float> expected(model->parameter_count());
    trainer.gradient(problem.numbers(), expected);
    size_t position = 0;
    int index = 0;
    model->for_each_parameter([&](Parameter& parameter) {
      parameter.rate_scale = static_cast<float>(++index % 3);
      parameter.decays = index % 4 != 1;
      for (const float value : std::span(parameter.data(), parameter.size())) {
        const float gradient = expected[position] + (parameter.decays ? 0.5f * value : 0);
        expected[position++] = value - 0.1f * parameter.rate_scale * gradient;
      }
    });
    trainer.step(problem.numbers());
    EXPECT_TRUE(all_near(model->parameters(), expected, 1e-5)) << route.name;
  }
}

TEST(Trainer, ClipsOnlyGradientsThatAreTooLong) {
  for (const Route& route : kRoutes) {
    for (const float share : {0.25f, 2.0f}) {
      const Problem problem(route.batch);
      const auto model = route.make();
      SGD optimizer(1);
      Trainer trainer(model.get(), &optimizer, LossType::CROSS_ENTROPY);
      std::vector<float> expected(model->parameter_count());
      trainer.gradient(problem.classes(), expected);
      Trainer::Config config = quietly(1, route.batch);
      config.clip_norm = share * static_cast<float>(std::sqrt(kernels::sum_of_squares(expected)));
      for (size_t i = 0; i < expected.size(); ++i) {
        expected[i] = model->parameters()[i] - std::min(share, 1.0f) * expected[i];
      }
      trainer.fit(problem.classes(), config);
      EXPECT_TRUE(all_near(model->parameters(), expected, 1e-5)) << route.name;
    }
  }
}

TEST(Trainer, TakesAWeightAsSoManyCopiesOfTheRow) {
  const Problem problem(5);
  const auto gradient_on = [](const Dataset& data) {
    MLP model({4, 6, 3});
    SGD optimizer;
    std::vector<float> results(model.parameter_count());
    const float loss = Trainer(&model, &optimizer, LossType::CROSS_ENTROPY).gradient(data, results);
    results.push_back(loss);
    return results;
  };
  const float row_weights[] = {20, 0, 10, 30, 10};
  const float class_weights[] = {1, 2, 3};
  Dataset weighted = problem.classes();
  weighted.set_row_weights(row_weights);
  weighted.set_class_weights(class_weights);
  std::vector<uint32_t> copies;
  for (uint32_t row = 0; row < 5; ++row) {
    const float weight = row_weights[row] / 10 * class_weights[problem.labels[row]];
    copies.insert(copies.end(), static_cast<size_t>(weight), row);
  }
  EXPECT_TRUE(all_near(gradient_on(weighted), gradient_on(problem.classes().subset(copies)), 1e-5));
}

}  // namespace
}  // namespace moonlet::test
