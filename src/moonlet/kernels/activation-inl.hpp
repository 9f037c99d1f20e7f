// Every activation and its derivative, over a float or a vector.

#include <iterator>
#include <limits>
#include <type_traits>

#include "moonlet/kernels/activation.hpp"

MOONLET_TARGET_BEGIN

/// e^x = power × (1 + excess). Keeping the parts lets tanh and ELU form e^x − 1 without cancelling.
struct Exponential {
  Vec power;
  Vec excess;

  MOONLET_INLINE Vec value() const { return mul_add(power, excess, power); }
  MOONLET_INLINE Vec minus_one() const { return mul_add(power, excess, power - splat(1)); }
};

/// Gives 0 below about −88, and stays finite above 88.
MOONLET_INLINE Exponential exponential(Vec x) {
  x = at_most(at_least(x, splat(-88)), splat(88));
  // Adding 1.5 × 2^23 rounds to a whole number, which is left in the low bits with a float's bias.
  const Vec rounder = splat(12582912.0f + 127);
  const Vec rounded = mul_add(x, splat(1.44269504f), rounder);
  const Vec twos = rounded - rounder;
  // ln 2 in two parts, the first short enough to multiply exactly.
  const Vec rest = mul_add(twos, splat(-0x1.7f7d1cp-20f), mul_add(twos, splat(-0x1.62e4p-1f), x));
  // Taylor's series, in pairs of terms that do not wait for each other.
  const Vec square = rest * rest;
  const Vec low = mul_add(rest, splat(1.0f / 6), splat(0.5f));
  const Vec high =
      mul_add(square, splat(1.0f / 720), mul_add(rest, splat(1.0f / 120), splat(1.0f / 24)));
  return {bits_to_exponent(rounded), mul_add(square, mul_add(square, high, low), rest)};
}

MOONLET_INLINE Vec sigmoid(Vec x) { return splat(1) / (splat(1) + exponential(negate(x)).value()); }

MOONLET_INLINE Vec softplus(Vec x) {
  return at_least(x, splat(0)) + log_one_plus(exponential(negate(absolute(x))).value());
}

struct Activated {
  Vec value;
  Vec slope;
};

/// Within 2e-7 for |x| up to about 10,000; further out it is inexact, but stays bounded.
MOONLET_INLINE Activated cosine(Vec x) {
  const auto nearest = [](Vec value) MOONLET_LAMBDA {
    return (value + splat(12582912.0f)) - splat(12582912.0f);
  };
  const Vec half_turns = nearest(x * splat(0.318309886f));
  // π in two parts, the first short enough to multiply exactly.
  Vec rest = mul_add(half_turns, splat(-9.67653590e-4f), mul_add(half_turns, splat(-3.140625f), x));
  rest = at_most(at_least(rest, splat(-2)), splat(2));
  const Vec turns = half_turns * splat(0.5f);
  const Vec sign = select(turns == nearest(turns), splat(1), splat(-1));
  const Vec square = rest * rest;
  Vec even = splat(1.0f / 479001600);
  for (const float term : {-1.0f / 3628800, 1.0f / 40320, -1.0f / 720, 1.0f / 24, -0.5f, 1.0f}) {
    even = mul_add(even, square, splat(term));
  }
  Vec odd = splat(1.0f / 39916800);
  for (const float term : {-1.0f / 362880, 1.0f / 5040, -1.0f / 120, 1.0f / 6, -1.0f}) {
    odd = mul_add(odd, square, splat(term));
  }
  return {even * sign, odd * rest * sign};
}

template <ActType kType>
MOONLET_INLINE Activated activated(Vec x) {
  const Vec zero = splat(0);
  const Vec one = splat(1);
  if constexpr (kType == ActType::RELU) {
    return {at_least(x, zero), zero_unless(x > zero, one)};
  } else if constexpr (kType == ActType::LEAKY_RELU) {
    const Vec slope = select(x > zero, one, splat(kLeakySlope));
    return {x * slope, slope};
  } else if constexpr (kType == ActType::SIGMOID) {
    const Vec y = sigmoid(x);
    return {y, y * (one - y)};
  } else if constexpr (kType == ActType::TANH) {
    const Vec grown = exponential(at_most(x + x, splat(40))).minus_one();
    const Vec y = grown / (grown + splat(2));
    return {y, mul_add(negate(y), y, one)};
  } else if constexpr (kType == ActType::GELU) {
    // The normal distribution's tail by Abramowitz and Stegun's formula 26.2.17, within 7.5e-8.
    const Vec density = exponential(x * x * splat(-0.5f)).value() * splat(0.39894228f);
    const Vec t = one / mul_add(absolute(x), splat(0.2316419f), one);
    Vec series = mul_add(t, splat(1.330274429f), splat(-1.821255978f));
    series = mul_add(series, t, splat(1.781477937f));
    series = mul_add(series, t, splat(-0.356563782f));
    series = mul_add(series, t, splat(0.319381530f));
    const Vec tail = density * series * t;
    const Vec below = select(x > zero, one - tail, tail);
    return {x * below, mul_add(x, density, below)};
  } else if constexpr (kType == ActType::GELU_TANH) {
    // (1 + tanh u) / 2 is sigmoid(2u).
    constexpr float kLinear = 2 * 0.79788456f;
    constexpr float kCubic = kLinear * 0.044715f;
    const Vec square = at_most(x * x, splat(1e4f));
    const Vec gate = sigmoid(x * mul_add(square, splat(kCubic), splat(kLinear)));
    const Vec y = x * gate;
    const Vec inner_slope = mul_add(square, splat(3 * kCubic), splat(kLinear));
    return {y, mul_add(y * (one - gate), inner_slope, gate)};
  } else if constexpr (kType == ActType::SILU) {
    const Vec gate = sigmoid(x);
    const Vec y = x * gate;
    return {y, mul_add(y, one - gate, gate)};
  } else if constexpr (kType == ActType::ELU) {
    const Exponential e = exponential(at_most(x, zero));
    return {select(x > zero, x, e.minus_one()), e.value()};
  } else if constexpr (kType == ActType::SOFTPLUS) {
    return {softplus(x), sigmoid(x)};
  } else if constexpr (kType == ActType::EXP) {
    const Vec y = exponential(x).value();
    return {y, y};
  } else if constexpr (kType == ActType::COS) {
    return cosine(x);
  } else if constexpr (kType == ActType::SOFT_CLIP) {
    x = at_most(at_least(x, splat(-1e18f)), splat(1e18f));  // So that the square is finite.
    const Vec shrink = one / square_root(mul_add(x * x, splat(1.0f / 9), one));
    return {x * shrink, shrink * shrink * shrink};
  } else {
    static_assert(kType == ActType::LINEAR);
    return {x, one};
  }
}

/// Calls `body` with `type` as a compile-time constant. A softmax is not element-wise: no call.
template <int kIndex = 0, class Body>
MOONLET_INLINE void with_activation(ActType type, const Body& body) {
  if constexpr (kIndex < static_cast<int>(std::size(kActivationNames))) {
    constexpr auto kType = static_cast<ActType>(kIndex);
    if constexpr (kType != ActType::SOFTMAX) {
      if (type == kType) return body(std::integral_constant<ActType, kType>());
    }
    with_activation<kIndex + 1>(type, body);
  }
}

MOONLET_INLINE Vec times_relu_slope(Vec gradient, Vec output) {
  return zero_unless(output > splat(0), gradient);
}

/// Lane r of the result is `combine` over the lanes of `rows[r]`. Folding `kLanes` vectors together
/// takes a third of the work of folding each alone.
template <int kCount = kLanes, class Combine>
MOONLET_INLINE Vec fold_each(const Vec* rows, const Combine& combine) {
  if constexpr (kCount == 1) {
    return rows[0];
  } else {
    Vec even;
    Vec odd;
    unzip(fold_each<kCount / 2>(rows, combine), fold_each<kCount / 2>(rows + kCount / 2, combine),
          even, odd);
    return combine(even, odd);
  }
}

/// For up to `kLanes` rows of logits, sets each row's `largest` and, unless it is empty, `powers`
/// to e^(logit − largest). Returns each row's sum of powers in its lane, and 1 in the others.
MOONLET_INLINE Vec softmax_sums(const ConstMatrix& logits, const Matrix& powers,
                                float (&largest)[kLanes]) {
  const int count = logits.rows();
  const int cols = logits.cols();
  const Vec lowest = splat(std::numeric_limits<float>::lowest());
  Vec rows[kLanes];
  for (int r = count; r < kLanes; ++r) rows[r] = splat(1.0f / kLanes);
  for (int r = 0; r < count; ++r) {
    const float* row = logits.row(r);
    Vec most = lowest;
    for_each_vector(cols, [&](int c, auto lanes) MOONLET_LAMBDA {
      most = at_least(lanes.only(lanes.load(row + c), lowest), most);
    });
    rows[r] = most;
  }
  AllLanes::store(fold_each(rows, [](Vec a, Vec b) MOONLET_LAMBDA { return at_least(a, b); }),
                  largest);

  for (int r = count; r < kLanes; ++r) rows[r] = splat(1.0f / kLanes);
  for (int r = 0; r < count; ++r) {
    const float* row = logits.row(r);
    float* to = powers.empty() ? nullptr : powers.row(r);
    Vec total = splat(0);
    for_each_vector(cols, [&](int c, auto lanes) MOONLET_LAMBDA {
      const Vec power = exponential(lanes.load(row + c) - splat(largest[r])).value();
      if (to) lanes.store(power, to + c);
      total = total + lanes.only(power);
    });
    rows[r] = total;
  }
  return fold_each(rows, [](Vec a, Vec b) MOONLET_LAMBDA { return a + b; });
}

MOONLET_TARGET_END
