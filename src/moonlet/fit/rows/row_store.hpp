#pragma once

#include <functional>
#include <optional>

#include "moonlet/fit/rows/chunk.hpp"
#include "moonlet/io/memory_limit.hpp"
#include "moonlet/io/temporary_file.hpp"

namespace moonlet {

/// A table of any size, as packed chunks in a temporary file. With ranks, each stores a part, and
/// all must make the same calls after `finish`.
///
/// The rows alone decide where chunks end, so nothing that is built on them depends on the threads.
class RowStore {
 public:
  static constexpr std::size_t kFewestRowsInSample = 100;

  /// Up to `most_in_memory` bytes need no file. `ranks` is null if this process has all the rows.
  RowStore(const MemoryBound& memory, std::size_t most_in_memory, Ranks* ranks,
           NoteCallback on_note);

  /// Of ranks that all read the same files, this is number `index` of `count`.
  void take_turns(int index, int count);
  /// Adds rows of the file with this number. Each file's rows come in order.
  void add(const Examples& chunk, std::size_t file);
  void finish();
  void move_to_disk();

  const MemoryBound& memory() const { return memory_; }
  Ranks* ranks() const { return ranks_; }
  /// The columns, and the array if there is one, with no rows.
  const Examples& shape() const { return shape_; }
  /// On all ranks.
  std::size_t rows() const { return rows_; }
  /// Differs if any cell does.
  std::uint64_t fingerprint() const { return fingerprint_; }
  /// The most rows that fit in `bytes` as one table, if each needs `more_per_row` too.
  std::size_t rows_within(std::size_t bytes, std::size_t more_per_row) const;
  /// The same for a fraction of the memory, but at least `kFewestRowsInSample`.
  std::size_t sample_size(double part, std::size_t more_per_row) const;
  /// The most that an average row takes in a table.
  double bytes_per_row() const;

  /// From now on, rows with a gap in one of these columns are passed over. Returns their number.
  std::size_t skip_rows_with_gaps(std::vector<std::size_t> columns);

  /// From now on, this column of numbers comes as a category.
  void read_as_category(std::size_t column);

  /// Only these columns, in this order, and perhaps others after them. Without a list, everything.
  using Columns = std::optional<std::vector<std::size_t>>;
  using Visit = std::function<void(const Chunk&)>;
  /// This rank's chunks, in order.
  void for_each(const Columns& columns, const Visit& visit) const;
  /// The same from the last to the first, giving their disk space back as it goes.
  void drain(const Visit& visit);

  /// Gives some of a chunk's rows, in rising order.
  using Pick = std::function<std::vector<std::uint32_t>(const Chunk&)>;
  /// The picked rows of all ranks, in the order of the files. Every rank gets the same.
  Chunk gather(const Columns& columns, const Pick& pick, std::size_t expected_rows = 0) const;
  /// All the rows, or about `count` of them, each as likely as any other.
  Chunk sample(std::size_t count) const;

 private:
  std::vector<std::size_t> row_sizes(const Examples& chunk) const;
  void end_chunk();
  void broadcast_shape();
  std::vector<std::size_t> with_required(const Columns& columns) const;
  Chunk read(std::size_t start, std::size_t end, const Columns& columns) const;

  MemoryBound memory_;
  Ranks* ranks_;
  NoteCallback on_note_;
  std::size_t most_in_memory_;
  TemporaryFile file_;
  std::vector<std::size_t> ends_;  ///< Of each chunk in the file.
  Examples shape_ = Table();
  std::optional<Examples> packed_shape_;  ///< Set once `shape_` has other types.
  std::vector<std::size_t> required_;
  std::size_t rows_ = 0;
  std::uint64_t fingerprint_ = 0;

  // What the rows take as a table.
  std::size_t cell_bytes_ = 0;      ///< In one row.
  double text_bytes_ = 0;           ///< If no two cells shared a text.
  double distinct_text_bytes_ = 0;  ///< If no two chunks did.

  // While rows are added.
  ChunkJoiner joiner_;
  std::size_t chunk_bytes_ = 0;
  std::size_t joined_bytes_ = 0;
  std::uint64_t next_position_ = 0;
  std::size_t chunks_met_ = 0;
  int turn_ = 0;
  int turns_ = 1;
};

/// Whether a row is in a sample of about `count` among `all`.
inline bool is_sampled(std::uint64_t position, std::size_t count, std::size_t all) {
  return unit_hash(position, 0x5A3B1E) * static_cast<double>(all) < static_cast<double>(count);
}

/// The rows of `chunk` for which `wanted(row)` holds.
template <class Wanted>
std::vector<std::uint32_t> rows_where(const Chunk& chunk, const Wanted& wanted) {
  std::vector<std::uint32_t> rows;
  const std::size_t count = chunk.rows();
  for (std::uint32_t row = 0; row < count; ++row) {
    if (wanted(row)) rows.push_back(row);
  }
  return rows;
}

}  // namespace moonlet
