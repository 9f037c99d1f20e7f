#pragma once

#include "moonlet/nn/scoring.hpp"
#include "moonlet/train/divided_rows.hpp"
#include "moonlet/train/stepper.hpp"

#if !MOONLET_PORTABLE
namespace moonlet {

/// What a `Trainer` does differently when its rows are divided between ranks.
///
/// Each rank finds the gradient of its part of a batch. It then gets the sum for one part of the
/// weights, updates that part, and passes it round. So all hold the same bytes whatever their
/// processors, and each has the moments only of its own part.
class Lockstep {
 public:
  Lockstep(Ranks& ranks, Layer& network, const BatchSource& train, const BatchSource* validation);

  Ranks& ranks() const { return ranks_; }
  const DividedRows& train() const { return train_; }
  const DividedRows& validation() const { return validation_; }

  struct Step {
    const Batch& batch;  ///< The latest of `train()`.
    float emphasis;
    Random random;
    StepThreads threads;
    float clip_norm;
  };
  /// As `Stepper::update`, with the loss of all ranks.
  float update(Stepper& stepper, const Step& step, const kernels::UpdateRule& rule,
               const ArenaState& state);
  /// Gives every rank all of them.
  void gather_moments(std::span<float> moments, const ArenaState& state);
  /// From this rank's score on its own validation rows.
  Score validation_score(Score own);

 private:
  void clip(std::span<float> part, float norm);

  Ranks& ranks_;
  std::span<float> weights_;
  DividedRows train_;
  DividedRows validation_;
  std::vector<std::span<float>> statistics_;
};

}  // namespace moonlet
#endif
