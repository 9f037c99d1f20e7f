#include "moonlet/columns/column_kind.hpp"

#include "moonlet/base/error.hpp"

namespace moonlet {

const ColumnKind& kind_of(const ColumnSchema& column) {
  switch (column.type) {
    case ColumnType::DATE:
      return date_kind();
    case ColumnType::CATEGORY:
      return category_kind();
    case ColumnType::NUMBER:
      break;
  }
  return number_kind();
}

const ColumnKind& ColumnEncoding::kind() const { return vocabulary ? text_kind() : kind_of(*this); }

std::pair<double, double> ColumnEncoding::usual_range() const {
  const double range = scale == 0 ? HUGE_VAL : highest - lowest;
  return {lowest - range, highest + range};
}

RawCells ColumnKind::only_gaps(const ColumnEncoding& column, const Column& cells) {
  if (cells.count_gaps() < cells.size()) {
    throw Error("column " + in_quotes(cells.name) + " must be a " +
                std::string(type_name(column.type)) + ", as it was in training, but is a " +
                std::string(type_name(cells.type)));
  }
  return {.column = &cells, .converted = std::vector<double>(cells.size(), NAN)};
}

}  // namespace moonlet
