#pragma once

#include <span>

// Checking and scaling a table's own values, for hosts. `Real` is float or double.
namespace moonlet::kernels {

/// (x − center) × scale, clamped to ± limit.
inline float standardized(double x, double center, double scale, float limit) {
  const auto z = static_cast<float>((x - center) * scale);
  const float lowest = -limit;
  const float at_most = z > limit ? limit : z;
  return at_most < lowest ? lowest : at_most;
}

/// One entry for each value of a row.
struct RowScaling {
  const double* centers;
  const double* scales;
  const float* limits;
};

/// Returns whether the values were finite.
template <class Real>
bool standardize(std::span<const Real> row, const RowScaling& scaling, float* out);

/// One entry for each value of a row.
struct RowBounds {
  std::span<const double> lows, highs;
  std::span<const double> gaps;  ///< What a NaN counts as.
};

template <class Real>
bool all_within(const Real* rows, int count, const RowBounds& bounds);
/// No NaN is within them.
bool all_within(std::span<const double> column, double low, double high);

}  // namespace moonlet::kernels
