#include "moonlet/kernels/narrow.hpp"

#if !MOONLET_PORTABLE
#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "tests/support/numbers.hpp"
#include "tests/support/targets.hpp"

namespace moonlet::test {
namespace {

using kernels::NarrowWeights;
constexpr WeightType kTypes[] = {WeightType::BFLOAT16, WeightType::INT8};

template <class Check>
void on_every_path(const Check& check) {
  for (const bool dots : {false, true}) {
    SCOPED_TRACE(dots ? "with dot products" : "plain");
    kernels::allow_dot_instructions(dots);
    on_every_target(check);
  }
}

double to_eight_bits(double value) {
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return std::ldexp(std::nearbyint(std::ldexp(fraction, 8)), exponent - 8);
}

/// The largest magnitude in the group of 128 to which value `index` belongs.
template <class At>
double group_largest(int index, int count, const At& at) {
  double largest = 0;
  const int first = index / 128 * 128;
  for (int i = first; i < std::min(count, first + 128); ++i) {
    largest = std::max<double>(largest, std::abs(at(i)));
  }
  return largest;
}

struct NarrowCase {
  NarrowCase(WeightType type, int row_count, int inputs, int outputs)
      : rows(row_count),
        values(random_values(static_cast<size_t>(inputs) * outputs, 1)),
        bias(random_values(outputs, 2)),
        in(random_values(static_cast<size_t>(rows) * inputs, 3)),
        weights(type, inputs, outputs) {
    // Scales that differ between rows, groups and outputs show any that is misplaced.
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = std::ldexp(values[i], static_cast<int>((i / outputs / 128 + i % outputs) % 3));
    }
    for (size_t i = 0; i < in.size(); ++i) {
      in[i] = std::ldexp(in[i], static_cast<int>((i / inputs + i % inputs / 128) % 4));
    }
    weights.store(0, 0, {values.data(), inputs, outputs});
  }

  /// Both buffers have their exact size, for the sanitizers.
  std::vector<float> run(int threads, ActType activation = ActType::LINEAR) const {
    std::vector<float> out(static_cast<size_t>(rows) * weights.outputs(), NAN);
    std::vector<float> scratch(static_cast<size_t>(rows) * narrow_scratch_cols(weights), NAN);
    narrow_forward(weights, bias.data(), activation, {in.data(), rows, weights.inputs()},
                   {out.data(), rows, weights.outputs()}, scratch.data(), threads);
    return out;
  }

  double rounded_input(int row, int input) const {
    const auto at = [&](int i) { return in[row * weights.inputs() + i]; };
    if (weights.type() == WeightType::BFLOAT16) return to_eight_bits(at(input));
    const float step = static_cast<float>(group_largest(input, weights.inputs(), at)) / 127;
    return static_cast<double>(std::nearbyint(at(input) * (1 / step))) * step;
  }

  int rows;
  std::vector<float> values;
  std::vector<float> bias;
  std::vector<float> in;
  NarrowWeights weights;
};

TEST(Narrow, WeightsAreRoundedToTheNearestStep) {
  const NarrowCase halves(WeightType::BFLOAT16, 1, 301, 83);
  const NarrowCase bytes(WeightType::INT8, 1, 301, 83);
  for (int c = 0; c < 83; ++c) {
    const auto at = [&](int i) { return bytes.values[i * 83 + c]; };
    for (int i = 0; i < 301; ++i) {
      ASSERT_EQ(halves.weights.at(i, c), to_eight_bits(at(i)));
      ASSERT_NEAR(bytes.weights.at(i, c), at(i), 0.503 * group_largest(i, 301, at) / 127);
    }
  }
}

TEST(Narrow, ProductsMatchADoubleReferenceOnEveryPath) {
  constexpr int kShapes[][3] = {{1, 1, 1},     {2, 3, 17},   {3, 128, 64},  {5, 129, 65},
                                {6, 130, 16},  {7, 255, 48}, {8, 390, 100}, {13, 5, 130},
                                {75, 131, 33}, {9, 700, 520}};
  for (const WeightType type : kTypes) {
    for (const auto& [rows, inputs, outputs] : kShapes) {
      SCOPED_TRACE(testing::Message() << name_of(type) << " " << rows << "x" << inputs);
      const NarrowCase problem(type, rows, inputs, outputs);
      std::vector<double> expected(static_cast<size_t>(rows) * outputs);
      std::vector<double> norms(expected.size(), 1);
      for (int r = 0; r < rows; ++r) {
        std::ranges::copy(problem.bias, &expected[r * outputs]);
        for (int i = 0; i < inputs; ++i) {
          const double x = problem.rounded_input(r, i);
          for (int c = 0; c < outputs; ++c) {
            expected[r * outputs + c] += x * problem.weights.at(i, c);
            norms[r * outputs + c] += std::abs(x * problem.weights.at(i, c));
          }
        }
      }
      on_every_path([&] {
        const std::vector<float> out = problem.run(1);
        const std::vector<float> rectified = problem.run(3, ActType::RELU);
        for (size_t i = 0; i < out.size(); ++i) {
          ASSERT_NEAR(out[i], expected[i], 16 * kRounding * norms[i]) << i;
          ASSERT_EQ(rectified[i], std::max(out[i], 0.0f)) << i;
        }
      });
    }
  }
}

TEST(Narrow, TheLargestValuesDoNotSaturate) {
  NarrowCase problem(WeightType::INT8, 1, 256, 16);
  std::ranges::fill(problem.values, 127.0f);
  std::ranges::fill(problem.bias, 0.0f);
  problem.weights = NarrowWeights(WeightType::INT8, 256, 16);
  problem.weights.store(0, 0, {problem.values.data(), 256, 16});
  for (const float x : {127.0f, -127.0f}) {
    std::ranges::fill(problem.in, x);
    on_every_path([&] { EXPECT_EQ(problem.run(1)[5], 256 * 127 * x); });
  }
}

TEST(Narrow, ZerosGiveTheBiasAndABadValueSpoilsOnlyItsRow) {
  for (const WeightType type : kTypes) {
    NarrowCase problem(type, 4, 140, 1);
    std::fill_n(problem.in.begin(), 140, 0.0f);
    problem.in[140 + 7] = NAN;
    problem.in[280 + 135] = -INFINITY;
    on_every_path([&] {
      const std::vector<float> out = problem.run(1);
      EXPECT_EQ(out[0], problem.bias[0]);
      EXPECT_TRUE(std::isnan(out[1]));
      EXPECT_FALSE(std::isfinite(out[2]));
      EXPECT_TRUE(std::isfinite(out[3]));
    });
  }
}

}  // namespace
}  // namespace moonlet::test
#endif
