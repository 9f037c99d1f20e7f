#pragma once

// The operations that turn a network's outputs into predictions, in double precision. A decoder
// lowers itself to a chain of them, and they point into it.
//
// All but `Softmax` work value by value: they give the result for output `j`, and its `slope`.

#include <algorithm>
#include <cmath>
#include <span>

namespace moonlet::op {

/// y[j] = x[j] × scales[j] + offsets[j].
struct Rescale {
  std::span<const double> scales, offsets;

  double operator()(double x, int j) const { return x * scales[j] + offsets[j]; }
  double slope(double /*x*/, int j) const { return scales[j]; }
};

struct Softmax {};

struct Sigmoid {
  double operator()(double x, int /*j*/) const { return 1 / (1 + std::exp(-x)); }
  double slope(double x, int j) const { return (*this)(x, j) * (*this)(-x, j); }
};

/// The exponential, kept finite.
struct Exp {
  static constexpr double kLargestExponent = 700;

  double operator()(double x, int /*j*/) const { return std::exp(std::min(x, kLargestExponent)); }
  double slope(double x, int j) const { return (*this)(x, j); }
};

struct Subtract {
  double amount;

  double operator()(double x, int /*j*/) const { return x - amount; }
  double slope(double /*x*/, int /*j*/) const { return 1; }
};

/// y[j] = max(x[j], low(j)).
struct AtLeast {
  std::span<const double>
      lows;  ///< One for each output; the lowest double is no bound. If empty, all are 0.

  double low(int j) const { return lows.empty() ? 0 : lows[j]; }
  double operator()(double x, int j) const { return std::max(x, low(j)); }
  double slope(double x, int j) const { return x > low(j) ? 1 : 0; }
};

}  // namespace moonlet::op
