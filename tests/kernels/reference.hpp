#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "moonlet/kernels/activation.hpp"
#include "moonlet/kernels/update.hpp"
#include "tests/kernels/block.hpp"

// The textbook formulas, slow and in double precision.
namespace moonlet::test {

inline constexpr ActType kElementwise[] = {
    ActType::RELU,      ActType::LEAKY_RELU, ActType::SIGMOID,  ActType::TANH, ActType::GELU,
    ActType::GELU_TANH, ActType::SILU,       ActType::LINEAR,   ActType::ELU,  ActType::SOFTPLUS,
    ActType::EXP,       ActType::COS,        ActType::SOFT_CLIP};

inline double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
inline double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

inline double activation(ActType type, double x) {
  switch (type) {
    case ActType::RELU:
      return std::max(x, 0.0);
    case ActType::LEAKY_RELU:
      return x > 0 ? x : 0.01 * x;
    case ActType::SIGMOID:
      return sigmoid(x);
    case ActType::TANH:
      return std::tanh(x);
    case ActType::GELU:
      return x / 2 * std::erfc(-x / std::numbers::sqrt2);
    case ActType::GELU_TANH:
      return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
    case ActType::SILU:
      return x * sigmoid(x);
    case ActType::ELU:
      return x > 0 ? x : std::expm1(x);
    case ActType::SOFTPLUS:
      return softplus(x);
    case ActType::COS:
      return std::cos(x);
    case ActType::SOFT_CLIP:
      return x / std::sqrt(1 + x * x / 9);
    case ActType::EXP:
      return std::exp(x);
    default:
      return x;
  }
}

/// By differences, so that it shares no derivation with the kernels.
inline double slope(ActType type, double x) {
  const double step = 1e-7 * (1 + std::abs(x));
  return (activation(type, x + step) - activation(type, x - step)) / (2 * step);
}

/// The kernels' polynomials are good to a few roundings, beside 1 or the result.
inline Expected approximately(double value) {
  return {value, 16 * kRounding * (1 + std::abs(value))};
}

inline Expected activated(ActType type, Expected x) {
  Expected y = approximately(activation(type, x.value));
  y.tolerance += x.tolerance * (1.2 + std::abs(y.value));
  return y;
}

inline Expected activated_slope(ActType type, Expected x) {
  const double here = slope(type, x.value);
  const double reach = x.tolerance + 2e-7;
  const double spread = std::abs(slope(type, x.value + reach) - slope(type, x.value - reach));
  return {here, 2 * approximately(here).tolerance + spread};
}

inline double log_sum_exp(const ConstMatrix& logits, int r) {
  const double top = *std::max_element(logits.row(r), logits.row(r) + logits.cols());
  double sum = 0;
  for (int c = 0; c < logits.cols(); ++c) sum += std::exp(logits.at(r, c) - top);
  return top + std::log(sum);
}

/// Roundings add up as a random walk, and none exceeds a share of the sum of the terms' sizes.
class Sum {
 public:
  void add(double term) {
    value_ += term;
    size_ += std::abs(term);
    ++terms_;
  }
  Expected result() const { return {value_, (3 + std::sqrt(terms_)) * kRounding * size_}; }

 private:
  double value_ = 0;
  double size_ = 0;
  int terms_ = 0;
};

struct Updated {
  Expected weight;
  Expected first;
  Expected second;
};

/// Needs a second moment well above zero, for the tolerance to hold.
inline Updated updated(const kernels::UpdateRule& rule, double weight, double first, double second,
                       Expected gradient) {
  using Rule = kernels::UpdateRule;
  const double g = gradient.value + rule.l2 * weight;
  double direction = g;
  if (rule.kind == Rule::ADAM) {
    first = rule.beta1 * first + (1.0 - rule.beta1) * g;
    second = rule.beta2 * second + (1.0 - rule.beta2) * g * g;
    direction = first / (std::sqrt(second) + rule.epsilon);
  } else if (rule.kind != Rule::PLAIN) {
    first = rule.beta1 * first + g;
    direction = rule.kind == Rule::NESTEROV ? g + rule.beta1 * first : first;
  }
  const double tolerance = (gradient.tolerance + approximately(g).tolerance) * (1 + std::abs(g));
  return {{weight * (1.0 - rule.shrink) - rule.rate * direction, tolerance},
          {first, tolerance},
          {second, tolerance}};
}

inline constexpr kernels::UpdateRule kRules[] = {
    {.kind = kernels::UpdateRule::PLAIN, .rate = 0.25f},
    {.kind = kernels::UpdateRule::PLAIN, .rate = 0.25f, .l2 = 0.1f},
    {.kind = kernels::UpdateRule::MOMENTUM, .rate = 0.2f, .beta1 = 0.9f, .l2 = 0.1f},
    {.kind = kernels::UpdateRule::NESTEROV, .rate = 0.2f, .beta1 = 0.8f, .l2 = 0.1f},
    {kernels::UpdateRule::ADAM, 0.1f, 0.9f, 0.99f, 1e-8f, 0, 0},
    {kernels::UpdateRule::ADAM, 0.1f, 0.9f, 0.99f, 0.01f, 0.1f, 0},
    {kernels::UpdateRule::ADAM, 0.1f, 0.9f, 0.99f, 1e-8f, 0, 0.05f},
};

/// A tensor in mid-training: weights, moments and a stored gradient, all with guards.
class Trained {
 public:
  explicit Trained(const ConstMatrix& start, Layout layout = Layout::PACKED)
      : start_(start),
        weights_(start, layout),
        first_(start, layout),
        second_(start, layout),
        gradient_(start, layout) {
    for (int r = 0; r < start.rows(); ++r) {
      for (int c = 0; c < start.cols(); ++c) {
        first_.view().at(r, c) = first_at(r, c);
        second_.view().at(r, c) = second_at(r, c);
      }
    }
  }

  const Matrix& weights() const { return weights_.view(); }

  kernels::Sink sink(kernels::Sink::Mode mode, const kernels::UpdateRule& rule) const {
    if (mode != kernels::Sink::UPDATE) return {mode, gradient_.data(), {}, {}};
    return {mode,
            nullptr,
            {weights_.data(), rule.moments() > 0 ? first_.data() : nullptr,
             rule.moments() > 1 ? second_.data() : nullptr},
            rule};
  }

  /// Checks that `gradient(row, col)` went where `sink` says, and nowhere else.
  template <class Gradient>
  void expect_received(const kernels::Sink& sink, const Gradient& gradient) const {
    const auto after = [&](int r, int c) -> Updated {
      if (sink.mode != kernels::Sink::UPDATE) {
        return {{start_.at(r, c)}, {first_at(r, c)}, {second_at(r, c)}};
      }
      return updated(sink.rule, start_.at(r, c), first_at(r, c), second_at(r, c), gradient(r, c));
    };
    EXPECT_TRUE(weights_.matches([&](int r, int c) { return after(r, c).weight; }));
    EXPECT_TRUE(first_.matches([&](int r, int c) { return after(r, c).first; }));
    EXPECT_TRUE(second_.matches([&](int r, int c) { return after(r, c).second; }));
    EXPECT_TRUE(gradient_.matches([&](int r, int c) -> Expected {
      const Expected fresh = gradient(r, c);
      if (sink.mode == kernels::Sink::STORE) return fresh;
      if (sink.mode != kernels::Sink::ADD) return {start_.at(r, c)};
      return {start_.at(r, c) + fresh.value, 2 * fresh.tolerance + 16 * kRounding};
    }));
  }

 private:
  float first_at(int r, int c) const { return 0.3f - start_.at(r, c) / 2; }
  float second_at(int r, int c) const { return 1 + start_.at(r, c) / 2; }

  ConstMatrix start_;
  Output weights_;
  Output first_;
  Output second_;
  Output gradient_;
};

}  // namespace moonlet::test
