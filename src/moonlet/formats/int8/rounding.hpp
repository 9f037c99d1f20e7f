#pragma once

// One stage's weights to integers, once the scales of its inputs and outputs are chosen.

#include <vector>

#include "moonlet/formats/int8/integer_network.hpp"
#include "moonlet/formats/int8/stages.hpp"

namespace moonlet::int8 {

/// The 16-bit values that a stage takes.
struct StageInput {
  Scaling scaling;
  std::vector<double> means;  ///< In real units, over the calibration rows.
  int largest;                ///< No integer can be larger than this in size.
};

/// For each output, the finest scale at which it can be given.
std::vector<float> finest_scales(const Stage& stage, const StageInput& in);

/// The layer, without its table. No scale in `out` is below `finest_scales`.
IntegerLayer round_stage(const Stage& stage, const StageInput& in, const Scaling& out);

}  // namespace moonlet::int8
