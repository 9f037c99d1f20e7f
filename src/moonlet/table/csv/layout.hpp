#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "moonlet/io/text.hpp"
#include "moonlet/table/read_options.hpp"

namespace moonlet {

/// Where a file's table starts, and what its rows look like.
struct Layout {
  char separator = ',';
  std::vector<std::string> names;
  bool has_header = false;
  std::size_t title_lines = 0;  ///< Lines with text above the table.
  std::size_t data_offset = 0;  ///< The bytes before the first row of data.
  std::size_t data_line = 1;
  std::size_t fewest_fields = 0;  ///< Less than the names, if the last columns have none.
  std::size_t most_fields = 0;    ///< More than the names, if rows end with separators.

  /// Whether a row has a sound number of fields.
  bool fits(std::span<const std::string_view> fields) const;
};

/// The start of a file, up to a line end.
struct FileHead {
  std::string_view name;
  std::string_view text;
  bool is_final = true;  ///< No more text will be offered.
};

/// Finds the separator and the header, with the help of the `expected` names if there are any.
/// Returns nothing if the head is not final and more of it would help.
std::optional<Layout> find_layout(const FileHead& head, const ReadOptions& options,
                                  const NameIndex& expected);

}  // namespace moonlet
