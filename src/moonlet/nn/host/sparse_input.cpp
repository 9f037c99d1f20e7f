#include "moonlet/nn/sparse_input.hpp"

#include <algorithm>
#include <typeinfo>

#include "moonlet/base/error.hpp"
#include "moonlet/kernels/parallel.hpp"
#include "moonlet/nn/dense.hpp"
#include "moonlet/nn/mlp.hpp"
#include "moonlet/nn/temporary.hpp"

namespace moonlet {

void check_structure(const SparseMatrix& matrix) {
  if (matrix.rows < 0 || matrix.cols < 1 || !matrix.starts) {
    fail("a sparse matrix needs the starts of its rows, and at least one column.");
  }
  for (int r = 0; r < matrix.rows; ++r) {
    if (matrix.begin(r) < 0 || matrix.end(r) < matrix.begin(r)) {
      fail("sparse row %d ends before it starts. The starts must rise from 0.", r);
    }
  }
  const auto is_outside = [&](int32_t column) { return column < 0 || column >= matrix.cols; };
  for (int r = 0; r < matrix.rows; ++r) {
    if (std::any_of(matrix.columns + matrix.begin(r), matrix.columns + matrix.end(r), is_outside)) {
      fail("sparse row %d has an entry outside the columns 0 to %d.", r, matrix.cols - 1);
    }
  }
}

void check_takes_sparse(const Layer& network) {
  const std::type_info& type = typeid(network);
  if (type == typeid(Dense)) return;
  if ((type == typeid(Sequential) || type == typeid(MLP)) && network.child_count() > 0) {
    return check_takes_sparse(network.child(0));
  }
  fail("a %s layer cannot read sparse rows. Start the network with a Dense, in a plain Sequential.",
       network.kind());
}

void predict_sparse(const Layer& network, const SparseMatrix& in, const Matrix& out, int threads) {
  network.prepare();
  check_structure(in);
  check_takes_sparse(network);
  network.check_in_width(in.cols);
  if (out.rows() != in.rows || out.cols() != network.out_width(in.cols)) {
    fail("predict gives %d x %d outputs, but has room for %d x %d.", in.rows,
         network.out_width(in.cols), out.rows(), out.cols());
  }
  constexpr int kTileRows = 96;
  const size_t floats = network.workspace_floats({kTileRows}, in.cols);
  const int tiles = divide_up(in.rows, kTileRows);
  parallel_for(tiles, threads, [&](int tile) {
    const Range rows = even_part(in.rows, tiles, tile);
    with_temporary(floats, [&](std::span<float> memory) {
      const SparseMatrix part = in.slice_rows(rows.first, rows.count);
      Context context({rows.count}, memory);
      context.set_sparse_input(&part);
      network.forward({nullptr, rows.count, in.cols}, out.slice_rows(rows.first, rows.count),
                      context);
    });
  });
}

}  // namespace moonlet
