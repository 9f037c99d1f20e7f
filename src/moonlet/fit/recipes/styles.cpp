#include "moonlet/fit/recipes/styles.hpp"

#include <algorithm>
#include <cmath>

namespace moonlet {
namespace {

/// Beyond this, rows guard against overfitting as dropout does, so it falls with their root.
constexpr double kRowsForFullDropout = 3000;

bool has_many_outputs(const Problem& problem) { return problem.outputs > 32; }

/// Smoothing gives every class a floor, which must stay well under the rarest one's share.
float label_smoothing(const Problem& problem) {
  if (problem.task != Task::CLASSIFY) return 0;
  std::vector<double> shares(problem.outputs);
  for (const std::uint32_t row : problem.learnable) {
    shares[problem.labels[row]] += 1 / static_cast<double>(problem.learnable.size());
  }
  const double most =
      std::min(1 - std::ranges::max(shares), std::ranges::min(shares) * problem.outputs / 2);
  return static_cast<float>(std::clamp(most, 0.0, 0.1));
}

int finalist_batch(double rows) {
  if (rows < 1000) return 48;
  if (rows < 5000) return 64;
  return rows < kManyRows ? 128 : 256;
}

}  // namespace

std::vector<Style> scout_styles(const Problem& problem, double rows) {
  const int width = has_many_outputs(problem) ? 128 : 64;
  std::vector<Style> styles = {
      {.name = "general",
       .features = {.steps = 8, .step_scale = 0.5f, .whitened_scale = 0.6f},
       .hidden = {width, width},
       .dropout = 0.25f,
       .total_decay = 2,
       .input_scale_rate = 12},
      {.name = "stepped",
       .features = {.steps = 16},
       .hidden = {width, width, width},
       .dropout = 0.15f,
       .total_decay = 0.6f,
       .input_scale_rate = 12},
      {.name = "smooth",
       .features = {.whitened_scale = 0.6f},
       .hidden = {width, width},
       .dropout = 0.1f,
       .total_decay = 4},
      {.name = "cautious",
       .features = {.steps = 4, .step_scale = 0.5f},
       .hidden = {width, width},
       .dropout = 0.4f,
       .input_dropout = 0.1f,
       .total_decay = 4,
       .input_scale_rate = 10},
      {.name = "fine",
       .features = {.steps = 48},
       .hidden = {2 * width, width},
       .dropout = 0.15f,
       .total_decay = 0.2f,
       .input_scale_rate = 3}};
  const float smoothing = label_smoothing(problem);
  for (Style& style : styles) {
    style.dropout *= static_cast<float>(std::min(1.0, std::sqrt(kRowsForFullDropout / rows)));
    style.label_smoothing = smoothing;
    style.learning_rate = rows < kManyRows ? 0.025f : 0.01f;
    style.batch = rows < 5000 ? 48 : rows < kManyRows ? 96 : 256;
  }
  return styles;
}

Style larger_style(Style scout, const Problem& problem, double rows) {
  const bool is_wide = has_many_outputs(problem) || rows >= 6000;
  scout.hidden.assign(rows < kManyRows ? 2 : 3, has_many_outputs(problem) ? 256
                                                : is_wide                 ? 192
                                                                          : 128);
  scout.learning_rate *= is_wide ? 0.6f : 0.8f;
  scout.batch = finalist_batch(rows);
  // Each step costs a weight for every unit, and that work does more as further epochs.
  const int affordable_steps = (is_wide ? 64 : 128) / std::max(problem.layout.numbers, 1);
  scout.features.steps = std::min(scout.features.steps, std::max(4, affordable_steps));
  return scout;
}

Style exact_style(Style scout, const Problem& problem, double rows) {
  scout.name = "exact";
  scout.features.steps = 0;
  scout.hidden.assign(3, has_many_outputs(problem) ? 128 : 48);
  scout.activation = ActType::GELU;
  scout.dropout = scout.input_dropout = 0;
  scout.total_decay = 1;
  scout.input_scale_rate = 1;
  scout.learning_rate = 0.005f;
  scout.batch = rows < 5000 ? 32 : finalist_batch(rows);
  return scout;
}

}  // namespace moonlet
