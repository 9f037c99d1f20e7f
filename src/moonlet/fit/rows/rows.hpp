#pragma once

#include <memory>

#include "moonlet/fit/rows/row_store.hpp"

namespace moonlet {

/// The training rows, whether they are in memory, on disk or divided between ranks. Decisions are
/// made on samples, and totals are taken in passes. A table in memory is the case in which every
/// sample is everything, and a pass has one chunk.
///
/// Every rank must make the same calls, and gets the same samples.
class Rows {
 public:
  /// With a store, `examples` has only its columns.
  Rows(Examples examples, std::unique_ptr<RowStore> store);

  /// Null for a table in memory.
  RowStore* store() const { return store_.get(); }
  /// Null if this process has all the rows.
  Ranks* ranks() const { return store_ ? store_->ranks() : nullptr; }
  /// On all ranks.
  std::size_t count() const { return store_ ? store_->rows() : sample_->rows(); }

  /// Returns how many rows have a gap in one of these columns.
  std::size_t skip_rows_with_gaps(const std::vector<std::size_t>& columns);
  /// From now on, this column of numbers comes as a category.
  void read_as_category(std::size_t column);
  /// Moves a table from memory into an empty store.
  void move_to(std::unique_ptr<RowStore> store);

  /// A uniform sample. It has the columns alone before `draw_sample`, and after `drop_sample`.
  const Chunk& sample() const { return *sample_; }
  const Table& table() const { return sample_->examples.table; }
  /// The categories of `inputs` are normalised. Those of the targets are not, since a caller may
  /// know its classes by their positions.
  void draw_sample(std::span<const std::size_t> inputs, std::size_t targets);
  void drop_sample();

  // Each of these gives at least `columns`, but in no fixed place: find them by name.

  /// This rank's rows, in order.
  void for_each(const RowStore::Columns& columns, const RowStore::Visit& visit) const;
  /// At least the rows that `pick` gives, for a decision that a uniform sample would get wrong.
  std::shared_ptr<const Chunk> gather(const RowStore::Columns& columns,
                                      const RowStore::Pick& pick) const;
  /// The rows that `pick` may give on average.
  std::size_t gather_size() const;
  /// Like `gather`, with all columns, and as the last use of a table in memory.
  Chunk take(const RowStore::Pick& pick);

 private:
  std::unique_ptr<RowStore> store_;
  std::shared_ptr<Chunk> sample_;
};

/// Throws unless the smallest sample fits. `room_per_row` is a row's bytes, over the fraction of
/// the memory that such rows have.
void require_sample(const MemoryBound& memory, double room_per_row);

}  // namespace moonlet
