#pragma once

// Sparse rows as a network's input, on hosts. The first `Dense` reads them as they are.

#include "moonlet/base/sparse_matrix.hpp"
#include "moonlet/nn/layer.hpp"

namespace moonlet {

/// Fails, naming the row, if an entry lies outside the columns or a row ends before it starts.
void check_structure(const SparseMatrix& matrix);

/// Fails unless a `Dense` is the only reader of the network's input.
void check_takes_sparse(const Layer& network);

/// As `Layer::predict`.
void predict_sparse(const Layer& network, const SparseMatrix& in, const Matrix& out,
                    int threads = 0);

}  // namespace moonlet
