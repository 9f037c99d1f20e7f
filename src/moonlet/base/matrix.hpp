#pragma once

#include <cstddef>
#include <cstdint>

namespace moonlet {

/// A read-only view of rows of floats. Each row is contiguous, but rows may lie anywhere: a
/// shuffled batch points into its data set. Reach them through `row` or `at`.
class ConstMatrix {
 public:
  ConstMatrix() = default;
  ConstMatrix(const float* data, int rows, int cols)
      : ConstMatrix(data, rows, cols, static_cast<size_t>(cols)) {}
  /// With `picks`, row r of the view is row `picks[r]` of `data`.
  ConstMatrix(const float* data, int rows, int cols, size_t stride, const uint32_t* picks = nullptr)
      : data_(data), picks_(picks), stride_(stride), rows_(rows), cols_(cols) {}

  int rows() const { return rows_; }
  int cols() const { return cols_; }
  size_t stride() const { return stride_; }
  const float* data() const { return data_; }
  const uint32_t* picks() const { return picks_; }
  bool empty() const { return data_ == nullptr; }

  const float* row(int r) const {
    return data_ + (picks_ ? picks_[r] : static_cast<size_t>(r)) * stride_;
  }
  float at(int r, int c) const { return row(r)[c]; }

  /// Slices of an empty view are empty.
  ConstMatrix slice_rows(int first, int count) const {
    if (empty()) return {};
    if (picks_) return {data_, count, cols_, stride_, picks_ + first};
    return {row(first), count, cols_, stride_};
  }
  ConstMatrix slice_cols(int first, int count) const {
    if (empty()) return {};
    return {data_ + first, rows_, count, stride_, picks_};
  }

 private:
  const float* data_ = nullptr;
  const uint32_t* picks_ = nullptr;
  size_t stride_ = 0;
  int rows_ = 0;
  int cols_ = 0;
};

/// A writable view of evenly spaced rows. As with `std::span`, a const view still writes.
class Matrix : public ConstMatrix {
 public:
  Matrix() = default;
  Matrix(float* data, int rows, int cols) : ConstMatrix(data, rows, cols) {}
  Matrix(float* data, int rows, int cols, size_t stride) : ConstMatrix(data, rows, cols, stride) {}

  float* data() const { return const_cast<float*>(ConstMatrix::data()); }
  float* row(int r) const { return data() + static_cast<size_t>(r) * stride(); }
  float& at(int r, int c) const { return row(r)[c]; }

  Matrix slice_rows(int first, int count) const {
    return empty() ? Matrix() : Matrix(row(first), count, cols(), stride());
  }
  Matrix slice_cols(int first, int count) const {
    return empty() ? Matrix() : Matrix(data() + first, rows(), count, stride());
  }
};

}  // namespace moonlet
