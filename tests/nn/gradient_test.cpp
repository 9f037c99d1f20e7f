#include <gtest/gtest.h>

#include "tests/support/gradient_check.hpp"
#include "tests/support/networks.hpp"
#include "tests/support/targets.hpp"

namespace moonlet::test {
namespace {

/// One row takes other paths than a batch does.
void expect_gradients(Layer* owned, int cols) {
  const std::unique_ptr<Layer> layer(owned);
  for (const int rows : {1, 5}) EXPECT_TRUE(gradients_match(*layer, rows, cols)) << rows << " rows";
}

TEST(Gradient, CheckerNoticesAnErrorOfOnePercent) {
  struct Wrong : Gain {
    using Gain::Gain;
    void forward(const ConstMatrix& in, const Matrix& out, Context& context) const override {
      Gain::forward(in, out, context);
      kernels::scale(out, 1.01f, out);
    }
  } layer(3);
  EXPECT_FALSE(gradients_match(layer, 4, 3));
  EXPECT_FALSE(gradients_match(layer, random_tensor(4, 3, 1), /*check_input=*/false));
}

TEST(Gradient, Dense) {
  on_every_target([] {
    expect_gradients(new Dense(5, 3), 5);
    expect_gradients(new Dense(4, 4, false), 4);
    expect_gradients(new Dense(1, 19), 1);
  });
}

TEST(Gradient, EachActivationAloneFusedLastAndDoubled) {
  for (size_t index = 0; index < std::size(kActivationNames); ++index) {
    const auto type = static_cast<ActType>(index);
    SCOPED_TRACE(name_of(type));
    expect_gradients(act(type), 5);
    expect_gradients(chain({new Dense(3, 5), act(type), new Dense(5, 2)}), 3);
    expect_gradients(chain({new Dense(3, 4), act(type)}), 3);
    expect_gradients(chain({act(type), new Dense(3, 4), act(ActType::TANH), act(type)}), 3);
    expect_gradients(chain({new Dense(3, 4), act(type), new Gain(4)}), 3);
    expect_gradients(new Residual(chain({new Dense(3, 3), act(type)})), 3);
    expect_gradients(chain<Skip>({new Dense(3, 3), act(type)}), 3);
  }
}

TEST(Gradient, EachMerge) {
  for (const Merge merge : {Merge::CONCAT, Merge::SUM, Merge::MEAN, Merge::PRODUCT}) {
    SCOPED_TRACE(kMergeNames[static_cast<int>(merge)]);
    expect_gradients(branches(merge, {new Dense(3, 2)}), 3);
    expect_gradients(branches(merge, {act(ActType::SOFTMAX), act(ActType::RELU)}), 3);
    expect_gradients(branches(merge, {new MLP({3, 4, 3}, ActType::RELU, true), new Dense(3, 3),
                                      chain({new Dense(3, 3), act(ActType::RELU)})}),
                     3);
  }
}

TEST(Gradient, Containers) {
  expect_gradients(new Sequential, 3);
  expect_gradients(new MLP({4, 16, 8, 3}), 4);
  expect_gradients(new MLP({2, 9, 3, 17, 2}, ActType::TANH, false, false), 2);
  expect_gradients(new Residual(new Dense(3, 3)), 3);
  expect_gradients(new Residual(act(ActType::SOFTMAX)), 3);
  expect_gradients(new Perceptron(3, Perceptron::SIGMOID), 3);
  expect_gradients(nested_network().release(), 4);
}

TEST(Gradient, UsersLayers) {
  expect_gradients(chain({new Gain(3), new Dense(3, 4), new Gain(4)}), 3);
  expect_gradients(new Twice(new Dense(3, 3)), 3);
  expect_gradients(chain({new Dense(2, 3), act(ActType::RELU), new Twice(new Dense(3, 3))}), 2);
  expect_gradients(chain<Skip>({new Dense(3, 5), act(ActType::RELU), new Dense(5, 3)}), 3);
}

TEST(Gradient, PassesThroughFrozenLayers) {
  const auto model = network(
      {new Dense(3, 4), act(ActType::TANH), new Dense(4, 4), act(ActType::RELU), new Dense(4, 2)});
  for (const int frozen : {2, 0, 4}) {
    model->child(frozen).freeze();
    EXPECT_TRUE(gradients_match(*model, 3, 3)) << frozen;
  }
}

}  // namespace
}  // namespace moonlet::test
