#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "moonlet/table/table.hpp"

namespace moonlet {

/// Builds comma-separated text in memory; the caller sends `take()` to a file or a pipe.
class CsvWriter {
 public:
  /// With `for_terminal`, text also goes through `printable`.
  explicit CsvWriter(bool for_terminal = false) : for_terminal_(for_terminal) {}

  /// Quotes where needed. Text that a spreadsheet would run as a formula gets a leading
  /// apostrophe, which our reader takes off again.
  void text(std::string_view value);
  /// The shortest digits that read back as the same value; NaN is an empty cell.
  void number(double value);
  void number(float value);
  /// Seconds since 1970 as "2024-01-31", with the time unless it is midnight.
  void date(double seconds);
  void cell(const Column& column, std::size_t row);
  void end_row();

  /// Writes `count` rows on several threads, in order. `write_cells` must not call `end_row`.
  void rows(std::size_t count, int threads,
            const std::function<void(CsvWriter&, std::size_t row)>& write_cells);

  /// Hands over what has been written, and starts afresh. Call it between rows.
  std::string take();

 private:
  void start_cell();

  std::string out_;
  std::size_t row_start_ = 0;
  bool row_has_cell_ = false;
  bool for_terminal_;
};

/// A whole table, with its header.
std::string to_csv(const Table& table, int threads = 0);

}  // namespace moonlet
