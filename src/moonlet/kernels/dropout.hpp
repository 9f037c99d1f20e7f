#pragma once

#include "moonlet/base/matrix.hpp"
#include "moonlet/base/random.hpp"

namespace moonlet::kernels {

/// Zeroes a value if `random.uniform((first_row + row) × cols + col)` is below `rate`, and divides
/// the others by 1 − rate. It is its own backward pass.
void dropout(const ConstMatrix& in, float rate, Random random, int first_row, const Matrix& out);

}  // namespace moonlet::kernels
