// One sample at a time. On a device, plain dense networks take a short way, whose stages are not
// inlined so that they use the same stack in turn. Whatever goes wrong there, `fit` finds and
// names.

#include <algorithm>
#include <cmath>

#include "moonlet/base/error.hpp"
#include "moonlet/nn/dataset.hpp"
#include "moonlet/nn/sequential.hpp"
#include "moonlet/train/trainer.hpp"

namespace moonlet {

struct Trainer::Sample {
  std::span<const float> in;
  const float* values;  ///< Null where there is a label.
  int label_or_count;
};

Dataset Trainer::as_dataset(const Sample& sample) const {
  const auto features = static_cast<int>(sample.in.size());
  if (sample.values) return {sample.in.data(), sample.values, 1, features, sample.label_or_count};
  const int classes = std::max(2, network_->out_width(features));
  return {sample.in.data(), &sample.label_or_count, 1, features, classes};
}

[[gnu::noinline]] float Trainer::step_by_fit(const BatchSource& data) {
  if (data.rows() == 1) check_finite(data, "training");
  Config config;
  config.epochs = 1;
  config.batch_size = static_cast<int>(std::clamp<size_t>(data.rows(), 1, INT32_MAX));
  config.verbose = config.shuffle = config.record_history = false;
  return fit(data, config).last.loss;
}

[[gnu::noinline]] float Trainer::step_by_fit(const Sample& sample) {
  return step_by_fit(as_dataset(sample));
}

#if MOONLET_PORTABLE
namespace {

[[gnu::always_inline]] inline float forward_and_judge(Sequential& network, const Loss& loss,
                                                      const Stepper& stepper,
                                                      std::span<const float> in,
                                                      const Targets& targets, float scale) {
  // An infinite input can leave the loss finite, and yet spoil the weights.
  for (const float value : in) {
    if (!std::isfinite(value)) return value;
  }
  network.forward_row(in.data(), stepper.row_memory());
  const Matrix both = stepper.row_outputs();
  return loss.evaluate({both.row(0), 1, both.cols()}, targets, scale,
                       {both.row(1), 1, both.cols()});
}

}  // namespace

[[gnu::noinline]] bool Trainer::prepare_row(const BatchSource& data) {
  stepper_.prepare({objective(data)});
  return stepper_.by_row();
}

[[gnu::noinline]] bool Trainer::prepare_row(const Sample& sample) {
  const auto check = [&]() __attribute__((noinline)) { return objective(as_dataset(sample)); };
  stepper_.prepare({check()});
  return stepper_.by_row();
}

[[gnu::noinline]] float Trainer::row_loss(const Batch& row, float scale) {
  const std::span in(row.inputs.row(0), row.inputs.cols());
  return forward_and_judge(*network_->as_sequential(), loss(), stepper_, in, row.targets, scale);
}

[[gnu::noinline]] float Trainer::row_loss(const Sample& sample) {
  const int outputs = stepper_.row_outputs().cols();
  const Targets targets = {.labels = sample.values ? nullptr : &sample.label_or_count,
                           .values = sample.values,
                           .width = sample.values ? sample.label_or_count : std::max(2, outputs),
                           .label_bytes = sizeof(int)};
  return forward_and_judge(*network_->as_sequential(), loss(), stepper_, sample.in, targets, 1);
}

[[gnu::noinline]] void Trainer::update_row(const float* in, float rate_factor) {
  const Matrix both = stepper_.row_outputs();
  float* delta = both.row(0);
  std::copy_n(both.row(1), both.cols(), delta);
  const ArenaState state = optimizer_->state(*network_);
  network_->as_sequential()->update_row(in, delta, optimizer_->next_rule(rate_factor), state);
}
#endif

[[gnu::always_inline]] inline float Trainer::step_on(const Sample& sample) {
#if MOONLET_PORTABLE
  if (prepare_row(sample)) {
    if (const float loss = row_loss(sample); std::isfinite(loss)) {
      update_row(sample.in.data(), 1);
      return loss;
    }
  }
#endif
  return step_by_fit(sample);
}

float Trainer::step(std::span<const float> in, int label) { return step_on({in, nullptr, label}); }

float Trainer::step(std::span<const float> in, std::span<const float> targets) {
  if (targets.empty()) fail("Trainer: the sample has no targets.");
  return step_on({in, targets.data(), static_cast<int>(targets.size())});
}

float Trainer::step(const BatchSource& data) {
#if MOONLET_PORTABLE
  if (data.rows() == 1 && prepare_row(data)) {
    const Batch row = data.batch(0, 1, nullptr, stepper_.picks());
    const float scale = 1 / data.mean_weight();
    if (const float loss = row_loss(row, scale); std::isfinite(loss)) {
      update_row(row.inputs.row(0), 1);
      return loss * scale;
    }
  }
#endif
  return step_by_fit(data);
}

}  // namespace moonlet
