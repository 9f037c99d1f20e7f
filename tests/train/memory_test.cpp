#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>

#include "tests/support/failure.hpp"
#include "tests/support/networks.hpp"
#include "tests/support/sanitizers.hpp"
#include "tests/train/problem.hpp"

// Counting replaces glibc's malloc, as the sanitizers do themselves.
#if defined(__GLIBC__) && !defined(MOONLET_SANITIZED)

namespace {
std::atomic<size_t> allocated_bytes{0};
}

// NOLINTBEGIN(bugprone-reserved-identifier, readability-*): these are glibc's names.
extern "C" {
void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_memalign(size_t, size_t);

void* malloc(size_t size) noexcept {
  allocated_bytes += size;
  return __libc_malloc(size);
}
void* calloc(size_t count, size_t size) noexcept {
  allocated_bytes += count * size;
  return __libc_calloc(count, size);
}
void* aligned_alloc(size_t alignment, size_t size) noexcept {
  allocated_bytes += size;
  return __libc_memalign(alignment, size);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-*)

namespace moonlet::test {
namespace {

template <class Action>
size_t bytes_allocated_by(const Action& action) {
  const size_t before = allocated_bytes;
  action();
  return allocated_bytes - before;
}

TEST(Memory, CountingAWideNetworksParametersTakesNone) {
  EXPECT_GE(bytes_allocated_by([] { MLP({100, 100}).prepare(); }), 40'400);
  EXPECT_LT(bytes_allocated_by([] { MLP({4096, 16384, 4096}).parameter_count(); }), 10'000);
}

TEST(Memory, WarmEpochsAndPredictionsAllocateNothing) {
  const std::unique_ptr<Layer> models[] = {
      std::make_unique<MLP>(std::vector{4, 16, 8, 3}),
      std::make_unique<MLP>(std::vector{4, 300, 200, 3}), nested_network(),
      network({new Gain(4), new Twice(new Dense(4, 4)), new Dense(4, 3)})};
  for (const auto& model : models) {
    for (const int batch : {1, 24, 500}) {
      SCOPED_TRACE(testing::Message() << "model " << &model - models << ", batch " << batch);
      const Problem problem(2 * batch + 1);
      const Dataset data = problem.classes();
      Adam optimizer;
      Trainer trainer(model.get(), &optimizer, LossType::CROSS_ENTROPY);
      Trainer::Config config = quietly(4, batch);
      config.record_history = false;
      config.threads = 1;  // Which task first warms which worker is a matter of chance.
      size_t totals[5] = {};
      config.on_epoch = [&](const EpochStats& stats) {
        totals[stats.epoch] = allocated_bytes;
        return true;
      };
      trainer.fit(data, config);
      EXPECT_EQ(totals[4], totals[1]);

      std::vector<float> out(data.rows() * 3);
      const auto predict = [&] { model->predict(problem.inputs.span(), out, 1); };
      predict();
      EXPECT_EQ(bytes_allocated_by(predict), 0);
    }
  }
}

TEST(Memory, WarmStepsOnOneRowAllocateNothing) {
  const Problem problem(1);
  const Dataset data = problem.classes();
  MLP model({4, 16, 8, 3});
  Adam optimizer;
  Trainer trainer(&model, &optimizer, LossType::CROSS_ENTROPY);
  trainer.step(data);
  EXPECT_EQ(bytes_allocated_by([&] { trainer.step(data); }), 0);
}

TEST(Memory, TrainsInLentMemory) {
  const Problem problem(300);
  const Dataset data = problem.classes();
  MLP model({4, 16, 8, 3});
  Adam optimizer(0.005f);
  Trainer trainer(&model, &optimizer, LossType::CROSS_ENTROPY);
  std::vector<float> weights(model.arena_floats());
  std::vector<float> moments(optimizer.floats_needed(model));
  std::vector<float> workspace(trainer.floats_needed(1));
  model.use_memory(weights);
  optimizer.use_memory(moments);
  trainer.use_memory(workspace);
  Trainer::Config config = quietly(20, 1);
  config.record_history = false;
  [[maybe_unused]] const size_t heap = bytes_allocated_by([&] { trainer.fit(data, config); });
  EXPECT_GT(model.accuracy(data), 0.93);
  EXPECT_EQ(model.parameters().data(), weights.data());
  EXPECT_EQ(optimizer.moments(model).data(), moments.data());
#if MOONLET_PORTABLE
  EXPECT_LE(sizeof(float) * (weights.size() + moments.size() + workspace.size()), 3072);
  EXPECT_EQ(heap, 0);
#endif
  config.batch_size = 64;
  EXPECT_FAILS(trainer.fit(data, config), "floats");
}

}  // namespace
}  // namespace moonlet::test
#endif
