#pragma once

// What every file format offers. sources/open_source.hpp picks the format of a path.

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "moonlet/base/archive.hpp"
#include "moonlet/base/message.hpp"
#include "moonlet/table/examples.hpp"
#include "moonlet/table/read_options.hpp"

namespace moonlet {

/// Files of one format, with the same columns. The path "-" is standard input.
struct DataFiles {
  std::vector<std::string> paths;
  std::string labels = {};  ///< The targets of an array, as an array or a table.
  ReadOptions options = {};
};

/// What the caller will do with the columns of a training table.
struct ColumnRoles {
  std::vector<std::string> targets = {};  ///< Rows with a gap in one are skipped and counted.
  std::vector<std::string> ignored = {};  ///< A source may leave these unread.
  bool last_is_target = true;             ///< With no `targets`: the last column not ignored.
  /// If set, the last column is sought among those for which this gives false, such as weights.
  std::function<bool(const std::string& name)> has_other_role = {};
};

/// The columns that a model wants from new files. Chunks hold `columns` and then `keep`, with one
/// row for each row of the files. Only empty cells and the user's own marks are gaps in a category:
/// `NameIndex::find_category` settles the rest.
struct ColumnRequest {
  std::vector<ColumnSchema> columns;  ///< Each must be there, and is read as its type.
  std::vector<std::string> keep;      ///< Each must be there, and is passed on as text.
  std::size_t labels = 0;             ///< How many of the last `columns` are not inputs.
};

/// How a table is read a chunk at a time. Only the choice of files applies to prediction.
struct Streaming {
  /// The types may come from the start of each file, if reading throws when the rest casts doubt on
  /// them. That saves a pass. It is not for pipes, which could not be read again.
  bool guesses_types = false;
  /// A pipe is kept between two passes: this much in memory, and the rest in a temporary file.
  std::size_t most_held = SIZE_MAX;

  // For processes that each read some of the files, and must agree on the types.
  std::size_t first_file = 0;
  std::size_t end_file = SIZE_MAX;
  /// Called for every file: overwrites what it is shown with the values of one who reads that file.
  std::function<void(std::size_t file, const Serialize&)> broadcast = {};
};

struct ReadRequest {
  /// A model's columns. Without them, the cells and `roles` decide the columns and their types.
  std::optional<ColumnRequest> model = {};
  ColumnRoles roles = {};
  /// Unset if the caller will hold every row. Training rows must then come as one chunk, but only a
  /// source with `most_bytes` is asked for them so.
  std::optional<Streaming> streaming = Streaming();
};

/// What a source did, besides giving rows.
struct ReadReport {
  std::vector<std::size_t> targets = {};  ///< For training: indices into a chunk's columns.
  std::vector<std::string> unread = {};   ///< Those of `roles.ignored` that chunks lack.
  Notes notes = {};
};

/// The rows of some `DataFiles`. Bad input throws an `Error` that names the file, the place in it
/// and the remedy. Errors and notes are safe to print.
class TableSource {
 public:
  /// Gets at least one row, and their file's index in `DataFiles::paths`. Each chunk has its own
  /// `categories`. It may move the rows away, or leave them, so that their memory serves again.
  using TakeChunk = std::function<void(Examples& chunk, std::size_t file)>;

  virtual ~TableSource() = default;

  /// Gives all the rows in order, in constant memory. Unless a file is a pipe, it can be repeated.
  virtual ReadReport read(const ReadRequest& request, const TakeChunk& take) const = 0;

  /// The most memory that the rows could take as one table, if the files' sizes show that.
  virtual std::optional<double> most_bytes() const { return std::nullopt; }
};

}  // namespace moonlet
