#include "moonlet/formats/int8/input_ranges.hpp"

#include <algorithm>
#include <cmath>

#include "moonlet/base/radix_sort.hpp"

namespace moonlet::int8 {
namespace {

constexpr int kMostSteps = 255;
constexpr std::size_t kSampled = 256;

struct Spread {
  explicit Spread(const std::vector<float>& sorted)
      // A constant, such as the slot of a category that these rows lack, still needs some range.
      : low(sorted.front()), range(sorted.back() > low ? sorted.back() - low : 1) {
    double sum = 0, squares = 0;
    for (const float x : sorted) {
      sum += x - low;
      squares += (x - low) * (x - low);
    }
    const auto count = static_cast<double>(sorted.size());
    variance = std::max(0.0, squares / count - std::pow(sum / count, 2));
    for (std::size_t k = 0; k < kSampled; ++k) {
      sample.push_back((sorted[(2 * k + 1) * sorted.size() / (2 * kSampled)] - low) / range);
    }
  }

  /// The mean square of the errors. Flags and whole numbers have none with the right steps.
  double rounding_error(int steps) const {
    double total = 0;
    for (const double share : sample) {
      // Adding 2^52 drops the fraction, without the call that rounding costs on older CPUs.
      const double miss = share * steps - (share * steps + 0x1p52 - 0x1p52);
      total += miss * miss;
    }
    return total / kSampled * std::pow(range / steps, 2);
  }

  double low, range, variance;
  std::vector<double> sample;  ///< Quantiles, as shares of the range.
};

}  // namespace

std::vector<float> sorted_column(const Tensor& values, int column) {
  std::vector<float> sorted(values.rows());
  for (int r = 0; r < values.rows(); ++r) sorted[r] = values.at(r, column);
  radix_sort(sorted);
  return sorted;
}

// Finer steps round an input less, but leave its weights fewer of their own 8 bits. Each column
// gets the number of steps at which the two errors are least in sum.
Scaling input_scaling(const Tensor& features, const Stage& first) {
  std::vector<Spread> spreads;
  std::vector<double> largest(first.outputs());  // Of each output's weights, at the finest steps.
  for (int i = 0; i < features.cols(); ++i) {
    const double step = spreads.emplace_back(sorted_column(features, i)).range / kMostSteps;
    for (int j = 0; j < first.outputs(); ++j) {
      largest[j] = std::max(largest[j], std::abs(first.weight(i, j)) * step);
    }
  }
  double weight_error = 0;
  for (const double weight : largest) weight_error += std::pow(weight / 127, 2) / 12;

  Scaling scaling;
  for (int i = 0; i < features.cols(); ++i) {
    const Spread& spread = spreads[i];
    double influence = 0;
    double fewest = 1;  // Fewer steps would make some output's other weights coarser.
    for (int j = 0; j < first.outputs(); ++j) {
      const double weight = std::abs(first.weight(i, j));
      influence += weight * weight;
      if (weight > 0) fewest = std::max(fewest, weight * spread.range / largest[j]);
    }
    const auto error = [&](int steps) {
      return influence * spread.rounding_error(steps) +
             weight_error * spread.variance * std::pow(steps / spread.range, 2);
    };
    int best = kMostSteps;
    double least = error(best);
    for (int steps = kMostSteps - 1; steps >= fewest; --steps) {
      if (const double candidate = error(steps); candidate <= least) {
        best = steps;
        least = candidate;
      }
    }
    // Both ends fall on a step: they are often a column's commonest values.
    const double scale = spread.range / best;
    const int middle = (best + 1) / 2;
    scaling.scales.push_back(static_cast<float>(scale));
    scaling.offsets.push_back(static_cast<float>(spread.low + middle * scale));
  }
  return scaling;
}

}  // namespace moonlet::int8
