#include "moonlet/table/cells.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "moonlet/io/cell_text.hpp"
#include "moonlet/table/dates.hpp"
#include "moonlet/table/numbers.hpp"

namespace moonlet {
namespace {

std::string describe(std::string_view cell, const ColumnPlan& column) {
  return "column " + in_quotes(column.name) + " has " + in_quotes(cell);
}

Message type_option(const ColumnPlan& column, const std::string& type) {
  return option("type", printable(column.name) + "=" + type);
}

/// A cell that is not of its column's type.
CellFault stray(std::string_view cell, const ColumnPlan& column) {
  if (!is_utf8(cell)) return {not_utf8(cell, column)};
  constexpr std::size_t kLongestMark = 20;  // A longer text is unlikely to mark a gap.
  const std::string& unit = column.notation.unit;
  return {"column " + in_quotes(column.name) + " holds " + std::string(type_name(column.type)) +
          (unit.empty() ? "s" : "s in " + unit) + ", but this cell is " + in_quotes(cell) +
          ". Fix the cell, or pass " +
          (cell.size() <= kLongestMark ? option("missing", printable(cell)) : option("missing")) +
          " if it marks a gap" +
          (column.type_is_fixed ? Message() : ", or " + type_option(column, "category")) +
          or_skip_bad_rows()};
}

std::optional<CellFault> parse_number(std::string_view cell, const ColumnPlan& column,
                                      double& value) {
  const Notation& notation = column.notation;
  const NumberReadings readings = read_number(cell);
  if (!readings.any()) return stray(cell, column);
  const std::optional<double> number = readings.under(notation.decimal);
  if (!number && notation.decimal == 0) {
    return CellFault{describe(cell, column) +
                         ", and no cell shows whether that mark is a decimal one. Pass " +
                         option("decimal", ".") + " or " + option("decimal", ","),
                     false};
  }
  if (!number) {
    return CellFault{describe(cell, column) + ", but its decimal mark was taken to be \"" +
                     notation.decimal + "\". Fix the cell, or pass " + option("decimal") +
                     or_skip_bad_rows()};
  }
  if (std::isinf(*number)) {
    return CellFault{describe(cell, column) + ", which is infinite. Fix the cell, or pass " +
                     option("missing") + " if it marks a gap" + or_skip_bad_rows()};
  }
  if (readings.unit != notation.unit && *number != 0) return stray(cell, column);
  value = *number;
  return std::nullopt;
}

std::optional<CellFault> parse_date(std::string_view cell, const ColumnPlan& column,
                                    double& value) {
  const std::string& format = column.notation.date_format;
  if (const auto seconds = read_date_as(cell, format)) {
    value = *seconds;
    return std::nullopt;
  }
  if (!read_date(cell).any()) return stray(cell, column);
  return CellFault{describe(cell, column) +
                       (format.empty() ? ", and no cell shows whether the day or the month is first"
                                       : ", but its dates were taken to be " + printable(format)) +
                       ". Pass " + type_option(column, "date:" + std::string(kDayFirst)) + " or " +
                       type_option(column, "date:" + std::string(kMonthFirst)) + ".",
                   !format.empty()};
}

}  // namespace

Markers markers_for(const TypeVotes& votes, const std::vector<std::string>& missing,
                    bool is_target) {
  if (std::find(missing.begin(), missing.end(), "") != missing.end()) return Markers::KEPT;
  if (votes.texts == 0) return Markers::GAPS;
  return is_target ? Markers::NA_IS_ERROR : Markers::GAPS_BUT_NA;
}

std::optional<CellFault> parse_value(std::string_view cell, const ColumnPlan& column,
                                     double& value) {
  const Notation& notation = column.notation;
  const bool is_number = column.is_number();
  const bool is_missing =
      cell.empty() || (!notation.missing.empty() && is_marked_missing(cell, notation.missing));
  if (is_number && !is_missing && notation.unit.empty() &&
      read_plain_number(cell, notation.decimal, value)) {
    return std::nullopt;
  }
  value = std::numeric_limits<double>::quiet_NaN();
  if (is_missing || is_gap_marker(cell)) return std::nullopt;
  return is_number ? parse_number(cell, column, value) : parse_date(cell, column, value);
}

std::optional<std::string_view> category_of(std::string_view cell, const ColumnPlan& column) {
  if (cell.empty()) return std::nullopt;
  if (column.markers == Markers::VERBATIM) return without_formula_guard(cell);
  if (is_marked_missing(cell, column.notation.missing)) return std::nullopt;
  if (column.markers != Markers::KEPT && is_gap_marker(cell)) {
    // Namibia, sodium, and people called Nan or Null.
    const bool may_be_a_word = equals_in_any_case(cell, "na") || cell == "Nan" || cell == "Null";
    if (column.markers == Markers::GAPS || !may_be_a_word) return std::nullopt;
  }
  return without_zero_fraction(without_formula_guard(cell));
}

Message not_utf8(std::string_view cell, const ColumnPlan& column) {
  return describe(cell, column) + ", which is not UTF-8 text." +
         if_offered(" Pass " + option("encoding") +
                    " with the file's encoding, such as windows-1252.");
}

Message or_skip_bad_rows() { return if_offered(", or pass " + option("skip-bad-rows")) + "."; }

}  // namespace moonlet
