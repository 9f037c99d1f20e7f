#pragma once

#include <cstdint>

#include "moonlet/base/config.hpp"
#include "moonlet/base/matrix.hpp"
#include "moonlet/base/sparse_matrix.hpp"
#include "moonlet/kernels/loss.hpp"
#include "moonlet/kernels/shuffle.hpp"

namespace moonlet {

struct Batch {
  ConstMatrix inputs;
  Targets targets;
#if !MOONLET_PORTABLE
  /// If set, `inputs` has a shape but no data, and row r is row `targets.position(r)` of this.
  const SparseMatrix* sparse = nullptr;

  SparseMatrix sparse_rows() const {
    if (!sparse) return {};
    SparseMatrix whole = *sparse;
    whole.picks = targets.picks;
    return whole.slice_rows(targets.picks ? 0 : static_cast<int>(targets.first_row), rows());
  }
#endif

  int rows() const { return inputs.rows(); }
  Batch slice(int first, int count) const {
#if !MOONLET_PORTABLE
    if (sparse) return {{nullptr, count, inputs.cols()}, targets.from_row(first), sparse};
#endif
    return {inputs.slice_rows(first, count), targets.from_row(first)};
  }
};

/// Where `Trainer` gets its rows.
class BatchSource {
 public:
  virtual ~BatchSource() = default;

  virtual size_t rows() const = 0;
  virtual int features() const = 0;
  /// Classes, or target values in a row.
  virtual int outputs() const = 0;
  virtual bool has_labels() const = 0;
  /// Losses are divided by this, so that only the ratios between weights matter.
  virtual float mean_weight() const { return 1; }
#if !MOONLET_PORTABLE
  /// Whether its batches have sparse inputs.
  virtual bool is_sparse() const { return false; }
#endif

  /// The `count` rows from position `first` of an epoch. `order` is null for the stored order;
  /// otherwise its `key()` tells the epochs apart. An epoch's batches are asked for in turn, and
  /// each must stay valid until the next. `picks` has room for `count` row numbers.
  virtual Batch batch(size_t first, int count, const Shuffle* order, uint32_t* picks) const = 0;
};

/// Fails, naming the data and the place, on an input or a target that is NaN or infinite.
void check_finite(const BatchSource& data, const char* name);

}  // namespace moonlet
