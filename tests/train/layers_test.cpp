#include <gtest/gtest.h>

#include <cmath>
#include <memory>

#include "moonlet/moonlet.hpp"
#include "tests/support/numbers.hpp"

namespace moonlet::test {
namespace {

TEST(Layers, LearnTogetherAndGiveTheSameBytesOnAnyThreads) {
  constexpr int kRows = 512;
  std::vector<float> inputs = random_values(size_t{2} * kRows, 1, 2);
  std::vector<int> labels(kRows);
  for (size_t r = 0; r < kRows; ++r) {
    inputs[2 * r + 1] = static_cast<float>(r % 5);
    labels[r] = (std::sin(3 * inputs[2 * r]) > 0) != (r % 5 % 2 == 0);
  }
  const Dataset data(inputs.data(), labels.data(), kRows, 2, 2);
  const auto learn = [&](int threads) {
    auto numbers = std::make_unique<Sequential>();
    numbers->add(new Gather(2, {0})).add(new NumberEmbedding(1, 8, 3));
    auto categories = std::make_unique<Sequential>();
    categories->add(new Gather(2, {1})).add(new CategoryEmbedding({5}, 4));
    auto both = std::make_unique<Parallel>();
    both->add(std::move(numbers)).add(std::move(categories));
    Sequential network;
    network.add(std::move(both)).add(new Dense(12, 32)).add(new BatchNorm(32));
    network.add(new ActivationLayer(ActType::SILU)).add(new Dropout(0.1f));
    network.add(new LayerNorm(32)).add(new Dense(32, 2));
    Adam adam(0.02f);
    Trainer::Config config;
    config.epochs = 20;
    config.batch_size = 128;
    config.threads = threads;
    config.verbose = false;
    Trainer(&network, &adam, LossType::CROSS_ENTROPY).fit(data, config);
    EXPECT_GT(network.accuracy(data), 0.9f);
    return copy_of(network.parameters());
  };
  EXPECT_TRUE(same_bytes(learn(1), learn(2)));
}

}  // namespace
}  // namespace moonlet::test
