#pragma once

#include "moonlet/formats/int8/integer_network.hpp"
#include "moonlet/model/model.hpp"

namespace moonlet::int8 {

/// The model's network in integers, with ranges that suit these rows.
IntegerNetwork quantize(const Model& model, const Table& calibration);

/// `model` with `network` in the place of its own, for scoring.
Model with_network(const Model& model, IntegerNetwork network);

}  // namespace moonlet::int8
