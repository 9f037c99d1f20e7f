#include "moonlet/train/lockstep.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "moonlet/kernels/arithmetic.hpp"

namespace moonlet {

Lockstep::Lockstep(Ranks& ranks, Layer& network, const BatchSource& train,
                   const BatchSource* validation)
    : ranks_(ranks),
      weights_(network.parameters()),
      train_(ranks, &train),
      validation_(ranks, validation) {
  network.for_each_parameter([&](const Parameter& parameter) {
    if (parameter.role() != Parameter::STATISTIC) return;
    statistics_.emplace_back(parameter.data(), parameter.size());
  });
}

float Lockstep::update(Stepper& stepper, const Step& step, const kernels::UpdateRule& rule,
                       const ArenaState& state) {
  const auto rows = static_cast<float>(train_.latest_rows());
  const std::span<float> gradient = stepper.stored_gradient();
  float loss = 0;
  if (step.batch.rows() > 0) {
    loss = stepper.gradient(step.batch, step.emphasis / (rows * train_.mean_weight()), step.random,
                            step.threads, train_.latest_offset());
  } else {
    std::ranges::fill(gradient, 0.0f);
  }

  // Running statistics have no gradient, so they travel in its place, to be averaged.
  const auto slot_of = [&](float& value) -> float& { return gradient[&value - weights_.data()]; };
  const float share = static_cast<float>(step.batch.rows()) / rows;
  for (const std::span<float> values : statistics_) {
    for (float& value : values) slot_of(value) = share * value;
  }
  loss = static_cast<float>(ranks_.sum_own_part(gradient, step.emphasis * loss));
  if (!std::isfinite(loss)) return loss;
  for (const std::span<float> values : statistics_) {
    for (float& value : values) value = std::exchange(slot_of(value), 0.0f);
  }

  const std::span<float> part = ranks_.own_part(gradient);
  if (step.clip_norm > 0) clip(part, step.clip_norm);
  stepper.apply_stored_gradient(part, rule, state, step.threads.most());
  ranks_.share_parts(weights_, 0, weights_.size());
  return loss;
}

void Lockstep::clip(std::span<float> part, float norm) {
  const float length = std::sqrt(static_cast<float>(ranks_.sum(kernels::sum_of_squares(part))));
  if (length <= norm) return;
  const Matrix values(part.data(), 1, static_cast<int>(part.size()));
  kernels::scale(values, norm / length, values);
}

void Lockstep::gather_moments(std::span<float> moments, const ArenaState& state) {
  const size_t each = state.second ? moments.size() / 2 : moments.size();
  for (size_t first = 0; first < moments.size(); first += each) {
    ranks_.share_parts(moments.subspan(first, each), state.moments_start, weights_.size());
  }
}

Score Lockstep::validation_score(Score own) {
  double sums[] = {0, 0};
  if (const BatchSource* rows = validation_.own()) {
    const double share =
        static_cast<double>(rows->rows()) / static_cast<double>(validation_.rows());
    sums[0] = share * own.loss * rows->mean_weight() / validation_.mean_weight();
    sums[1] = share * own.accuracy;
  }
  ranks_.sum(sums);
  return {static_cast<float>(sums[0]), static_cast<float>(sums[1])};
}

}  // namespace moonlet
