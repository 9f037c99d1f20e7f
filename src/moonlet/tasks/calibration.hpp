#pragma once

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

/// Sets the decoder's scales and offsets so that its probabilities come true as often as they say.
/// This also takes out the lean that class weights gave the network.
void calibrate(std::span<const HeldOutRow> rows, const TargetValues& truth, Decoder& decoder);

/// The order statistics that conformal intervals need, from one target's held-out errors.
std::vector<float> summarize_errors(std::vector<float> sizes, std::size_t most);

}  // namespace moonlet
