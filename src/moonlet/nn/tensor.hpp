#pragma once

#include <initializer_list>
#include <span>
#include <vector>

#include "moonlet/base/matrix.hpp"
#include "moonlet/kernels/activation.hpp"

namespace moonlet {

/// A row-major matrix of floats that owns its values.
class Tensor {
 public:
  Tensor() = default;
  Tensor(int rows, int cols, float value = 0);
  /// From rows of values: `Tensor::of({{1, 2}, {3, 4}})`.
  static Tensor of(std::initializer_list<std::initializer_list<float>> rows);
  explicit Tensor(const ConstMatrix& values);

  int rows() const { return rows_; }
  int cols() const { return cols_; }
  size_t size() const { return values_.size(); }
  float* data() { return values_.data(); }
  const float* data() const { return values_.data(); }
  float& at(int row, int col) { return values_[checked_position(row, col)]; }
  float at(int row, int col) const { return values_[checked_position(row, col)]; }

  std::span<float> span() { return values_; }
  std::span<const float> span() const { return values_; }
  Matrix view() { return {data(), rows_, cols_}; }
  ConstMatrix view() const { return {data(), rows_, cols_}; }

  /// The last activation of the network that gave these values, so that no loss applies it again.
  ActType activation() const { return activation_; }

 private:
  friend class Layer;

  size_t checked_position(int row, int col) const {
    if (row < 0 || row >= rows_ || col < 0 || col >= cols_) fail_outside(row, col);
    return static_cast<size_t>(row) * cols_ + col;
  }
  [[noreturn]] void fail_outside(int row, int col) const;

  std::vector<float> values_;
  int rows_ = 0;
  int cols_ = 0;
  ActType activation_ = ActType::LINEAR;
};

}  // namespace moonlet
