#include "moonlet/fit/recipes/judge.hpp"

#include <algorithm>
#include <cmath>

#include "moonlet/kernels/arithmetic.hpp"

namespace moonlet {

Judge::Judge(const Problem& problem, std::span<const std::uint32_t> rows)
    : problem_(problem), rows_(problem.dataset(rows)) {}

double Judge::mean_loss(const LossOptions& loss, const float* outputs) const {
  const Batch batch = rows_.all();
  return kernels::loss(loss, {outputs, batch.rows(), problem_.outputs}, batch.targets, 0, {}) /
         (static_cast<float>(batch.rows()) * rows_.mean_weight());
}

double Judge::training_loss(std::span<const float> outputs) const {
  return mean_loss(problem_.loss, outputs.data());
}

double Judge::loss(std::span<const float> outputs) const {
  if (problem_.task == Task::REGRESS) return training_loss(outputs);
  Tensor probabilities(static_cast<int>(rows_.rows()), problem_.outputs);
  const ActType link = problem_.task == Task::CLASSIFY ? ActType::SOFTMAX : ActType::SIGMOID;
  kernels::activate(link, {outputs.data(), probabilities.rows(), problem_.outputs},
                    probabilities.view());
  return mean_loss({.type = LossType::MSE}, probabilities.data());
}

double Judge::trivial_loss() const {
  return loss(std::vector<float>(rows_.rows() * problem_.outputs));
}

std::vector<float> Judge::blend(std::span<const std::span<const float>> candidates,
                                int most) const {
  std::vector<float> weights(candidates.size());
  std::vector<float> mean(candidates.front().size());
  std::vector<float> trial;
  const int rounds = 2 * most;
  for (int round = 1; round <= rounds; ++round) {
    const float share = 1 / static_cast<float>(round);
    const bool is_full = std::ssize(weights) - std::ranges::count(weights, 0.0f) >= most;
    std::size_t best = 0;
    double best_loss = HUGE_VAL;
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      if (is_full && weights[i] == 0) continue;
      trial = mean;
      kernels::blend(candidates[i], share, trial);
      if (const double trial_loss = loss(trial); trial_loss < best_loss) {
        best = i;
        best_loss = trial_loss;
      }
    }
    kernels::blend(candidates[best], share, mean);
    weights[best] += 1 / static_cast<float>(rounds);
  }
  return weights;
}

}  // namespace moonlet
