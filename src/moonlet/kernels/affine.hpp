#pragma once

#include "moonlet/base/matrix.hpp"

// Arithmetic with one factor for each column. An output may be one of the inputs.
namespace moonlet::kernels {

/// out[r][c] = in[r][c] × scale[c] + shift[c]. A null `shift` stands for zeros.
void affine(const ConstMatrix& in, const float* scale, const float* shift, const Matrix& out);

/// Adds the sum over r of a[r][c] × b[r][c] to sums[c].
void add_column_products(const ConstMatrix& a, const ConstMatrix& b, float* sums);

}  // namespace moonlet::kernels
