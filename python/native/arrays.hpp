#pragma once

// NumPy arrays through the buffer protocol, which costs a tenth of what nb::ndarray does in a call.

#include <cstdint>
#include <optional>
#include <span>
#include <type_traits>

#include "moonlet/base/error.hpp"
#include "moonlet/base/matrix.hpp"
#include "moonlet/base/rounding.hpp"
#include "moonlet/base/sparse_matrix.hpp"
#include "python/native/bindings.hpp"

namespace moonlet::python {

enum class Element : std::uint8_t { FLOAT32, FLOAT64, INT32, INT64, OTHER };

template <class T>
inline constexpr Element kElementOf = std::is_same_v<T, float>          ? Element::FLOAT32
                                      : std::is_same_v<T, double>       ? Element::FLOAT64
                                      : std::is_same_v<T, std::int32_t> ? Element::INT32
                                                                        : Element::INT64;

/// Holds an array's memory in place. Make and destroy it with the GIL; read it without.
class Array {
 public:
  /// Anything but an aligned, C-ordered array of one or two axes has the element OTHER.
  explicit Array(nb::handle object);
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  ~Array();

  Element element() const { return element_; }
  bool is_matrix() const { return element_ != Element::OTHER && view_.ndim == 2; }
  int rows() const { return static_cast<int>(view_.shape[0]); }
  int cols() const { return view_.ndim == 2 ? static_cast<int>(view_.shape[1]) : 1; }

  template <class T>
  std::span<T> values() const {
    if (element_ != kElementOf<std::remove_const_t<T>> || (view_.readonly && !std::is_const_v<T>)) {
      throw Error("an array has the wrong type or order, or 2³¹ rows or more");
    }
    return {static_cast<T*>(view_.buf), static_cast<size_t>(view_.len) / sizeof(T)};
  }
  ConstMatrix matrix() const {
    const float* data = values<const float>().data();
    return {data, rows(), cols()};
  }

 private:
  Py_buffer view_ = {};
  Element element_ = Element::OTHER;
};

/// The same for floats or doubles, in any order or with any strides.
class Numbers {
 public:
  /// Anything else has no rows.
  explicit Numbers(nb::handle object);
  Numbers(const Numbers&) = delete;
  Numbers& operator=(const Numbers&) = delete;
  ~Numbers();

  bool is_wide() const { return element_ == Element::FLOAT64; }
  bool is_valid() const { return is_wide() || element_ == Element::FLOAT32; }
  bool is_matrix() const { return is_valid() && view_.ndim == 2; }
  /// A matrix in C's order.
  bool is_packed() const { return is_packed_; }
  int rows() const { return is_valid() ? static_cast<int>(view_.shape[0]) : 0; }
  int cols() const { return is_matrix() ? static_cast<int>(view_.shape[1]) : 1; }

  /// Calls `use` with a pointer to the row's first value, of the array's own type.
  template <class Use>
  void with_row(int row, const Use& use) const {
    const Py_ssize_t first = row * row_step_;
    is_wide() ? use(static_cast<const double*>(view_.buf) + first)
              : use(static_cast<const float*>(view_.buf) + first);
  }
  /// For a packed array that is not wide.
  const float* packed_floats(int row) const {
    return static_cast<const float*>(view_.buf) + row * row_step_;
  }
  template <class Real>
  void copy_column(int column, Range rows, Real* to, size_t stride) const {
    with_row(rows.first, [=, step = row_step_, skipped = column * col_step_](const auto* from) {
      for (int r = 0; r < rows.count; ++r) {
        to[r * stride] = static_cast<Real>(from[skipped + r * step]);
      }
    });
  }
  /// In C's order.
  void copy_rows(Range rows, float* to) const;

 private:
  Py_buffer view_ = {};
  Element element_ = Element::OTHER;
  bool is_packed_ = false;
  Py_ssize_t row_step_ = 0, col_step_ = 0;  ///< In values.
};

/// The tuple (float32 values, int32 columns, int64 starts, width), checked.
class SparseArrays {
 public:
  explicit SparseArrays(nb::handle parts);
  const SparseMatrix& matrix() const { return matrix_; }

 private:
  Array values_;
  Array columns_;
  Array starts_;
  SparseMatrix matrix_;
};

void import_numpy();
/// An uninitialised array, with one axis if there are no `cols`.
nb::object new_array(Element element, size_t rows, std::optional<size_t> cols = {});

}  // namespace moonlet::python
