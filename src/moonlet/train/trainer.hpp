#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "moonlet/nn/batch_source.hpp"
#include "moonlet/nn/layer.hpp"
#include "moonlet/nn/scoring.hpp"
#include "moonlet/train/loss.hpp"
#include "moonlet/train/optimizer.hpp"
#include "moonlet/train/run_state.hpp"
#include "moonlet/train/schedule.hpp"
#include "moonlet/train/stepper.hpp"

namespace moonlet {

struct EpochStats {
  static constexpr float kNone = std::numeric_limits<float>::quiet_NaN();

  int epoch = 0;   ///< From 1.
  float loss = 0;  ///< The mean over the training rows, each as it was met.
  float validation_loss = kNone;
  float validation_accuracy = kNone;  ///< Where the validation rows have labels.
};

struct History {
  std::vector<EpochStats> epochs;  ///< Empty unless `Config::record_history` is set.
  EpochStats last;
  EpochStats best;  ///< By validation loss, or by training loss without validation rows.
};

class Trainer {
 public:
  struct Config {
    int epochs = 100;
    int batch_size = 32;
    uint64_t seed = 0;  ///< For shuffles and dropout. `Layer::initialize` seeds the weights.
    int threads = 0;    ///< At most this many, or the default for 0. Never changes the result.
    int print_every = 10;
    bool verbose = true;
    bool shuffle = true;
    bool record_history = !MOONLET_PORTABLE;
    /// With validation rows, end on the weights of the best epoch. It takes a copy of them.
    bool keep_best = !MOONLET_PORTABLE;

    int patience = 0;     ///< Stop after this many epochs with no new best. 0 never stops.
    float min_delta = 0;  ///< A smaller fall in the loss does not restart the patience.
    Schedule schedule;
    float clip_norm = 0;  ///< If above 0, longer gradients are scaled down to this length.
    /// If above 0, validate and end on a moving average of the weights over about this many steps.
    float average_steps = 0;

    /// Called after each epoch. Return false to stop.
    std::function<bool(const EpochStats&)> on_epoch;
    /// Called every few milliseconds of work, with the share of all epochs done and the epoch's
    /// loss so far. Return false to stop.
    std::function<bool(float progress, float loss)> on_progress;
#if !MOONLET_PORTABLE
    /// Called before each step, whose rule it may change. Returns a factor on the batch's loss.
    std::function<float(const Batch&, kernels::UpdateRule&)> before_step;
    /// Called at the start, after each `on_progress` and at the end, to save or restore the run.
    std::function<void(const RunPause&)> on_pause;
    /// If set, every rank calls `fit` with these settings and its own rows, however few, and all
    /// end on the same network. A batch, a loss and a score are then those of all ranks together.
    /// If a callback stops or throws on one rank, all do.
    Ranks* ranks = nullptr;
#endif
  };

  /// The network, the optimiser and a loss of your own must outlive the trainer.
  Trainer(Layer* network, Optimizer* optimizer, LossType loss)
      : Trainer(network, optimizer, LossOptions{.type = loss}) {}
  Trainer(Layer* network, Optimizer* optimizer, const LossOptions& loss);
  Trainer(Layer* network, Optimizer* optimizer, const Loss* loss);

  /// Goes on from the network's and the optimiser's present state. Fails, naming the place, on
  /// data that is not finite; throws `Diverged` if training blows up.
  History fit(const BatchSource& train, const Config& config,
              const BatchSource* validation = nullptr);
  History fit(const BatchSource& train) { return fit(train, Config()); }

  /// One update from all the rows of `data`, such as one new sample. Returns their loss before it.
  float step(const BatchSource& data);
  /// The same from one sample, with its class or its target values.
  float step(std::span<const float> in, int label);
  float step(std::span<const float> in, std::span<const float> targets);
  /// The mean loss, and in `gradient`, laid out as the parameters are, its gradient. For solvers
  /// that look at all rows at once.
  float gradient(const BatchSource& data, std::span<float> gradient, int threads = 0);
  Score evaluate(const BatchSource& data, int threads = 0) const;

  /// The workspace that steps of `batch_size` rows need, without clipping or threads.
  size_t floats_needed(int batch_size) const;
  /// Takes that workspace from `memory` and not from the heap.
  void use_memory(std::span<float> memory) { stepper_.use_memory(memory); }
  /// That workspace, the parameters and the optimiser's moments together. For an `MLP`,
  /// `mlp_training_floats` gives it at compile time.
  size_t total_floats_needed(int batch_size) const;
  /// Lends `memory` to all three, so that training allocates nothing. The optimiser starts afresh.
  /// Freeze layers before this.
  void use_memory_for_all(std::span<float> memory);

 private:
  class Run;
  struct Sample;

  const Loss& loss() const { return own_loss_ ? *own_loss_ : standard_loss_; }
  const Layer* skipped_activation() const;
  Objective objective(const BatchSource& data) const;
  float step_by_fit(const BatchSource& data);
  float step_by_fit(const Sample& sample);
  float step_on(const Sample& sample);
  Dataset as_dataset(const Sample& sample) const;
#if MOONLET_PORTABLE
  bool prepare_row(const BatchSource& data);
  bool prepare_row(const Sample& sample);
  float row_loss(const Sample& sample);
  float row_loss(const Batch& row, float scale);
  void update_row(const float* in, float rate_factor);
#endif

  Layer* network_;
  Optimizer* optimizer_;
  StandardLoss standard_loss_;
  const Loss* own_loss_ = nullptr;
  Stepper stepper_;
};

}  // namespace moonlet
