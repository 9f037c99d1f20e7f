#pragma once

#include <cstdint>

#include "moonlet/base/matrix.hpp"
#include "moonlet/kernels/loss.hpp"
#include "moonlet/kernels/shuffle.hpp"

namespace moonlet {

struct Batch {
  ConstMatrix inputs;
  Targets targets;

  int rows() const { return inputs.rows(); }
  Batch slice(int first, int count) const {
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

  /// The `count` rows from position `first` of an epoch. `order` is null for the stored order;
  /// otherwise its `key()` tells the epochs apart. An epoch's batches are asked for in turn, and
  /// each must stay valid until the next. `picks` has room for `count` row numbers.
  virtual Batch batch(size_t first, int count, const Shuffle* order, uint32_t* picks) const = 0;
};

}  // namespace moonlet
