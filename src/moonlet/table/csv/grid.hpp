#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "moonlet/io/cell_text.hpp"
#include "moonlet/table/csv/layout.hpp"

namespace moonlet {

/// Splits the usual rows in bulk: those of one line, with a field for each name, and neither blank
/// nor like the header. It agrees with `RecordSplitter`, which takes all other rows.
class Grid {
 public:
  struct Column {
    const char* text;
    const std::uint32_t* delimiters;  ///< The first is the one before the first row's cell.
    std::size_t stride;
    bool ends_line;

    /// With its quotes and padding.
    std::string_view raw(std::size_t row) const {
      const std::uint32_t start = delimiters[row * stride] + 1;
      std::uint32_t end = delimiters[row * stride + 1];
      if (ends_line && end > 0 && text[end - 1] == '\r') --end;
      return {text + start, end - start};
    }

    static std::string_view unwrap(std::string_view cell) {
      if (cell.empty()) return cell;
      if (cell.front() == '"') {
        cell = {cell.data() + 1, cell.size() - 2};
        if (cell.empty()) return cell;
      }
      return may_be_space(cell.front()) || may_be_space(cell.back()) ? trim(cell) : cell;
    }
  };

  /// Takes up to `most` rows from the start of `text`, and returns how many, perhaps none.
  std::size_t split(std::string_view text, const Layout& layout, std::size_t most);

  std::size_t width() const { return width_; }
  Column column(std::size_t field) const {
    return {text_, &delimiters_[field], width_, field + 1 == width_};
  }
  /// The length of the first `rows` rows.
  std::uint32_t bytes(std::size_t rows) const { return delimiters_[rows * width_] + 1; }

 private:
  bool may_be_no_data(std::size_t row, const Layout& layout) const;

  const char* text_ = nullptr;
  std::size_t width_ = 0;
  std::vector<std::uint32_t> delimiters_;  ///< Their offsets, after a first of -1.
};

}  // namespace moonlet
