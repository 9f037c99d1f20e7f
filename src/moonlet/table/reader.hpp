#pragma once

// Reads CSV and TSV files, plain or gzipped; the path "-" is standard input. Bad input throws an
// `Error` that names the file, line, column and remedy. Errors and notes are safe to print.

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "moonlet/base/message.hpp"
#include "moonlet/table/read_options.hpp"
#include "moonlet/table/table.hpp"
#include "moonlet/train/run_state.hpp"

namespace moonlet {

/// What the caller will do with the columns of a training table.
struct ColumnRoles {
  std::vector<std::string> targets;  ///< Rows with a gap in one of these are skipped and counted.
  std::vector<std::string> ignored;  ///< Never parsed, and absent from the table.
  bool last_is_target = true;        ///< With no `targets`: the last column that is not ignored.
  /// If set, the last column is sought among those for which this gives false, such as weights.
  std::function<bool(const std::string& name)> has_other_role = {};
};

struct TrainingTable {
  Table table;                       ///< In the order of the first file's columns; never empty.
  std::vector<std::size_t> targets;  ///< Indices into `table.columns`.
  Notes notes;                       ///< One line for each thing that the reader did.
};

/// Reads files with the same columns into one table. All of their cells decide the types.
TrainingTable read_table(const std::vector<std::string>& paths, const ReadOptions& options = {},
                         const ColumnRoles& roles = {});

/// The columns that a model wants from new files.
struct ColumnRequest {
  std::vector<ColumnSchema> columns;  ///< Each must be there, and is read as its type.
  std::vector<std::string> keep;      ///< Each must be there, and is passed on as text.
};

/// How a table is read a chunk at a time. Only the choice of files applies to prediction.
struct Streaming {
  /// The types come from the start of each file, and reading throws if the rest casts doubt on
  /// them. That saves a pass. It is not for pipes, which could not be read again.
  bool guesses_types = false;
  /// A pipe is kept between the two passes: this much in memory, and the rest in a temporary file.
  std::size_t most_held = SIZE_MAX;

  // For processes that each read some of the files, and must agree on the types.
  std::size_t first_file = 0;
  std::size_t end_file = SIZE_MAX;
  /// Called for every file: overwrites what it is shown with the values of one who reads that file.
  std::function<void(std::size_t file, const Serialize&)> share = {};
};

/// Reads files a chunk at a time, in constant memory.
class TableReader {
 public:
  /// For prediction. Chunks hold `request.columns`, then `request.keep` as categories, in that
  /// order, and have one row for each row of the files. Only empty cells and the user's own marks
  /// are gaps in a category: `NameIndex::find_category` settles the rest.
  TableReader(std::vector<std::string> paths, ReadOptions options, ColumnRequest request,
              const Streaming& streaming = {});

  /// For training on more than fits in memory: the chunks of what `read_table` would give.
  /// Unless it may guess, it goes through the files once here, to decide the types.
  TableReader(std::vector<std::string> paths, ReadOptions options, const ColumnRoles& roles,
              const Streaming& streaming = {});

  TableReader(TableReader&&) noexcept;
  TableReader& operator=(TableReader&&) noexcept;
  ~TableReader();

  /// Replaces `chunk` with the next rows, at least one, or returns false at the end. From a pipe it
  /// returns the rows that have arrived. Each chunk has its own `categories`.
  bool next(Table& chunk);

  /// Which file the latest chunk came from, counting those that this reader reads.
  std::size_t file() const;
  /// The columns of every chunk.
  const std::vector<ColumnSchema>& schema() const;
  /// For training: the targets, as indices into `schema()`.
  const std::vector<std::size_t>& targets() const;
  /// One line for each thing that the reader did; complete once `next` has returned false.
  Notes notes() const;

 private:
  friend TrainingTable read_table(const std::vector<std::string>&, const ReadOptions&,
                                  const ColumnRoles&);
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace moonlet
