#pragma once

#include <cfloat>

#include "moonlet/columns/encoder.hpp"
#include "moonlet/kernels/raw_values.hpp"

namespace moonlet {

/// Shows quickly that rows of raw values hold no infinity, and nothing for
/// `TableEncoder::count_unusual_rows` to count.
class UsualValues {
 public:
  explicit UsualValues(const Encoder& encoder) {
    for (int input = 0; input < encoder.raw_width(); ++input) {
      const ColumnEncoding& column = encoder.columns()[encoder.column_of(input)];
      const auto [low, high] = column.usual_range();
      lows_.push_back(column.is_category() && !column.vocabulary ? 0 : std::max(low, -DBL_MAX));
      highs_.push_back(std::min(high, DBL_MAX));
      gaps_.push_back(column.gaps > 0 ? lows_.back() : -HUGE_VAL);
    }
  }

  template <class Real>
  bool cover(const Real* raw, int rows) const {
    return kernels::all_within(raw, rows, {lows_, highs_, gaps_});
  }

 private:
  std::vector<double> lows_, highs_, gaps_;
};

}  // namespace moonlet
