#include "moonlet/fit/recipes/candidates.hpp"

#include "moonlet/fit/recipes/recipe.hpp"

namespace moonlet {
namespace {

bool is_small(double rows) { return rows <= kMostRowsToCrossValidate; }

/// Batches grow where there are steps to spare, since large ones take less time for each row.
int usual_batch(double rows) {
  if (is_small(rows)) return 48;
  return rows < 50'000 ? 128 : rows < 400'000 ? 256 : 512;
}

std::vector<CandidateConfig> for_small_tables() {
  return {{.name = "cautious",
           .network = {.features = {.steps = 8, .embeds = false},
                       .hidden = {64, 64},
                       .activation = ActType::SILU,
                       .dropout = 0.25f,
                       .scale_rate = 12,
                       .scale_decay = 12,
                       .starts_linear = true},
           .learning_rate = 0.025f,
           .decay = 1.5f,
           .most_epochs = 15},
          {.name = "stepped",
           .network = {.features = {.steps = 16, .whitened_scale = 0},
                       .hidden = {64, 64, 64},
                       .dropout = 0.1f,
                       .scale_rate = 8,
                       .scale_decay = 4},
           .learning_rate = 0.03f,
           .decay = 1,
           .most_epochs = 30,
           .fewest_steps = 350},
          {.name = "smooth",
           .network = {.hidden = {64, 64, 64},
                       .activation = ActType::GELU,
                       .scale_rate = 4,
                       .scale_decay = 0.6f},
           .learning_rate = 0.03f,
           .decay = 2.5f,
           .work = 0.7,
           .most_epochs = 200,
           .fewest_steps = 200}};
}

std::vector<CandidateConfig> for_large_tables() {
  return {{.name = "cautious",
           .network = {.features = {.steps = 12, .whitened_scale = 0, .embeds = false},
                       .hidden = {96, 96},
                       .activation = ActType::SILU,
                       .dropout = 0.1f,
                       .scale_rate = 6,
                       .scale_decay = 5,
                       .starts_linear = true},
           .learning_rate = 0.01f,
           .decay = 3,
           .most_epochs = 10},
          {.name = "stepped",
           .network = {.features = {.steps = 16},
                       .hidden = {128, 128, 128},
                       .scale_rate = 8,
                       .scale_decay = 1.2f},
           .learning_rate = 0.01f,
           .decay = 2.8f},
          {.name = "periodic",
           .network = {.features = {.steps = 4, .cosines = 8},
                       .hidden = {128, 128, 128},
                       .dropout = 0.05f,
                       .scale_rate = 8,
                       .scale_decay = 1.2f},
           .learning_rate = 0.009f,
           .decay = 1.7f},
          {.name = "smooth",
           .network = {.features = {.steps = 8},
                       .hidden = {96, 96},
                       .activation = ActType::SILU,
                       .dropout = 0.1f,
                       .scale_rate = 8,
                       .scale_decay = 2,
                       .starts_linear = true},
           .learning_rate = 0.012f,
           .decay = 0.5f,
           .work = 0.7}};
}

}  // namespace

std::vector<CandidateConfig> first_candidates(double rows) {
  std::vector<CandidateConfig> all = is_small(rows) ? for_small_tables() : for_large_tables();
  for (CandidateConfig& candidate : all) candidate.batch = usual_batch(rows);
  return all;
}

CandidateConfig quick_candidate(double rows) {
  return {.name = "quick",
          .network = {.features = {.steps = 6, .cosines = 2, .embeds = false},
                      .hidden = {64, 64},
                      .scale_rate = 6,
                      .scale_decay = 1.5f,
                      .starts_linear = true},
          .learning_rate = 0.02f,
          .decay = 1.5f,
          .batch = usual_batch(rows),
          .most_epochs = 20,
          .fewest_steps = 100};
}

CandidateConfig long_candidate(double rows) {
  const int width = is_small(rows) ? 128 : 192;
  return {.name = "long",
          .network = {.features = {.steps = is_small(rows) ? 12 : 4, .whitened_scale = 0},
                      .hidden = {width, width},
                      .activation = ActType::SILU,
                      .dropout = 0.15f,
                      .scale_rate = 12,
                      .scale_decay = is_small(rows) ? 6.0f : 3.0f},
          .learning_rate = 0.015f,
          .decay = is_small(rows) ? 0.4f : 0.15f,
          .batch = is_small(rows) ? 64 : usual_batch(rows),
          .work = 2.8,
          .most_epochs = 80,
          .fewest_steps = 400};
}

CandidateConfig larger_candidate(CandidateConfig best, double rows) {
  if (is_small(rows)) return long_candidate(rows);
  best.network.hidden = {192, 192};
  best.network.dropout += 0.1f;
  best.batch *= 2;
  best.decay *= 0.25f;
  best.work = 2.5;
  best.most_epochs *= 2;
  return best;
}

CandidateConfig exact_candidate(double rows) {
  return {.name = "exact",
          .network = {.hidden = {48, 48, 48}, .activation = ActType::GELU},
          .learning_rate = 0.005f,
          .decay = 0.1f,
          .batch = is_small(rows) ? 32 : 128,
          .work = is_small(rows) ? 12.0 : 3.0,
          .most_epochs = 600'000 / rows + 30};
}

}  // namespace moonlet
