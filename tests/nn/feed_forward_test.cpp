#include "moonlet/nn/feed_forward.hpp"

#include "moonlet/nn/mlp.hpp"
#include "tests/support/failure.hpp"
#include "tests/support/gradient_check.hpp"
#include "tests/support/numbers.hpp"

namespace moonlet::test {
namespace {

using Norm = FeedForward::Norm;

constexpr FeedForward::Config kBlocks[] = {
    {},
    {.activation = ActType::GELU_TANH, .norm = Norm::LAYER, .residual = true},
    {.norm = Norm::LAYER, .norm_after = true, .residual = true},
    {.activation = ActType::SILU,
     .gated = true,
     .use_bias = false,
     .norm = Norm::RMS,
     .residual = true},
    {.gated = true},
};

TEST(FeedForward, GradientsMatchFiniteDifferences) {
  for (const FeedForward::Config& config : kBlocks) {
    FeedForward block(6, 11, config);
    EXPECT_TRUE(gradients_match(block, 3, 6));
  }
}

TEST(FeedForward, CountsItsParameters) {
  EXPECT_EQ(FeedForward(4096, 16384).parameter_count(), 134'238'208U);
  EXPECT_EQ(FeedForward(4096, 11008, kBlocks[3]).parameter_count(), 3U * 4096 * 11008 + 4096);
}

#if !MOONLET_PORTABLE
std::vector<float> outputs_of(const Layer& network, int rows) {
  const int width = network.in_width();
  std::vector<float> out(static_cast<size_t>(rows) * network.out_width(width));
  network.predict(random_values(static_cast<size_t>(rows) * width, 1), out);
  return out;
}

double relative_error(const std::vector<float>& actual, const std::vector<float>& expected) {
  double errors = 0;
  double squares = 0;
  for (size_t i = 0; i < actual.size(); ++i) {
    errors += std::pow(actual[i] - expected[i], 2);
    squares += std::pow(expected[i], 2);
  }
  return std::sqrt(errors / squares);
}

TEST(FeedForward, ItsDescriptionBuildsTheSameNetwork) {
  for (const FeedForward::Config& config : kBlocks) {
    const FeedForward block(6, 11, config);
    EXPECT_TRUE(same_bytes(outputs_of(*build_layer(block.describe()), 3), outputs_of(block, 3)));
  }
}

TEST(NarrowWeights, ReplaceTheFloatsAndGiveNearlyTheSameAnswers) {
  for (const auto& [type, bytes] : {std::pair{WeightType::BFLOAT16, 2}, {WeightType::INT8, 1}}) {
    MLP mlp({256, 384, 16}, ActType::TANH);
    FeedForward gated(256, 320, kBlocks[3]);
    for (Layer* network : std::initializer_list<Layer*>{&mlp, &gated}) {
      const size_t count = network->parameter_count();
      const std::vector<float> before = outputs_of(*network, 100);
      network->convert_weights(type);
      const std::vector<float> after = outputs_of(*network, 100);
      const double allowed = type == WeightType::INT8 ? 0.02 : 0.005;
      EXPECT_LT(relative_error(after, before), allowed);
      EXPECT_FALSE(same_bytes(after, before));
      const std::vector<float> first_row = outputs_of(*network, 1);
      EXPECT_TRUE(same_bytes(first_row, std::span(after).first(first_row.size())));
      EXPECT_EQ(network->parameter_count(), count);
      EXPECT_LE(network->parameter_bytes(), count * bytes * 11 / 10);
      EXPECT_LE(network->parameters().size(), 400U);

      network->convert_weights(WeightType::FLOAT32);
      EXPECT_EQ(network->parameters().size(), count);
      EXPECT_LT(relative_error(outputs_of(*build_layer(network->describe()), 100), before),
                allowed);
    }
  }
}

TEST(NarrowWeights, LoadFromEitherOrderOfStorage) {
  constexpr int kInputs = 1100;
  constexpr int kOutputs = 130;
  const std::vector<float> values = random_values(size_t{kInputs} * kOutputs, 2);
  const auto upright = [&](size_t first, std::span<float> to) {
    std::copy_n(&values[first], to.size(), to.begin());
  };
  const auto turned = [&](size_t first, std::span<float> to) {
    for (float& value : to) value = values[first % kInputs * kOutputs + first / kInputs], ++first;
  };
  for (const WeightType type : {WeightType::FLOAT32, WeightType::BFLOAT16, WeightType::INT8}) {
    Dense converted(kInputs, kOutputs);
    std::ranges::copy(values, converted.weights().data());
    converted.convert_weights(type);
    for (const WeightSource& source : {WeightSource{upright}, WeightSource{turned, true}}) {
      Dense loaded(kInputs, kOutputs);
      loaded.load_weights(source, type);
      EXPECT_TRUE(same_bytes(outputs_of(loaded, 2), outputs_of(converted, 2)));
    }
  }
}

TEST(NarrowWeights, RefuseWhatNeedsFloats) {
  FeedForward block(4, 8);
  block.convert_weights(WeightType::INT8);
  EXPECT_FAILS(block.forward(Tensor(2, 4)), "int8", "trained", "float32");
  EXPECT_FAILS(block.describe(), "int8", "saved or exported");
  EXPECT_FAILS(block.up().weights(), "int8");
  EXPECT_FAILS(block.initialize(1), "float32");
}
#endif

}  // namespace
}  // namespace moonlet::test
