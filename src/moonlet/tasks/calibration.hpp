#pragma once

// Last corrections to a decoder, from what the trained network gives.

#include <cstdint>
#include <span>
#include <vector>

#include "moonlet/tasks/targets.hpp"

namespace moonlet {

/// A network's outputs for a row that it never learnt from.
struct HeldOutRow {
  std::uint32_t row;
  const float* outputs;
};

struct HeldOutOutputs {
  std::span<const HeldOutRow> rows;
  const TargetValues& truth;
  /// They are the latest rows. Their errors are then partly of a drift, which the saved network has
  /// learnt since and the future need not repeat.
  bool drifts = false;
};

/// Sets one scale for all logits and an offset for each, for the least log loss. This also takes
/// out the lean that class weights gave the network.
void calibrate_logits(const HeldOutOutputs& held_out, Decoder& decoder);

/// Not a median, a quantile, a geometric mean or a robust mean.
bool predicts_means(const Decoder& decoder);

/// Moves the offsets until the mean prediction, floor and all, is the decoder's baseline: gradient
/// descent stops short of that on a rare or heavy-tailed target. `rows` are a random sample of the
/// training rows, and `outputs` the saved network's for them.
void match_totals(std::span<const std::uint32_t> rows, std::span<const float> outputs,
                  const TargetValues& truth, Decoder& decoder);

}  // namespace moonlet
