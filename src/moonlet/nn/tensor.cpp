#include "moonlet/nn/tensor.hpp"

#include <algorithm>

#include "moonlet/base/error.hpp"
#include "moonlet/kernels/arithmetic.hpp"

namespace moonlet {

Tensor::Tensor(int rows, int cols, float value) : rows_(rows), cols_(cols) {
  if (rows < 0 || cols < 0) fail("Tensor: the shape %d x %d has a negative size.", rows, cols);
  values_.assign(static_cast<size_t>(rows) * cols, value);
}

Tensor::Tensor(const ConstMatrix& values) : Tensor(values.rows(), values.cols()) {
  kernels::copy(values, view());
}

Tensor Tensor::of(std::initializer_list<std::initializer_list<float>> rows) {
  Tensor tensor(static_cast<int>(rows.size()),
                rows.size() == 0 ? 0 : static_cast<int>(rows.begin()->size()));
  int index = 0;
  for (const auto& row : rows) {
    if (static_cast<int>(row.size()) != tensor.cols()) {
      fail("Tensor: row %d has %d values, but row 0 has %d.", index, static_cast<int>(row.size()),
           tensor.cols());
    }
    std::copy(row.begin(), row.end(), tensor.view().row(index++));
  }
  return tensor;
}

void Tensor::fail_outside(int row, int col) const {
  fail("Tensor: (%d, %d) is outside its %d rows and %d columns.", row, col, rows_, cols_);
}

}  // namespace moonlet
