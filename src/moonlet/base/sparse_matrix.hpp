#pragma once

#include <cstddef>
#include <cstdint>

namespace moonlet {

/// A read-only view of compressed sparse rows, laid out as SciPy's CSR. Row r has the entries from
/// `starts[r]` up to `starts[r + 1]`, in any order; entries in one place add up.
struct SparseMatrix {
  const float* values = nullptr;
  const int32_t* columns = nullptr;
  const int64_t* starts = nullptr;
  int rows = 0;
  int cols = 0;
  const uint32_t* picks = nullptr;  ///< If set, row r of the view is row `picks[r]` of the arrays.

  int64_t begin(int r) const { return starts[picks ? picks[r] : r]; }
  int64_t end(int r) const { return starts[(picks ? picks[r] : r) + size_t{1}]; }

  SparseMatrix slice_rows(int first, int count) const {
    if (picks) return {values, columns, starts, count, cols, picks + first};
    return {values, columns, starts + first, count, cols};
  }
};

}  // namespace moonlet
