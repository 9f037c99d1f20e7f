#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "moonlet/fit/rows/fold.hpp"
#include "moonlet/model/model.hpp"
#include "moonlet/table/dictionary.hpp"

namespace moonlet {

/// Some rows of a table that may be too large for memory.
struct Chunk {
  Examples examples = Table();
  /// For each row, a number that rises through the files, whichever rank read it. A table
  /// that is all in memory has none.
  std::vector<std::uint64_t> positions = {};

  std::size_t rows() const { return examples.table.rows(); }
  bool is_whole_table() const { return positions.empty(); }
  std::uint64_t position(std::size_t row) const { return is_whole_table() ? row : positions[row]; }
};

/// A category's code, or else the value.
inline double cell_of(const Column& column, std::size_t row) {
  return column.is_category() ? column.codes[row] : column.values[row];
}
/// A missing number differs from none.
inline bool cells_differ(const Column& column, std::size_t a, std::size_t b) {
  return std::abs(cell_of(column, a) - cell_of(column, b)) > 0;
}
/// Makes each of a column's numbers a category, spelt as a file would.
void convert_to_category(Column& column);

/// SplitMix64's finaliser.
std::uint64_t mix_bits(std::uint64_t x);

/// In [0, 1), and as good as random for keys that differ in any way.
double unit_hash(std::uint64_t key, std::uint64_t salt);

/// For each row, a hash of its cells in `columns`, which is the same in whichever chunk they stand.
/// With no columns, it is of the array's cells.
std::vector<std::uint64_t> hash_cells(const Examples& examples,
                                      std::span<const std::size_t> columns);

/// Numbers the distinct keys from 0, in order of appearance.
RowList number_keys(std::span<const std::uint64_t> keys);

/// 0, 1, … `count` − 1.
std::vector<std::uint32_t> first_rows(std::size_t count);
std::vector<std::size_t> first_columns(std::size_t count);

/// Joins rows of chunks, each of which numbers its categories in its own way.
class ChunkJoiner {
 public:
  /// Saves moving the columns as they grow.
  explicit ChunkJoiner(std::size_t expected_rows = 0) : expected_rows_(expected_rows) {}

  /// `rows` are in rising order. `positions` is the whole chunk's, or empty.
  void add(const Examples& chunk, std::span<const std::uint32_t> rows,
           std::span<const std::uint64_t> positions = {});
  std::size_t rows() const { return table_.rows(); }
  /// It is empty afterwards.
  Chunk take();

 private:
  void start(const Examples& chunk);
  void add_categories(std::size_t column, const Column& from, std::span<const std::uint32_t> rows);

  std::size_t expected_rows_;
  Table table_;
  std::vector<Dictionary> dictionaries_;
  DenseArray array_;
  std::vector<std::uint64_t> positions_;
};

}  // namespace moonlet
