#include "moonlet/table/csv/grid.hpp"

#include <algorithm>
#include <span>

#include "moonlet/kernels/delimiters.hpp"
#include "moonlet/table/table.hpp"

namespace moonlet {

bool Grid::may_be_no_data(std::size_t row, const Layout& layout) const {
  bool is_blank = true;
  bool is_header = layout.has_header;
  for (std::size_t field = 0; field < width_ && (is_blank || is_header); ++field) {
    const std::string_view cell = Column::unwrap(column(field).raw(row));
    is_blank = is_blank && cell.empty();
    is_header = is_header && cell == layout.names[field];
  }
  return is_blank || is_header;
}

std::size_t Grid::split(std::string_view text, const Layout& layout, std::size_t most) {
  const std::size_t width = width_ = layout.names.size();
  if (width < layout.fewest_fields || width > std::min(layout.most_fields, kMaxColumns)) return 0;
  text_ = text.data();
  const std::size_t room = most * width + kernels::kSpareDelimiters;
  if (delimiters_.size() <= room) delimiters_.resize(room + 1, UINT32_MAX);
  const std::span offsets(&delimiters_[1], room);
  // No cell in so little text can be too long.
  const auto found =
      kernels::find_delimiters(text.substr(0, kMaxCellBytes), layout.separator, offsets);

  // If the line feeds are as many as the rows and each ends one, then no row holds another.
  const std::size_t rows = found.count / width;
  if (found.line_feeds != rows) return 0;
  const char initial = layout.names.front()[0];
  std::size_t usual = std::min(rows, most);
  for (std::size_t row = 0; row < rows; ++row) {
    if (text[offsets[row * width + width - 1]] != '\n') return 0;
    const char first = text[bytes(row)];
    if ((may_be_space(first) || first == '"' || first == layout.separator || first == initial) &&
        may_be_no_data(row, layout)) {
      usual = std::min(usual, row);
    }
  }
  return usual;
}

}  // namespace moonlet
