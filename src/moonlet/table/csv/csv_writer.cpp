#include "moonlet/table/csv/csv_writer.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>
#include <vector>

#include "moonlet/io/cell_text.hpp"
#include "moonlet/io/text.hpp"
#include "moonlet/kernels/parallel.hpp"
#include "moonlet/table/dates.hpp"

namespace moonlet {
namespace {

template <class Float>
void append_shortest(std::string& out, Float value) {
  if (std::isnan(value)) return;
  std::array<char, 32> digits{};
  char* const first = digits.data();
  char* const last = first + digits.size();
  // A price of 100000 should not come out as 1e+05.
  const bool whole = std::abs(value) < 1e15 && value == std::floor(value);
  out.append(first, whole ? std::to_chars(first, last, value, std::chars_format::fixed).ptr
                          : std::to_chars(first, last, value).ptr);
}

/// Other separators are quoted too, since a spreadsheet may split at any of them.
bool needs_quotes(char c) {
  return c == ',' || c == '"' || c == '\n' || c == '\r' || c == ';' || c == '\t' || c == '|';
}

}  // namespace

void CsvWriter::start_cell() {
  if (row_has_cell_) out_ += ',';
  row_has_cell_ = true;
}

void CsvWriter::text(std::string_view value) {
  start_cell();
  std::string escaped;
  if (for_terminal_) {
    escaped = printable(value);
    value = escaped;
  }
  const bool quote = std::any_of(value.begin(), value.end(), needs_quotes);
  if (quote) out_ += '"';
  if (looks_like_formula(value)) out_ += '\'';
  if (!quote) {
    out_ += value;
    return;
  }
  for (const char c : value) out_.append(c == '"' ? 2 : 1, c);
  out_ += '"';
}

void CsvWriter::number(double value) {
  start_cell();
  append_shortest(out_, value);
}

void CsvWriter::number(float value) {
  start_cell();
  append_shortest(out_, value);
}

void CsvWriter::date(double seconds) {
  start_cell();
  if (!std::isnan(seconds)) out_ += format_date(seconds);
}

void CsvWriter::cell(const Column& column, std::size_t row) {
  if (column.is_gap(row)) {
    start_cell();
  } else if (column.is_category()) {
    text(column.categories[static_cast<std::size_t>(column.codes[row])]);
  } else if (column.is_date()) {
    date(column.values[row]);
  } else {
    number(column.values[row]);
  }
}

void CsvWriter::end_row() {
  if (out_.size() == row_start_) out_ += "\"\"";  // Readers skip an empty line.
  out_ += '\n';
  row_start_ = out_.size();
  row_has_cell_ = false;
}

void CsvWriter::rows(std::size_t count, int threads,
                     const std::function<void(CsvWriter&, std::size_t)>& write_cells) {
  if (count == 0) return;
  const auto write_rows = [&](CsvWriter& writer, std::size_t first, std::size_t last) {
    for (std::size_t row = first; row < std::min(count, last); ++row) {
      write_cells(writer, row);
      writer.end_row();
    }
  };
  // The first row shows how many make a task worth a thread.
  constexpr std::size_t kBytesPerTask = 1 << 16;
  const std::size_t start = out_.size();
  write_rows(*this, 0, 1);
  const std::size_t step = kBytesPerTask / (out_.size() - start) + 1;
  std::vector<std::string> parts((count - 1 + step - 1) / step);
  parallel_for(static_cast<int>(parts.size()), threads, [&](int task) {
    const auto index = static_cast<std::size_t>(task);
    CsvWriter writer(for_terminal_);
    write_rows(writer, 1 + index * step, 1 + (index + 1) * step);
    parts[index] = writer.take();
  });
  std::size_t size = out_.size();
  for (const std::string& part : parts) size += part.size();
  out_.reserve(size);
  for (const std::string& part : parts) out_ += part;
  row_start_ = out_.size();
}

std::string CsvWriter::take() {
  row_start_ = 0;
  return std::exchange(out_, {});
}

std::string to_csv(const Table& table, int threads) {
  CsvWriter writer;
  for (const Column& column : table.columns) writer.text(column.name);
  writer.end_row();
  writer.rows(table.rows(), threads, [&](CsvWriter& part, std::size_t row) {
    for (const Column& column : table.columns) part.cell(column, row);
  });
  return writer.take();
}

}  // namespace moonlet
