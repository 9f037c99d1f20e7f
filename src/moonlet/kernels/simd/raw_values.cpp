// `Vec` has no doubles, so these loops are left to the compiler. They have no branches for that
// reason.

#include "moonlet/kernels/raw_values.hpp"

#include <type_traits>

#define MOONLET_KERNEL_FILE "moonlet/kernels/simd/raw_values.cpp"
#include "moonlet/kernels/each_target.hpp"

MOONLET_TARGET_BEGIN

template <class Real>
MOONLET_INLINE bool standardize_row(std::span<const Real> row, RowScaling by,
                                    float* __restrict out) {
  int failed = 0;
  for (size_t i = 0; i < row.size(); ++i) {
    out[i] = standardized(row[i], by.centers[i], by.scales[i], by.limits[i]);
    failed |= static_cast<float>(row[i] * 0) != 0;
  }
  return failed == 0;
}

bool standardize_floats(std::span<const float> row, const RowScaling& scaling, float* out) {
  return standardize_row(row, scaling, out);
}

bool standardize_doubles(std::span<const double> row, const RowScaling& scaling, float* out) {
  return standardize_row(row, scaling, out);
}

template <class Real>
MOONLET_INLINE bool rows_within(const Real* row, int count, RowBounds bounds) {
  int64_t failed = 0;
  for (int r = 0; r < count; ++r, row += bounds.lows.size()) {
    for (size_t i = 0; i < bounds.lows.size(); ++i) {
      const double given = row[i];
      const double gap = bounds.gaps[i];
      const double x = std::isnan(given) ? gap : given;
      failed |= int64_t{x < bounds.lows[i]} | int64_t{x > bounds.highs[i]};
    }
  }
  return failed == 0;
}

bool floats_within(const float* rows, int count, const RowBounds& bounds) {
  return rows_within(rows, count, bounds);
}

bool doubles_within(const double* rows, int count, const RowBounds& bounds) {
  return rows_within(rows, count, bounds);
}

bool column_within(std::span<const double> column, double low, double high) {
  int64_t within = 1;
  for (const double x : column) within &= int64_t{x >= low} & int64_t{x <= high};
  return within != 0;
}

MOONLET_TARGET_END

#if MOONLET_ONCE
namespace moonlet::kernels {

MOONLET_EXPORT(standardize_floats);
MOONLET_EXPORT(standardize_doubles);
MOONLET_EXPORT(floats_within);
MOONLET_EXPORT(doubles_within);
MOONLET_EXPORT(column_within);

template <class Real>
bool standardize(std::span<const Real> row, const RowScaling& scaling, float* out) {
  if constexpr (std::is_same_v<Real, float>) {
    return MOONLET_DISPATCH(standardize_floats)(row, scaling, out);
  } else {
    return MOONLET_DISPATCH(standardize_doubles)(row, scaling, out);
  }
}
template bool standardize(std::span<const float>, const RowScaling&, float*);
template bool standardize(std::span<const double>, const RowScaling&, float*);

template <class Real>
bool all_within(const Real* rows, int count, const RowBounds& bounds) {
  if constexpr (std::is_same_v<Real, float>) {
    return MOONLET_DISPATCH(floats_within)(rows, count, bounds);
  } else {
    return MOONLET_DISPATCH(doubles_within)(rows, count, bounds);
  }
}
template bool all_within(const float*, int, const RowBounds&);
template bool all_within(const double*, int, const RowBounds&);

bool all_within(std::span<const double> column, double low, double high) {
  return MOONLET_DISPATCH(column_within)(column, low, high);
}

}  // namespace moonlet::kernels
#endif
