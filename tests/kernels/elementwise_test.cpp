#include <gtest/gtest.h>

#include <cfloat>

#include "moonlet/kernels/arithmetic.hpp"
#include "moonlet/kernels/loss.hpp"
#include "tests/kernels/reference.hpp"
#include "tests/support/failure.hpp"
#include "tests/support/targets.hpp"

namespace moonlet::test {
namespace {

/// Calls `check(rows, cols, layout)` on each target, for sizes around every vector width.
void sweep(const std::function<void(int, int, Layout)>& check) {
  constexpr std::pair<int, int> kShapes[] = {{1, 1},   {37, 1}, {19, 2},  {1, 3},  {35, 3}, {5, 4},
                                             {3, 7},   {2, 8},  {18, 10}, {2, 15}, {3, 16}, {4, 17},
                                             {17, 26}, {2, 33}, {3, 65},  {1, 259}};
  on_every_target([&] {
    for (const auto& [rows, cols] : kShapes) {
      for (const Layout layout : kLayouts) {
        if (testing::Test::HasFailure()) return;
        SCOPED_TRACE(testing::Message() << rows << " x " << cols << ", layout " << int(layout));
        check(rows, cols, layout);
      }
    }
  });
}

Expected rounded(double value) { return {value, kRounding * std::abs(value)}; }

TEST(Activate, MatchesDoublePrecisionWithItsSlopes) {
  sweep([](int rows, int cols, Layout layout) {
    const Input in(rows, cols, layout, 1, 7);
    for (const ActType type : kElementwise) {
      SCOPED_TRACE(name_of(type));
      const auto value = [&](int r, int c) { return activated(type, {in.at(r, c)}); };
      const Output out(rows, cols, layout);
      kernels::activate(type, in.view(), out.view());
      EXPECT_TRUE(out.matches(value));

      const Output in_place(in.view(), layout);
      const Output slopes(rows, cols);
      kernels::activate(type, in_place.view(), in_place.view(), slopes.view());
      EXPECT_TRUE(in_place.matches(value));
      EXPECT_TRUE(
          slopes.matches([&](int r, int c) { return activated_slope(type, {in.at(r, c)}); }));
    }
  });
}

TEST(Activate, IsRightFarFromZero) {
  const std::vector<float> values = {-1e30f, -1e15f, -1e6f, -400, -105, -88,  -20,   -1e-20f,
                                     1e-20f, 20,     80,    105,  400,  1e6f, 1e15f, 1e30f};
  on_every_target([&] {
    for (const ActType type : kElementwise) {
      SCOPED_TRACE(name_of(type));
      if (type == ActType::COS) continue;  // A float this large says nothing of the phase.
      const int count = type == ActType::EXP ? 11 : 16;
      const Output out(1, count);
      const Output slopes(1, count);
      kernels::activate(type, {values.data(), 1, count}, out.view(), slopes.view());
      EXPECT_TRUE(out.matches([&](int, int c) { return activated(type, {values[c]}); }));
      EXPECT_TRUE(slopes.matches([&](int, int c) {
        Expected expected = activated_slope(type, {values[c]});
        // The kernels' exponential stops at the smallest float, which 1e30 magnifies.
        if (std::abs(values[c]) == 1e30f) expected.tolerance = 1e-4;
        return expected;
      }));
    }
  });
}

TEST(Softmax, MatchesDoublePrecisionEvenForLogitsOf400) {
  sweep([](int rows, int cols, Layout layout) {
    for (const float limit : {3.0f, 400.0f}) {
      const Input in(rows, cols, layout, 1, limit);
      const auto probability = [&](int r, int c) {
        return approximately(std::exp(in.at(r, c) - log_sum_exp(in.view(), r)));
      };
      const Output out(rows, cols, layout);
      kernels::activate(ActType::SOFTMAX, in.view(), out.view());
      EXPECT_TRUE(out.matches(probability));
      const Output in_place(in.view(), layout);
      kernels::activate(ActType::SOFTMAX, in_place.view(), in_place.view());
      EXPECT_TRUE(in_place.matches(probability));

      const Input grad_out(rows, cols, layout, 2);
      const Output grad_in(rows, cols, layout);
      kernels::softmax_backward(out.view(), grad_out.view(), grad_in.view());
      EXPECT_TRUE(grad_in.matches([&](int r, int c) {
        double mean = 0;
        for (int k = 0; k < cols; ++k) mean += out.view().at(r, k) * grad_out.at(r, k);
        return approximately(out.view().at(r, c) * (grad_out.at(r, c) - mean));
      }));
    }
  });
}

TEST(ApplySlopes, MultipliesByEachKind) {
  sweep([](int rows, int cols, Layout layout) {
    using kernels::Slopes;
    const Input grad_out(rows, cols, layout, 1);
    const Input values(rows, cols, layout, 2);
    for (const Slopes::Kind kind : {Slopes::ONE, Slopes::RELU_OUTPUT, Slopes::STORED}) {
      const Output grad_in(rows, cols, layout);
      kernels::apply_slopes({kind, kind == Slopes::ONE ? ConstMatrix() : values.view()},
                            grad_out.view(), grad_in.view());
      EXPECT_TRUE(grad_in.matches([&](int r, int c) {
        if (kind == Slopes::STORED) return rounded(grad_out.at(r, c) * values.at(r, c));
        return Expected{kind == Slopes::ONE || values.at(r, c) > 0 ? grad_out.at(r, c) : 0};
      }));
    }
  });
}

TEST(Arithmetic, RoundsEachValueOnce) {
  sweep([](int rows, int cols, Layout layout) {
    const Input a(rows, cols, layout, 1);
    const Input b(rows, cols, Layout::PACKED, 2);
    const Output out(rows, cols, layout);
    kernels::copy(a.view(), out.view());
    EXPECT_TRUE(out.matches([&](int r, int c) { return Expected{a.at(r, c)}; }));
    kernels::add(out.view(), b.view(), out.view());
    EXPECT_TRUE(out.matches([&](int r, int c) { return rounded(a.at(r, c) + b.at(r, c)); }));
    kernels::multiply(b.view(), a.view(), out.view());
    EXPECT_TRUE(out.matches([&](int r, int c) { return rounded(a.at(r, c) * b.at(r, c)); }));
    kernels::scale(a.view(), -3, out.view());
    EXPECT_TRUE(out.matches([&](int r, int c) { return rounded(-3 * a.at(r, c)); }));
  });
}

TEST(Arithmetic, SumsColumns) {
  sweep([](int rows, int cols, Layout layout) {
    const Input in(rows, cols, layout, 1);
    const Output sums(1, cols);
    for (const int times : {1, 2}) {
      kernels::sum_columns(in.view(), sums.data(), /*accumulate=*/times == 2);
      EXPECT_TRUE(sums.matches([&](int, int c) {
        Sum sum;
        for (int r = 0; r < times * rows; ++r) sum.add(in.at(r % rows, c));
        return sum.result();
      }));
    }
  });
}

TEST(Arithmetic, BlendsMeasuresAndScreensSpans) {
  on_every_target([] {
    for (const int count : {1, 3, 8, 17, 64, 67, 131, 20'011}) {
      SCOPED_TRACE(count);
      std::vector<float> values = random_values(count, 1);
      const Input start(1, count, Layout::PACKED, 2);
      const Output average(start.view());
      kernels::blend(values, 0.25f, {average.data(), values.size()});
      EXPECT_TRUE(average.matches(
          [&](int, int c) { return approximately(0.75 * start.at(0, c) + 0.25 * values[c]); }));

      Sum squares;
      for (const double value : values) squares.add(value * value);
      EXPECT_NEAR(kernels::sum_of_squares(values), squares.result().value,
                  squares.result().tolerance);

      for (const int position : {0, count / 2, count - 1}) {
        for (const float value : {NAN, INFINITY, -INFINITY, FLT_MAX}) {
          values[position] = value;
          EXPECT_EQ(kernels::all_finite(values), std::isfinite(value)) << position;
        }
      }
    }
    EXPECT_TRUE(kernels::all_finite({}));
  });
}

TEST(Update, MatchesDoublePrecisionForEachRule) {
  sweep([](int rows, int cols, Layout layout) {
    const Input start(rows, cols, Layout::PACKED, 1);
    const Input gradient(rows, cols, layout, 2);
    for (const kernels::UpdateRule& rule : kRules) {
      const Trained tensor(start.view(), layout);
      const kernels::Sink sink = tensor.sink(kernels::Sink::UPDATE, rule);
      kernels::update(rule, sink.state, tensor.weights().stride(), gradient.view());
      tensor.expect_received(sink, [&](int r, int c) { return Expected{gradient.at(r, c)}; });
    }
  });
}

TEST(Update, AdamLeavesAnIdleWeightAloneAndMovesOthersByTheRate) {
  on_every_target([] {
    const float gradient[] = {0, 1e-4f, -1, 1e15f, 1e-30f};
    float state[3][5] = {};
    kernels::update({kernels::UpdateRule::ADAM, 0.5f, 0, 0, 1e-12f, 0, 0},
                    {state[0], state[1], state[2]}, 5, {gradient, 1, 5});
    EXPECT_TRUE(all_near(state[0], std::vector<float>{0, -0.5f, 0.5f, -0.5f, 0}, 1e-6));
  });
}

/// One row's loss, as the textbooks define it.
double row_loss(const LossOptions& options, const std::vector<double>& outputs,
                const std::vector<double>& targets) {
  const auto width = static_cast<double>(outputs.size());
  const double smoothing = options.label_smoothing;
  const double top = *std::ranges::max_element(outputs);
  double exponentials = 0;
  for (const double output : outputs) exponentials += std::exp(output - top);
  double sum = 0;
  for (size_t c = 0; c < outputs.size(); ++c) {
    const double y = outputs[c];
    const double miss = targets[c] - y;
    const double inner = std::min<double>(std::abs(miss), options.huber_delta);
    switch (options.type) {
      case LossType::CROSS_ENTROPY:
        sum +=
            (width * targets[c] * (1 - smoothing) + smoothing) * (top + std::log(exponentials) - y);
        break;
      case LossType::BINARY_CE:
        sum += softplus(y) - y * (targets[c] * (1 - smoothing) + smoothing / 2);
        break;
      case LossType::MSE:
        sum += miss * miss;
        break;
      case LossType::MAE:
        sum += std::abs(miss);
        break;
      case LossType::HUBER:
        sum += inner * (std::abs(miss) - inner / 2);
        break;
      case LossType::QUANTILE:
        sum += miss * (miss > 0 ? options.quantile : options.quantile - 1.0);
        break;
      case LossType::POISSON:
        sum += std::exp(y) - targets[c] * y;
        break;
    }
  }
  return sum / width;
}

std::vector<double> target_row(const Targets& targets, int r, int cols) {
  if (targets.values) return {targets.row(r), targets.row(r) + cols};
  if (cols == 1) return {static_cast<double>(targets.label(r))};
  std::vector<double> one_hot(cols);
  one_hot[targets.label(r)] = 1;
  return one_hot;
}

void check_loss(const LossOptions& options, const ConstMatrix& outputs, const Targets& targets,
                Layout layout) {
  SCOPED_TRACE(testing::Message() << name_of(options.type) << (targets.labels ? " on labels" : ""));
  constexpr float kScale = 0.75f;
  const int cols = outputs.cols();
  const auto weighted_loss = [&](int r, int moved, double step) {
    std::vector<double> row(outputs.row(r), outputs.row(r) + cols);
    row[moved] += step;
    return targets.weight(r) * row_loss(options, row, target_row(targets, r, cols));
  };
  double total = 0;
  double size = 0;
  for (int r = 0; r < outputs.rows(); ++r) {
    total += weighted_loss(r, 0, 0);
    size += 4 + std::abs(weighted_loss(r, 0, 0));
  }
  const Output gradient(outputs.rows(), cols, layout);
  const double tolerance = 16 * kRounding * size;
  EXPECT_NEAR(kernels::loss(options, outputs, targets, kScale, gradient.view()), total, tolerance);
  EXPECT_NEAR(kernels::loss(options, outputs, targets, kScale, {}), total, tolerance);
  EXPECT_TRUE(gradient.matches([&](int r, int c) {
    return approximately(kScale * (weighted_loss(r, c, 1e-6) - weighted_loss(r, c, -1e-6)) / 2e-6);
  }));
}

TEST(LossKernel, MatchesDoublePrecisionAndItsDifferences) {
  constexpr LossOptions kLosses[] = {{LossType::CROSS_ENTROPY},
                                     {.type = LossType::CROSS_ENTROPY, .label_smoothing = 0.2f},
                                     {LossType::BINARY_CE},
                                     {.type = LossType::BINARY_CE, .label_smoothing = 0.2f},
                                     {LossType::MSE},
                                     {LossType::MAE},
                                     {.type = LossType::HUBER, .huber_delta = 0.7f},
                                     {.type = LossType::QUANTILE, .quantile = 0.9f},
                                     {LossType::POISSON}};
  sweep([&](int rows, int cols, Layout layout) {
    if (cols > 40) return;  // The reference takes the square of the width.
    const int stored = rows + 2;
    const int classes = std::max(cols, 2);
    std::vector<float> values = random_values(static_cast<size_t>(stored) * cols, 3);
    std::vector<float> weights = random_values(stored + classes, 4);
    for (float& weight : weights) weight += 1;
    std::vector<uint16_t> labels;
    std::vector<uint32_t> picks;
    for (int r = 0; r < stored; ++r) {
      labels.push_back(Random(5).bits(r) % classes);
      picks.push_back(Random(6).bits(r) % stored);
      const std::span row(&values[static_cast<size_t>(r) * cols], cols);
      float sum = cols == 1 ? 1 : 0;
      for (float& value : row) sum += value += 1;
      for (float& value : row) value /= sum;
    }
    Targets soft{.values = values.data(), .first_row = 2, .width = cols};
    if (layout != Layout::PACKED) soft.row_weights = weights.data();
    if (layout == Layout::PICKED) soft.picks = picks.data();
    Targets hard = soft;
    hard.values = nullptr;
    hard.labels = labels.data();
    hard.label_bytes = 2;
    hard.width = classes;
    if (layout == Layout::PICKED) hard.class_weights = &weights[stored];

    const Input outputs(rows, cols, layout, 1, 3);
    for (const LossOptions& options : kLosses) {
      if (options.type == LossType::CROSS_ENTROPY && cols == 1) continue;
      check_loss(options, outputs.view(), soft, layout);
      check_loss(options, outputs.view(), hard, layout);
    }
  });
}

TEST(LossKernel, IsRightForLogitsOf400) {
  const float logits[] = {400, -400, 0, -400, 400, 400, -400, -400, -400};
  const uint8_t labels[] = {1, 2, 0};
  on_every_target([&] {
    for (const LossType type : {LossType::CROSS_ENTROPY, LossType::BINARY_CE}) {
      check_loss({type}, {logits, 3, 3}, {.labels = labels, .width = 3, .label_bytes = 1},
                 Layout::PACKED);
    }
  });
}

// A loss that hid a NaN would hide divergence.
TEST(LossKernel, PassesNaNOn) {
  const float outputs[] = {0.5f, NAN, -1};
  const uint8_t label = 0;
  on_every_target([&] {
    for (size_t type = 0; type < std::size(kLossNames); ++type) {
      const float loss = kernels::loss({static_cast<LossType>(type)}, {outputs, 1, 3},
                                       {.labels = &label, .width = 3, .label_bytes = 1}, 1, {});
      EXPECT_FALSE(std::isfinite(loss)) << kLossNames[type];
    }
  });
}

#if !MOONLET_PORTABLE
TEST(Target, CanBeChosenByName) {
  std::vector<std::string> visited;
  on_every_target([&] { visited.emplace_back(simd_target()); });
  EXPECT_EQ(visited, simd_targets());
  EXPECT_FAILS(use_simd_target("MMX"), "MMX", simd_targets().front().c_str());
#ifdef __aarch64__
  EXPECT_EQ(visited.front(), "NEON");
#endif
}
#endif

}  // namespace
}  // namespace moonlet::test
