#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <vector>

#include "moonlet/nn/layer.hpp"
#include "tests/support/numbers.hpp"

namespace moonlet::test {

/// Compares `gradient` with finite differences of `function`, which reads `values`. `noise` is
/// about the rounding error in one result of `function`.
inline testing::AssertionResult matches_differences(std::span<float> values,
                                                    std::span<const float> gradient,
                                                    const std::function<double()>& function,
                                                    double noise) {
  const double centre = function();
  for (size_t i = 0; i < values.size(); ++i) {
    const float original = values[i];
    const auto slope = [&](float step) {
      values[i] = original + step;
      const double result = (function() - centre) / (values[i] - original);
      values[i] = original;
      return result;
    };
    const auto near = [&](double estimate, float step) {
      return std::abs(estimate - gradient[i]) <= 2e-3 * std::abs(estimate) + noise / step;
    };
    const auto agrees = [&](float step) { return near((slope(step) + slope(-step)) / 2, step); };
    // A long step may cross a kink. One side of the shortest step does not.
    constexpr float kShortest = 0x1p-10f;
    if (agrees(0x1p-6f) || agrees(0x1p-8f) || agrees(kShortest)) continue;
    if (near(slope(kShortest), kShortest) || near(slope(-kShortest), kShortest)) continue;
    return testing::AssertionFailure()
           << "gradient " << i << " is " << gradient[i] << ", but differences give "
           << (slope(kShortest) + slope(-kShortest)) / 2;
  }
  return testing::AssertionSuccess();
}

/// Checks `backward` against finite differences of a training `forward`, for the input and every
/// trainable parameter. The layer gets just the workspace that it asks for, full of NaN, and the
/// same random numbers each time. Clear `check_input` if the input holds codes.
inline testing::AssertionResult gradients_match(Layer& layer, Tensor input,
                                                bool check_input = true) {
  constexpr float kUnset = std::numeric_limits<float>::quiet_NaN();
  const std::span<float> parameters = layer.parameters();
  const Pass pass{.rows = input.rows(), .training = true};
  const Buffer workspace(layer.workspace_floats(pass, input.cols()));
  Tensor out(input.rows(), layer.out_width(input.cols()), kUnset);
  const auto forward = [&] {
    std::ranges::fill(workspace.span(), kUnset);
    Context context(pass, workspace.span());
    context.set_random(Random(1), 0);
    const Context::Scope scope(context);
    layer.forward(input.view(), out.view(), context);
    return context;
  };

  const std::vector<float> grad_out = random_values(out.size(), 77);
  const auto weighted_output = [&] {
    forward();
    double sum = 0;
    for (size_t i = 0; i < out.size(); ++i) sum += double{grad_out[i]} * out.data()[i];
    return sum;
  };

  // Gradients start at 1, to show that `backward` adds to them.
  std::vector<float> gradients(parameters.size(), 1.0f);
  Tensor grad_in(input.rows(), input.cols(), kUnset);
  const GradientRoute route{.arena = {.weights = parameters.data()}, .gradients = gradients.data()};
  Context context = forward();
  double squares = 1;
  for (const float value : out.span()) squares += value * value;
  const double noise = 8 * kRounding * std::sqrt(squares);
  context.begin_backward(&route);
  layer.backward(input.view(), out.view(), {grad_out.data(), out.rows(), out.cols()},
                 grad_in.view(), context);
  for (float& gradient : gradients) gradient -= 1;

  testing::AssertionResult result = testing::AssertionSuccess();
  if (check_input) {
    result = matches_differences(input.span(), grad_in.span(), weighted_output, noise);
    if (!result) return result << ", in the input";
  }
  layer.for_each_parameter([&](const Parameter& parameter) {
    if (!result || !parameter.trainable()) return;
    const size_t offset = parameter.data() - parameters.data();
    result = matches_differences(parameters.subspan(offset, parameter.size()),
                                 std::span(gradients).subspan(offset), weighted_output, noise);
    if (!result) result << ", in \"" << parameter.name() << "\" at " << offset;
  });
  return result;
}

inline Tensor random_tensor(int rows, int cols, uint64_t seed, float limit = 1) {
  const std::vector<float> values = random_values(static_cast<size_t>(rows) * cols, seed, limit);
  return Tensor(ConstMatrix(values.data(), rows, cols));
}

/// The same check on random rows. It first nudges every trainable parameter, since first values of
/// exactly 0 or 1 hide mistakes.
inline testing::AssertionResult gradients_match(Layer& layer, int rows, int cols) {
  layer.prepare();
  uint64_t seed = 100;
  layer.for_each_parameter([&](const Parameter& parameter) {
    if (!parameter.trainable()) return;
    const std::vector<float> nudges = random_values(parameter.size(), ++seed, 0.3f);
    for (size_t i = 0; i < nudges.size(); ++i) parameter.data()[i] += nudges[i];
  });
  return gradients_match(layer, random_tensor(rows, cols, 5, 1.5f));
}

}  // namespace moonlet::test
