#include "moonlet/fit/recipes/validation_loss.hpp"

#include <algorithm>
#include <cmath>

#include "moonlet/kernels/arithmetic.hpp"

namespace moonlet {
namespace {

/// Averaging helps a late snapshot more than an early one, so it wins when it is this close.
constexpr double kLateAllowance = 0.02;
/// A risk is rare below this fraction of the rows. Its few cases then decide the loss, and a
/// candidate gains about this many rows' errors by chance.
constexpr double kRareRisk = 0.125;
constexpr double kErrorsByChance = 1.5;

bool has_rare_risk(const Problem& problem) {
  if (problem.labels.empty() || problem.outputs != 2) return false;
  const double fraction = static_cast<double>(std::ranges::count(problem.labels, 1)) /
                          static_cast<double>(problem.labels.size());
  return std::min(fraction, 1 - fraction) < kRareRisk;
}

}  // namespace

ValidationLoss::ValidationLoss(const Problem& problem, std::span<RowList> parts)
    : problem_(problem) {
  const auto is_known = [&](std::uint32_t row) {
    return !problem.is_of_known_group.empty() && problem.is_of_known_group[row];
  };
  std::size_t count = 1;
  for (RowList& rows : parts) {
    count += rows.size();
    const auto rest = std::stable_partition(rows.begin(), rows.end(), is_known);
    parts_.push_back({problem.dataset({rows.begin(), rest}), problem.dataset({rest, rows.end()})});
  }
  if (has_rare_risk(problem)) margin_ = kErrorsByChance / static_cast<double>(count);
}

double ValidationLoss::mean_loss(const LossOptions& loss, const float* outputs, int without) const {
  double sums[2] = {};
  double weights[2] = {};
  for (int part = 0; part < std::ssize(parts_); ++part) {
    for (const int kind : {0, 1}) {
      const Dataset& rows = parts_[part][kind];
      const ConstMatrix own(outputs, static_cast<int>(rows.rows()), problem_.outputs);
      outputs += rows.rows() * problem_.outputs;
      if (part == without || rows.rows() == 0) continue;
      sums[kind] += kernels::loss(loss, own, rows.all().targets, 0, {});
      weights[kind] += static_cast<double>(rows.rows()) * rows.mean_weight();
    }
  }
  // A geometric mean, or the larger and chancier loss of new groups would decide for both kinds.
  if (sums[0] > 0 && sums[1] > 0) return std::sqrt(sums[0] / weights[0] * sums[1] / weights[1]);
  return weights[0] + weights[1] > 0 ? (sums[0] + sums[1]) / (weights[0] + weights[1]) : 0;
}

double ValidationLoss::training_loss(std::span<const float> outputs) const {
  return mean_loss(problem_.loss, outputs.data(), static_cast<int>(parts_.size()));
}

double ValidationLoss::loss(std::span<const float> outputs, int without) const {
  if (!problem_.gives_probabilities()) return mean_loss(problem_.loss, outputs.data(), without);
  Tensor probabilities(static_cast<int>(outputs.size() / problem_.outputs), problem_.outputs);
  kernels::activate(problem_.loss.type == LossType::BINARY_CE ? ActType::SIGMOID : ActType::SOFTMAX,
                    {outputs.data(), probabilities.rows(), problem_.outputs}, probabilities.view());
  return mean_loss({.type = LossType::MSE}, probabilities.data(), without);
}

int ValidationLoss::choose_snapshot(std::span<const std::vector<float>> snapshots,
                                    int without) const {
  std::vector<double> losses;
  for (const std::vector<float>& outputs : snapshots) losses.push_back(loss(outputs, without));
  const double best = std::ranges::min(losses);
  // Outputs of 0 are the mean value, or even odds.
  const double gain = loss(std::vector<float>(snapshots[0].size()), without) - best;
  const double allowed = best + kLateAllowance * std::clamp(gain, 0.0, std::abs(best));
  int chosen = static_cast<int>(losses.size()) - 1;
  while (chosen > 0 && losses[chosen] > allowed) --chosen;
  return chosen;
}

std::vector<float> ValidationLoss::blend(std::span<const std::span<const float>> candidates,
                                         int most, int without) const {
  if (candidates.size() == 1) return {1};
  std::vector<float> weights(candidates.size());
  std::vector<float> mean(candidates.front().size());
  std::vector<float> trial;
  const int rounds = 2 * most;
  for (int round = 1; round <= rounds; ++round) {
    const float fraction = 1 / static_cast<float>(round);
    const bool is_full = std::ssize(weights) - std::ranges::count(weights, 0.0f) >= most;
    std::size_t best = 0;
    double best_loss = HUGE_VAL;
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      if (is_full && weights[i] == 0) continue;
      trial = mean;
      kernels::blend(candidates[i], fraction, trial);
      const double trial_loss = loss(trial, without) + (i > 0 ? margin_ * fraction : 0);
      if (trial_loss < best_loss) {
        best = i;
        best_loss = trial_loss;
      }
    }
    kernels::blend(candidates[best], fraction, mean);
    weights[best] += 1 / static_cast<float>(rounds);
  }
  return weights;
}

}  // namespace moonlet
