// What a device needs: one sample at a time, frozen layers, and memory of a known size.

#include <gtest/gtest.h>

#include "tests/support/failure.hpp"
#include "tests/support/numbers.hpp"
#include "tests/train/problem.hpp"

namespace moonlet::test {
namespace {

std::span<const float> row_of(const Tensor& rows, int r) {
  return rows.span().subspan(static_cast<size_t>(r) * rows.cols(), rows.cols());
}

/// Freezes the parameters whose bits are set, in the order of `parameters()`.
void freeze_by_mask(Layer& model, unsigned mask) {
  model.for_each_parameter([&](Parameter& parameter) {
    parameter.frozen = (mask & 1) != 0;
    mask >>= 1;
  });
}

/// The step as a loop of one's own makes it, with stored gradients.
float step_by_hand(Layer& model, Optimizer& optimizer, const Problem& problem, int r, bool labels) {
  const Tensor out = model.forward(Tensor(problem.inputs.view().slice_rows(r, 1)));
  const auto row = static_cast<uint32_t>(r);
  const Dataset targets = (labels ? problem.classes() : problem.numbers()).subset({&row, 1});
  const LossType type = labels ? LossType::CROSS_ENTROPY : LossType::MSE;
  model.backward(loss_backward(type, out, targets));
  optimizer.step(model);
  return loss_forward(type, out, targets);
}

TEST(Sample, StepsMatchALoopWithStoredGradients) {
  const Problem problem(6);
  for (const ActType activation : {ActType::RELU, ActType::TANH, ActType::LINEAR}) {
    for (unsigned mask = 0; mask < 64; ++mask) {
      SCOPED_TRACE(testing::Message() << name_of(activation) << ", frozen " << mask);
      const bool labels = mask % 3 != 0;
      const bool use_bias = mask % 5 != 4;
      MLP model({4, 13, 9, 3}, activation, labels, use_bias);
      MLP twin({4, 13, 9, 3}, activation, labels, use_bias);
      AdamW optimizer(0.01f, 0.9f, 0.999f, 1e-3f, 0.1f);
      AdamW twins_optimizer(0.01f, 0.9f, 0.999f, 1e-3f, 0.1f);
      freeze_by_mask(model, mask);
      freeze_by_mask(twin, mask);
      Trainer trainer(&model, &optimizer, labels ? LossType::CROSS_ENTROPY : LossType::MSE);
      for (int r = 0; r < 6; ++r) {
        const auto in = row_of(problem.inputs, r);
        const float loss = !labels ? trainer.step(in, row_of(problem.values, r))
                           : r % 2 ? trainer.step(in, problem.labels[r])
                                   : trainer.step(Dataset(in.data(), &problem.labels[r], 1, 4, 3));
        EXPECT_NEAR(loss, step_by_hand(twin, twins_optimizer, problem, r, labels), 1e-4);
      }
      EXPECT_TRUE(all_near(model.parameters(), twin.parameters(), 1e-5));
    }
  }
}

TEST(Sample, ASubclassKeepsItsOwnForward) {
  struct Shifted : MLP {
    Shifted() : MLP({1, 1}, ActType::RELU, false) {}
    void forward(const ConstMatrix& in, const Matrix& out, Context& context) const override {
      MLP::forward(in, out, context);
      out.at(0, 0) += 10;
    }
  } model;
  SGD optimizer;
  const float zero[] = {0};
  EXPECT_FLOAT_EQ(Trainer(&model, &optimizer, LossType::MSE).step(zero, zero), 100);
}

TEST(Sample, ABadOneIsNamedAndChangesNothing) {
  MLP model({2, 5, 3}, ActType::TANH);
  Adam optimizer;
  Trainer trainer(&model, &optimizer, LossType::CROSS_ENTROPY);
  const std::vector<float> before = copy_of(model.parameters());
  EXPECT_FAILS(trainer.step(std::vector{1.0f, INFINITY}, 0), "feature 1", "infinite");
  EXPECT_FAILS(trainer.step(std::vector{NAN, 1.0f}, 0), "feature 0");
  EXPECT_FAILS(trainer.step(std::vector{1.0f, 1.0f}, 3), "label 3");
  EXPECT_FAILS(trainer.step(std::vector{1.0f, 1.0f}, -1), "label -1");
  EXPECT_FAILS(trainer.step(std::vector{1.0f, 1.0f, 1.0f}, 0), "takes 2", "3");
  EXPECT_FAILS(trainer.step(std::vector{1.0f, 1.0f}, std::vector{0.0f, NAN, 0.0f}), "target 1");
  EXPECT_TRUE(same_bytes(model.parameters(), before));
  EXPECT_EQ(optimizer.steps(), 0);
}

TEST(Frozen, LayersAtEitherEndHaveNoMomentsUntilTheyAreThawed) {
  const Problem problem(8);
  for (const bool lent : {false, true}) {
    MLP model({4, 16, 8, 3});
    MLP twin({4, 16, 8, 3});
    Adam optimizer(0.01f);
    Adam twins_optimizer(0.01f);
    std::vector<float> memory(optimizer.floats_needed(model));
    if (lent) optimizer.use_memory(memory);
    twins_optimizer.moments(twin);  // The twin has all its moments from the start.
    const std::pair<unsigned, size_t> stages[] = {
        {0b110011, 136}, {0b110000, 216}, {0b001111, 243}, {0, 243}};
    for (const auto& [mask, served] : stages) {
      freeze_by_mask(model, mask);
      freeze_by_mask(twin, mask);
      for (const int batch : {1, 4}) {
        Trainer(&model, &optimizer, LossType::CROSS_ENTROPY)
            .fit(problem.classes(), quietly(1, batch));
        Trainer(&twin, &twins_optimizer, LossType::CROSS_ENTROPY)
            .fit(problem.classes(), quietly(1, batch));
      }
      EXPECT_EQ(optimizer.moments(model).size(), 2 * served);
      EXPECT_TRUE(same_bytes(model.parameters(), twin.parameters()));
    }
  }
}

TEST(LentMemory, ItsSizeIsKnownAtCompileTime) {
  static_assert(mlp_parameters({4, 16, 8, 3}) == 243);
  static_assert(!MOONLET_PORTABLE || sizeof(float) * mlp_training_floats({4, 16, 8, 3}) <= 3072);
  const Problem problem(20);
  for (const auto& sizes :
       std::initializer_list<std::initializer_list<int>>{{4, 3}, {4, 7, 128, 3}}) {
    for (const MlpTraining how : {MlpTraining{},
                                  {16},
                                  {1, ActType::SILU},
                                  {5, ActType::TANH, 0},
                                  {.frozen_layers = static_cast<int>(sizes.size()) - 2}}) {
      MLP model(sizes, how.activation);
      for (int i = 0; i < how.frozen_layers; ++i) model.child(2 * i).freeze();
      Adam adam;
      SGD sgd;
      Trainer trainer(&model, how.moments == 2 ? static_cast<Optimizer*>(&adam) : &sgd,
                      LossType::CROSS_ENTROPY);
      std::vector<float> memory(mlp_training_floats(sizes, how));
      EXPECT_EQ(memory.size(), trainer.total_floats_needed(how.batch_size));
      trainer.use_memory_for_all(memory);
      trainer.fit(problem.classes(), quietly(1, how.batch_size));
      trainer.step(row_of(problem.inputs, 0), 1);
      EXPECT_EQ(model.parameters().data(), memory.data());
    }
  }
}

TEST(LentMemory, TooLittleIsRefused) {
  MLP model({4, 16, 8, 3});
  Adam optimizer;
  Trainer trainer(&model, &optimizer, LossType::CROSS_ENTROPY);
  std::vector<float> memory(mlp_training_floats({4, 16, 8, 3}, {.frozen_layers = 1}));
  EXPECT_FAILS(trainer.use_memory_for_all(std::span(memory).first(500)), "729", "500");
  model.child(0).freeze();
  trainer.use_memory_for_all(memory);
  model.freeze(false);
  EXPECT_FAILS(trainer.step(std::vector(4, 1.0f), 0), "486", "326");
}

}  // namespace
}  // namespace moonlet::test
