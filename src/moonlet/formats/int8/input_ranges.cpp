#include "moonlet/formats/int8/input_ranges.hpp"

#include <algorithm>
#include <cmath>

namespace moonlet::int8 {
namespace {

constexpr double kSteps = 255;

struct Spread {
  Spread(const Tensor& features, int column) {
    double sum = 0, squares = 0;
    low = high = features.at(0, column);
    for (int r = 0; r < features.rows(); ++r) {
      const double x = features.at(r, column);
      low = std::min(low, x);
      high = std::max(high, x);
      sum += x;
      squares += x * x;
    }
    variance = std::max(0.0, squares / features.rows() - std::pow(sum / features.rows(), 2));
    for (int r = 0; r < features.rows(); ++r) {
      has_two_values &= features.at(r, column) == low || features.at(r, column) == high;
    }
    // Such as the slot of a category that these rows lack.
    if (high == low) high = low + 1;
  }

  double low, high, variance;
  bool has_two_values = true;
};

}  // namespace

std::vector<float> sorted_column(const Tensor& values, int column) {
  std::vector<float> sorted(values.rows());
  for (int r = 0; r < values.rows(); ++r) sorted[r] = values.at(r, column);
  std::ranges::sort(sorted);
  return sorted;
}

Tensor without_outliers(Tensor features, double tail) {
  const auto skipped = static_cast<int>(std::ceil(tail * features.rows()));
  if (skipped == 0 || 4 * skipped > features.rows()) return features;
  for (int c = 0; c < features.cols(); ++c) {
    const std::vector<float> sorted = sorted_column(features, c);
    const float low = sorted[skipped];
    const float high = sorted[features.rows() - 1 - skipped];
    const float margin = (high - low) / 2;
    for (int r = 0; margin > 0 && r < features.rows(); ++r) {
      features.at(r, c) = std::clamp(features.at(r, c), low - margin, high + margin);
    }
  }
  return features;
}

// Finer steps round an input less, but leave its weights fewer of their own 8 bits. Each column
// gets the number of steps at which the two errors are least in sum.
Scaling input_scaling(const Tensor& features, const Stage& first) {
  std::vector<Spread> spreads;
  std::vector<double> weight_steps(first.outputs());
  for (int i = 0; i < features.cols(); ++i) {
    const Spread& spread = spreads.emplace_back(features, i);
    for (int j = 0; j < first.outputs(); ++j) {
      const double weight = std::abs(first.weight(i, j)) * (spread.high - spread.low) / kSteps;
      weight_steps[j] = std::max(weight_steps[j], weight / 127);
    }
  }
  Scaling scaling;
  for (int i = 0; i < features.cols(); ++i) {
    const Spread& spread = spreads[i];
    double weights = 1e-60, weight_errors = 0;
    double coarsest = spread.high - spread.low;  // That makes no output's weights coarser.
    for (int j = 0; j < first.outputs(); ++j) {
      const double weight = std::abs(first.weight(i, j));
      weights += weight * weight;
      weight_errors += weight_steps[j] * weight_steps[j];
      if (weight > 0) coarsest = std::min(coarsest, 127 * weight_steps[j] / weight);
    }
    const double balanced = std::pow(spread.variance * weight_errors / weights, 0.25);
    const double wanted = spread.has_two_values ? coarsest : std::min(balanced, coarsest);
    // Both ends fall on a step: they are often a column's commonest values.
    const double steps = std::min(std::ceil((spread.high - spread.low) / wanted), kSteps);
    const double scale = (spread.high - spread.low) / steps;
    scaling.scales.push_back(static_cast<float>(scale));
    scaling.offsets.push_back(static_cast<float>(spread.low + std::ceil(steps / 2) * scale));
  }
  return scaling;
}

}  // namespace moonlet::int8
