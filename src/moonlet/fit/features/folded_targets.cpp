#include "moonlet/fit/features/folded_targets.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "moonlet/base/random.hpp"

namespace moonlet {
namespace {

/// In standard deviations. One wild target would otherwise decide the means of all its levels.
constexpr double kWidestTarget = 6;

bool coin(int output, int source) { return Random(output).bits(source) & 1; }

/// One of the targets, with mean 0 and variance 1. A gap becomes 0.
std::vector<float> standardized(const TargetValues& targets, int index,
                                std::span<const float> weights) {
  double total = 0, mean = 0, squares = 0;
  for (std::size_t row = 0; row < targets.rows; ++row) {
    const double value = targets.row(row)[index], step = value - mean;
    if (std::isnan(value) || weights[row] == 0) continue;
    total += weights[row];
    mean += step * weights[row] / total;
    squares += weights[row] * step * (value - mean);
  }
  std::vector<float> values(targets.rows);
  for (std::size_t row = 0; row < targets.rows; ++row) {
    const double z = (targets.row(row)[index] - mean) / std::sqrt(squares / total);
    if (!std::isnan(z))
      values[row] = static_cast<float>(std::clamp(z, -kWidestTarget, kWidestTarget));
  }
  return values;
}

}  // namespace

FoldedTargets::FoldedTargets(const TargetValues& targets, std::vector<std::uint8_t> row_folds,
                             int most_outputs)
    : folds(std::move(row_folds)), binary(!targets.labels.empty()) {
  double mean_weight = 0;
  for (std::size_t row = 0; row < rows(); ++row) {
    mean_weight += targets.weight(row) / static_cast<double>(rows());
  }
  for (std::size_t row = 0; row < rows(); ++row) {
    weights.push_back(static_cast<float>(targets.weight(row) / mean_weight));
  }

  const int sources = targets.width;
  const bool mixes = sources > most_outputs && !(binary && sources == 2);
  const int count = binary && sources <= 2 ? 1 : std::min(sources, most_outputs);
  outputs.assign(count, std::vector<float>(rows()));
  for (int output = 0; binary && output < count; ++output) {
    std::ranges::transform(targets.labels, outputs[output].begin(), [&](std::int32_t label) {
      return mixes ? coin(output, label) : label == output;
    });
  }
  for (int source = 0; !binary && source < sources; ++source) {
    const std::vector<float> values = standardized(targets, source, weights);
    if (!mixes) outputs[source] = values;
    for (int output = 0; mixes && output < count; ++output) {
      const float factor = (coin(output, source) ? 1 : -1) / std::sqrt(static_cast<float>(sources));
      for (std::size_t row = 0; row < rows(); ++row) outputs[output][row] += factor * values[row];
    }
  }

  const auto sum_in_lanes = [&](auto value_of) {
    std::array<double, kHeldOutFold + 1> in_fold = {};
    for (std::size_t row = 0; row < rows(); ++row)
      in_fold[folds[row]] += weights[row] * value_of(row);
    Lanes sums = {};
    for (int fold = 0; fold <= kHeldOutFold; ++fold) {
      for (int k = 0; k < kFoldLanes; ++k)
        sums[k] += kLearnsFrom[fold][k] * static_cast<float>(in_fold[fold]);
    }
    return sums;
  };
  total_weights = sum_in_lanes([](std::size_t) { return 1.0f; });
  for (const std::vector<float>& values : outputs) {
    Lanes& mean = means.emplace_back(sum_in_lanes([&](std::size_t row) { return values[row]; }));
    // Half a row of each answer keeps the log-odds finite.
    for (int k = 0; k < kFoldLanes; ++k)
      mean[k] = (mean[k] + (binary ? 0.5f : 0)) / (total_weights[k] + 1);
  }
}

}  // namespace moonlet
