#include "moonlet/io/text_table.hpp"

#include <algorithm>

#include "moonlet/io/text.hpp"

namespace moonlet {
namespace {

constexpr std::size_t kMostCellBytes = 72;

}  // namespace

void TextTable::add(std::vector<std::string> cells) {
  for (std::string& cell : cells) {
    if (cell.size() > kMostCellBytes) {
      std::size_t end = kMostCellBytes - 3;
      while (end > 0 && (cell[end] & 0xC0) == 0x80) --end;  // Not inside a character.
      cell = cell.substr(0, end) + "...";
    }
    cell = printable(cell);
  }
  rows_.push_back(std::move(cells));
}

std::string TextTable::text() const {
  std::vector<std::size_t> widths;
  for (const auto& row : rows_) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], display_width(row[i]));
    }
  }
  std::string text;
  for (const auto& row : rows_) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string padding(widths[i] - display_width(row[i]), ' ');
      const bool left = alignment_[std::min(i, alignment_.size() - 1)] == 'l';
      line += "  " + (left ? row[i] + padding : padding + row[i]);
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

}  // namespace moonlet
