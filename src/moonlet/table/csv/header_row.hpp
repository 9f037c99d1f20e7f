#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace moonlet {

/// A row from the start of a file that is not blank.
struct SampleRow {
  std::vector<std::string_view> cells;
  std::size_t line = 0;  ///< From 1.
  std::size_t begin = 0;
  std::size_t end = 0;
  std::size_t next_line = 0;
};

enum class RowKind : std::uint8_t { HEADER, DATA, UNCLEAR };

struct TableStart {
  std::size_t row = 0;
  RowKind kind = RowKind::HEADER;
};

/// The commonest number of cells in a row; the later rows win a tie, since titles come first.
std::size_t usual_width(std::span<const SampleRow> rows);

/// Finds the first row below any titles, and says whether it names the columns.
TableStart find_table_start(std::span<const SampleRow> rows);

}  // namespace moonlet
