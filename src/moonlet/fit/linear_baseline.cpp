#include "moonlet/fit/held_out.hpp"
#include "moonlet/fit/rows/memory_budget.hpp"
#include "moonlet/kernels/parallel.hpp"
#include "moonlet/nn/mlp.hpp"
#include "moonlet/train/trainer.hpp"

namespace moonlet {
namespace {

constexpr double kMostCells = 3e7;
constexpr double kMostProducts = 2e8;
constexpr double kMostWeights = 20'000;
constexpr int kBatch = 64;
constexpr std::size_t kSteps = 500;

/// The inputs with each index spread into one-hot features, and outliers tamed.
std::vector<float> spread_out(const Problem& problem, int width) {
  const int direct = problem.layout.numbers + problem.layout.extras;
  std::vector<float> spread(static_cast<std::size_t>(problem.inputs.rows()) * width);
  for (int row = 0; row < problem.inputs.rows(); ++row) {
    const float* in = problem.inputs.row(row);
    float* out = std::transform(in, in + direct, spread.data() + std::size_t{1} * row * width,
                                [](float z) { return std::clamp(z, -6.0f, 6.0f); });
    in += direct;
    for (const int levels : problem.layout.index_levels) {
      out[static_cast<int>(*in++)] = 1;
      out += levels;
    }
  }
  return spread;
}

}  // namespace

FoldOutputs linear_outputs(const Problem& problem, const FitOptions& options) {
  int width = problem.layout.numbers + problem.layout.extras;
  for (const int levels : problem.layout.index_levels) width += levels;
  const double cells = static_cast<double>(problem.inputs.rows()) * width;
  const auto room = static_cast<double>(problem.memory.budget(budget::kNetworks));
  // A sample of rows on disk may have missed all those that have any weight.
  const bool has_weight = std::ranges::any_of(
      problem.folds.front().train, [&](std::uint32_t row) { return problem.has_weight(row); });
  if (!problem.can_hold_out() || !has_weight ||
      cells > std::min(kMostCells, room / sizeof(float)) ||
      cells * problem.outputs > kMostProducts || 1.0 * width * problem.outputs > kMostWeights) {
    return {};
  }
  const std::vector<float> inputs = spread_out(problem, width);
  Problem linear = problem;
  linear.inputs = ConstMatrix(inputs.data(), problem.inputs.rows(), width);

  FoldOutputs outputs(problem.folds.size());
  parallel_for(static_cast<int>(outputs.size()), options.threads, [&](int k) {
    const Fold& fold = problem.folds[k];
    MLP network({width, problem.outputs}, ActType::LINEAR, false);
    std::ranges::fill(network.parameters(), 0.0f);
    // Logits need room to grow, and values do not. The penalty is that of a ridge of 1.
    const bool gives_logits = problem.gives_probabilities();
    const float rate = (gives_logits ? 0.5f : 0.1f) / std::sqrt(4.0f + width);
    Adam optimizer(rate, 0.9f, 0.99f, 1e-8f, 1 / static_cast<float>(fold.train.size()));
    Trainer::Config config;
    config.batch_size = kBatch;
    const std::size_t steps_per_epoch = (fold.train.size() + kBatch - 1) / kBatch;
    config.epochs = static_cast<int>(std::max<std::size_t>(2, kSteps / steps_per_epoch));
    config.schedule = {.shape = Schedule::LINEAR};
    config.seed = options.seed;
    config.threads = 1;
    config.verbose = false;
    try {
      Trainer(&network, &optimizer, problem.loss).fit(linear.dataset(fold.train), config);
      outputs[k] = linear.predict(network, fold.held_out, 1);
    } catch (const Diverged&) {
      outputs[k].clear();
    }
  });
  const bool complete = std::ranges::none_of(outputs, &std::vector<float>::empty);
  return complete ? outputs : FoldOutputs();
}

}  // namespace moonlet
