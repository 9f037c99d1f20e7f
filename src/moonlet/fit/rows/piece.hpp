#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "moonlet/model/model.hpp"
#include "moonlet/table/dictionary.hpp"

namespace moonlet {

/// Some rows of a table that may be too large for memory.
struct Piece {
  Examples examples = Table();
  /// For each row, a number that rises through the files, whichever rank read it.
  std::vector<std::uint64_t> positions = {};

  std::size_t rows() const { return examples.table.rows(); }
};

/// In [0, 1), and as good as random for keys that differ in any way.
double unit_hash(std::uint64_t key, std::uint64_t salt);

/// For each row, a hash of its cells in `columns`, which is the same in whichever piece they stand.
/// With no columns, it is of the array's cells.
std::vector<std::uint64_t> hash_cells(const Examples& examples,
                                      std::span<const std::size_t> columns);

/// 0, 1, … `count` − 1.
std::vector<std::uint32_t> first_rows(std::size_t count);
std::vector<std::size_t> first_columns(std::size_t count);

/// Joins rows of chunks, each of which numbers its categories in its own way.
class PieceJoiner {
 public:
  /// Saves moving the columns as they grow.
  explicit PieceJoiner(std::size_t expected_rows = 0) : expected_rows_(expected_rows) {}

  /// `rows` are in rising order. `positions` is the whole chunk's, or empty.
  void add(const Examples& chunk, std::span<const std::uint32_t> rows,
           std::span<const std::uint64_t> positions = {});
  std::size_t rows() const { return table_.rows(); }
  /// It is empty afterwards.
  Piece take();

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
