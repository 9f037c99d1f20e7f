#include <gmock/gmock.h>

#include <algorithm>
#include <vector>

#include "moonlet/nn/dropout.hpp"
#include "moonlet/nn/norm.hpp"
#include "tests/train/problem.hpp"

#if !MOONLET_PORTABLE
namespace moonlet::test {
namespace {

using Bytes = std::vector<std::byte>;

struct Writer : StateArchive {
  void bytes(std::span<std::byte> piece) override {
    saved.insert(saved.end(), piece.begin(), piece.end());
  }
  Bytes saved;
};

struct Reader : StateArchive {
  void bytes(std::span<std::byte> piece) override {
    std::copy_n(rest.begin(), piece.size(), piece.begin());
    rest = rest.subspan(piece.size());
  }
  std::span<const std::byte> rest;
};

/// The states of a run at its pauses. The last holds the final weights and the history.
std::vector<Bytes> pauses_of_run(const Bytes* start, int threads, int& steps) {
  const Problem problem(1500);
  const Problem validation(50, 4, 2);
  Sequential network;
  network.add(new Dense(4, 80)).add(new BatchNorm(80)).add(new ActivationLayer(ActType::RELU));
  network.add(new Dropout(0.2f)).add(new Dense(80, 80)).add(new Dense(80, 3));
  network.initialize(1);
  AdamW optimizer(0.02f);
  Trainer::Config config = quietly(12, 16);
  config.threads = threads;
  config.schedule = {.shape = Schedule::COSINE};
  config.average_steps = 20;
  config.patience = 6;
  steps = 0;
  config.before_step = [&](const Batch&, kernels::UpdateRule&) { return ++steps, 1.0f; };
  std::vector<Bytes> pauses;
  config.on_pause = [&](const RunPause& pause) {
    if (start && pause.moment == RunPause::START) {
      Reader reader;
      reader.rest = *start;
      pause.list_state(reader);
      EXPECT_TRUE(reader.rest.empty());
    }
    Writer writer;
    pause.list_state(writer);
    pauses.push_back(std::move(writer.saved));
  };
  const Dataset held_out = validation.classes();
  Trainer(&network, &optimizer, LossType::CROSS_ENTROPY).fit(problem.classes(), config, &held_out);
  return pauses;
}

TEST(Pause, ARunGoesOnFromAnyPauseThroughTheSameStates) {
  int earlier_steps = 0;
  const std::vector<Bytes> whole = pauses_of_run(nullptr, 1, earlier_steps);
  ASSERT_GE(whole.size(), 4U);
  for (auto from = whole.begin() + 1; from != whole.end(); ++from) {
    int steps = 0;
    EXPECT_TRUE(pauses_of_run(&*from, 2, steps) == std::vector(from, whole.end()));
    EXPECT_LT(steps, earlier_steps);
    earlier_steps = steps;
  }
  EXPECT_EQ(earlier_steps, 0);
}

}  // namespace
}  // namespace moonlet::test
#endif
