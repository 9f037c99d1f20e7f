#pragma once

// Eight bits for each input: the narrowest point of the integer network.

#include <vector>

#include "moonlet/formats/int8/integer_network.hpp"
#include "moonlet/formats/int8/stages.hpp"

namespace moonlet::int8 {

/// A scaling that covers each column of `features`, for a network that starts with `first`.
Scaling input_scaling(const Tensor& features, const Stage& first);

/// In rising order.
std::vector<float> sorted_column(const Tensor& values, int column);

}  // namespace moonlet::int8
