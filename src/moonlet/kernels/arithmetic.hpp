#pragma once

#include <span>

#include "moonlet/base/config.hpp"
#include "moonlet/base/matrix.hpp"

// Element-wise arithmetic. An output may be one of the inputs.
namespace moonlet::kernels {

void copy(const ConstMatrix& in, const Matrix& out);
void add(const ConstMatrix& a, const ConstMatrix& b, const Matrix& out);
void multiply(const ConstMatrix& a, const ConstMatrix& b, const Matrix& out);
void scale(const ConstMatrix& in, float factor, const Matrix& out);

/// out[c] = the sum of column c, added to what `out` held if `accumulate` is set.
void sum_columns(const ConstMatrix& in, float* out, bool accumulate = false);

/// Moves `average` the fraction `weight` of the way to `values`.
void blend(std::span<const float> values, float weight, std::span<float> average);

Total sum_of_squares(std::span<const float> values);
bool all_finite(std::span<const float> values);

}  // namespace moonlet::kernels
