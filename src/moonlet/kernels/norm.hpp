#pragma once

#include "moonlet/base/matrix.hpp"

namespace moonlet::kernels {

/// out = (in − mean) / sqrt(variance + epsilon) × scale + shift, over each row.
struct RowNorm {
  const float* scale = nullptr;
  const float* shift = nullptr;  ///< May be null.
  float epsilon = 0;
  bool centers = true;  ///< Otherwise the mean counts as 0, which is RMS normalisation.
};

void normalize_rows(const RowNorm& norm, const ConstMatrix& in, const Matrix& out);
/// Sets `grad_in`, and adds to `grad_scale`.
void normalize_rows_backward(const RowNorm& norm, const ConstMatrix& in,
                             const ConstMatrix& grad_out, const Matrix& grad_in, float* grad_scale);

/// Each column's mean, and its mean squared distance from that.
void column_moments(const ConstMatrix& in, float* means, float* variances);

/// out = (in − mean) / sqrt(variance + epsilon) × scale + shift, with each of these by column.
struct ColumnNorm {
  const float* means = nullptr;
  const float* variances = nullptr;
  const float* scale = nullptr;
  const float* shift = nullptr;
  float epsilon = 0;
  bool moments_of_input = true;  ///< If so, the gradient flows through them too.
};

void normalize_columns(const ColumnNorm& norm, const ConstMatrix& in, const Matrix& out);
/// Sets `grad_in`, and adds to `grad_scale` and `grad_shift`.
void normalize_columns_backward(const ColumnNorm& norm, const ConstMatrix& in,
                                const ConstMatrix& grad_out, const Matrix& grad_in,
                                float* grad_scale, float* grad_shift);

}  // namespace moonlet::kernels
