#pragma once

#include "moonlet/base/sparse_matrix.hpp"
#include "moonlet/kernels/dense.hpp"

// A dense layer on sparse inputs, for hosts. `threads` never changes a result.
namespace moonlet::kernels {

/// As `dense_forward`.
void sparse_forward(const DenseLayer& layer, const SparseMatrix& in, const Matrix& out,
                    const Matrix& slopes, int threads);

/// As `dense_backward`, with no gradient for the input. Weights whose input is zero in every row
/// still reach their sink, so an optimiser moves them just as it would on the dense rows.
void sparse_backward(const SparseMatrix& in, const ConstMatrix& delta, const Sink& weights,
                     const Sink& bias, int threads);

}  // namespace moonlet::kernels
