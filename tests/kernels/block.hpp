#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "moonlet/base/matrix.hpp"
#include "tests/support/numbers.hpp"

namespace moonlet::test {

/// How a matrix lies in memory. Outputs cannot be picked, so they take PICKED as STRIDED.
enum class Layout : uint8_t { PACKED, STRIDED, PICKED };

inline constexpr Layout kLayouts[] = {Layout::PACKED, Layout::STRIDED, Layout::PICKED};

/// Random values, unaligned, with NaN between the rows and nothing after the last.
class Input {
 public:
  Input(int rows, int cols, Layout layout, uint64_t seed, float limit = 1) {
    const size_t stride = cols + (layout == Layout::PACKED ? 0 : 3);
    values_ = random_values(1 + (rows - 1) * stride + cols, seed, limit);
    for (size_t i = 1; i < values_.size(); ++i) {
      if ((i - 1) % stride >= static_cast<size_t>(cols)) values_[i] = NAN;
    }
    for (int r = 0; layout == Layout::PICKED && r < rows; ++r) {
      picks_.push_back(Random(seed).bits(r) % rows);
    }
    view_ = {&values_[1], rows, cols, stride, picks_.empty() ? nullptr : picks_.data()};
  }
  /// As a ReLU would leave them, which makes the kernels skip zeros.
  void zero_negatives() {
    for (float& value : values_) value = value < 0 ? 0 : value;
  }
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;

  const ConstMatrix& view() const { return view_; }
  double at(int r, int c) const { return view_.at(r, c); }

 private:
  std::vector<float> values_;
  std::vector<uint32_t> picks_;
  ConstMatrix view_;
};

/// An exact result, and how far from it float arithmetic may land.
struct Expected {
  double value = 0;
  double tolerance = 0;
};

/// A matrix for a kernel to write, with guard values before, between and after its rows.
class Output {
 public:
  Output(int rows, int cols, Layout layout = Layout::PACKED) {
    const size_t stride = cols + (layout == Layout::PACKED ? 0 : 5);
    values_.assign(rows * stride + 2 * kMargin, kGuard);
    view_ = {&values_[kMargin], rows, cols, stride};
    for (int r = 0; r < rows; ++r) std::fill_n(view_.row(r), cols, NAN);
  }
  explicit Output(const ConstMatrix& start, Layout layout = Layout::PACKED)
      : Output(start.rows(), start.cols(), layout) {
    for (int r = 0; r < start.rows(); ++r) std::copy_n(start.row(r), start.cols(), view_.row(r));
  }
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  const Matrix& view() const { return view_; }
  float* data() const { return view_.data(); }
  std::span<const float> with_guards() const { return values_; }

  /// Whether the guards stand and each value is near `expected(row, col)`.
  template <class Reference>
  testing::AssertionResult matches(const Reference& expected) const {
    for (int r = 0; r < view_.rows(); ++r) {
      for (int c = 0; c < view_.cols(); ++c) {
        const Expected truth = expected(r, c);
        const double error = std::abs(view_.at(r, c) - truth.value);
        if (error <= truth.tolerance) continue;
        return testing::AssertionFailure()
               << "(" << r << ", " << c << ") is " << view_.at(r, c) << ", not " << truth.value
               << ": off by " << error << " where " << truth.tolerance << " is allowed";
      }
    }
    const size_t written = values_.size() - std::count(values_.begin(), values_.end(), kGuard);
    if (written == static_cast<size_t>(view_.rows()) * view_.cols()) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "a value outside the matrix was written";
  }

 private:
  static constexpr float kGuard = -7777.25f;
  static constexpr size_t kMargin = 67;

  std::vector<float> values_;
  Matrix view_;
};

}  // namespace moonlet::test
