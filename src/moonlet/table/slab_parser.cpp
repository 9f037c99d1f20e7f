#include "moonlet/table/slab_parser.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "moonlet/table/cell_text.hpp"
#include "moonlet/table/dates.hpp"
#include "moonlet/table/evidence.hpp"
#include "moonlet/table/numbers.hpp"
#include "moonlet/table/short_number.hpp"

namespace moonlet {
namespace {

constexpr std::string_view kNoCell = "";
constexpr double kNoValue = std::numeric_limits<double>::quiet_NaN();

/// The argument of --type, quoted for a shell if it needs to be.
std::string type_argument(const ColumnPlan& column, std::string_view type) {
  const bool plain = std::all_of(column.name.begin(), column.name.end(), [](char c) {
    return is_letter(c) || is_digit(c) || c == '_' || c == '.' || c == '-';
  });
  if (plain) return fmt::format("{}={}", column.name, type);
  std::string quoted;
  for (const char c : printable(column.name)) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return fmt::format("'{}={}'", quoted, type);
}

std::string not_utf8(std::string_view cell, const ColumnPlan& column) {
  return fmt::format(
      "column {} has {}, which is not UTF-8 text. Pass --encoding with the file's "
      "encoding, such as windows-1252.",
      in_quotes(column.name), in_quotes(cell));
}

bool repeats_header(std::span<const std::string_view> fields, const Layout& layout) {
  // The lengths come first: copying a field that has only just been stored stalls the processor.
  if (!layout.has_header || fields.front().size() != layout.names.front().size()) return false;
  // Numbers that are also the names, such as 0,1,2, are data.
  return std::equal(fields.begin(), fields.end(), layout.names.begin(), layout.names.end()) &&
         fields.size() > 1 && !read_number(fields.back()).any();
}

}  // namespace

SlabParser::Fault SlabParser::stray(std::string_view cell, const ColumnPlan& column,
                                    const FilePlan& plan) {
  if (!is_utf8(cell)) return {not_utf8(cell, column)};
  const std::string& unit = column.notation.unit;
  const std::string retype =
      plan.types_are_fixed ? "" : fmt::format(", --type {}", type_argument(column, "category"));
  return {
      fmt::format("column {} holds {}s{}, but this cell is {}. Fix the cell, or pass --missing "
                  "if it marks a gap{} or --skip-bad-rows.",
                  in_quotes(column.name), type_name(column.type), unit.empty() ? "" : " in " + unit,
                  in_quotes(cell), retype)};
}

std::optional<SlabParser::Fault> SlabParser::parse_number(std::string_view cell,
                                                          const ColumnPlan& column,
                                                          const FilePlan& plan, double& value) {
  const Notation& notation = column.notation;
  const NumberReadings readings = read_number(cell);
  if (!readings.any()) return stray(cell, column, plan);
  const auto describe = [&] {
    return fmt::format("column {} has {}", in_quotes(column.name), in_quotes(cell));
  };
  const std::optional<double> number = readings.under(notation.decimal);
  if (!number && notation.decimal == 0) {
    return Fault{describe() +
                     ", and no cell shows whether that mark is a decimal one. Pass "
                     "--decimal . or --decimal ,",
                 false};
  }
  if (!number) {
    return Fault{
        fmt::format("{}, but its decimal mark was taken to be \"{}\". Fix the cell, or "
                    "pass --decimal or --skip-bad-rows.",
                    describe(), notation.decimal)};
  }
  if (std::isinf(*number)) {
    return Fault{describe() +
                 ", which is infinite. Fix the cell, or pass --missing if it marks a "
                 "gap, or --skip-bad-rows."};
  }
  if (readings.unit != notation.unit && *number != 0) return stray(cell, column, plan);
  value = *number;
  return std::nullopt;
}

std::optional<SlabParser::Fault> SlabParser::parse_date(std::string_view cell,
                                                        const ColumnPlan& column,
                                                        const FilePlan& plan, double& value) {
  const std::string& format = column.notation.date_format;
  if (const auto seconds = read_date_as(cell, format)) {
    value = *seconds;
    return std::nullopt;
  }
  if (!read_date(cell).any()) return stray(cell, column, plan);
  const auto argument = [&](std::string_view order) {
    return type_argument(column, fmt::format("date:{}", order));
  };
  return Fault{
      fmt::format("column {} has {}, {}. Pass --type {} or --type {}.", in_quotes(column.name),
                  in_quotes(cell),
                  format.empty() ? "and no cell shows whether the day or the month is first"
                                 : "but its dates were taken to be " + printable(format),
                  argument(kDayFirst), argument(kMonthFirst)),
      !format.empty()};
}

std::optional<SlabParser::Fault> SlabParser::parse_value(std::string_view cell,
                                                         const ColumnPlan& column,
                                                         const FilePlan& plan, double& value) {
  const Notation& notation = column.notation;
  const bool is_number = column.type == ColumnType::NUMBER;
  const bool is_missing =
      cell.empty() || (!notation.missing.empty() && is_marked_missing(cell, notation.missing));
  if (is_number && !is_missing) {
    if (plan.is_guess && has_leading_zeros(cell)) return Fault{"the sample had no leading zeros."};
    if (notation.unit.empty() && read_plain_number(cell, notation.decimal, value))
      return std::nullopt;
  }
  value = kNoValue;
  if (is_missing || is_gap_marker(cell)) return std::nullopt;
  return is_number ? parse_number(cell, column, plan, value)
                   : parse_date(cell, column, plan, value);
}

std::optional<SlabParser::Fault> SlabParser::check_category(std::string_view cell,
                                                            const ColumnPlan& column,
                                                            const FilePlan& plan) {
  if (plan.is_guess &&
      (column.markers == Markers::GAPS || read_number(cell).any() || read_date(cell).any())) {
    return Fault{"the sample may have misjudged this column."};
  }
  if (!is_utf8(cell)) return Fault{not_utf8(cell, column), false};
  if (column.markers == Markers::NA_IS_ERROR && cell == "NA" && category_of(cell, column)) {
    return Fault{fmt::format("the target {} has \"NA\", which could be a class or a gap. Pass "
                             "--missing NA to skip such rows, or --missing '' to keep the class.",
                             in_quotes(column.name)),
                 false};
  }
  return std::nullopt;
}

std::optional<SlabParser::Fault> SlabParser::parse_row(std::span<const std::string_view> fields,
                                                       const FilePlan& plan) {
  const Layout& layout = *plan.layout;
  if (!layout.fits(fields)) {
    const bool is_short = fields.size() < layout.names.size();
    return Fault{
        fmt::format("this row has {}, but the table has {}: {} column {}. Fix the row, or pass "
                    "--skip-bad-rows.",
                    count_of(fields.size(), "field"), count_of(layout.names.size(), "column"),
                    is_short ? "it stops before" : "it goes on after",
                    in_quotes(is_short ? layout.names[fields.size()] : layout.names.back()))};
  }
  if (repeats_header(fields, layout)) {
    return Fault{"this row repeats the header. Remove it, or pass --skip-bad-rows."};
  }
  const std::size_t width = plan.columns.size();
  const std::size_t stride = result_.tile_rows;
  if (row_in_tile_ == stride) {
    tile_start_ += stride * width;
    row_in_tile_ = 0;
  }
  if (result_.cells.size() < tile_start_ + stride * width)
    result_.cells.resize(tile_start_ + stride * width);
  double* values = result_.cells.data() + tile_start_ + row_in_tile_;
  const Step* steps = steps_.data();
  // Cells near the slab's end, and unescaped ones that lie elsewhere, cannot be loaded as a word.
  const auto slab_start = reinterpret_cast<std::uintptr_t>(slab_.data());
  const std::size_t loadable = slab_.size() - std::min(slab_.size(), kShortNumberReach);
  for (std::size_t i = 0; i < width; ++i) {
    const Step step = steps[i];
    const std::string_view& cell = step.field < fields.size() ? fields[step.field] : kNoCell;
    if (step.is_plain_number &&
        reinterpret_cast<std::uintptr_t>(cell.data()) - slab_start < loadable &&
        read_short_number(cell, step.decimal, values[i * stride])) {
      continue;
    }
    if (!step.is_category) {
      if (auto fault = parse_value(cell, plan.columns[i], plan, values[i * stride])) return fault;
      continue;
    }
    auto& dictionary = result_.dictionaries[i];
    const std::size_t known = dictionary.texts().size();
    values[i * stride] = dictionary.code_of(cell);
    if (dictionary.texts().size() == known) continue;
    if (auto fault = check_category(cell, plan.columns[i], plan)) return fault;
  }
  return std::nullopt;
}

void SlabParser::parse(std::string_view slab, const FilePlan& plan) {
  Result& result = result_;
  result.rows = result.bad_rows = result.bare_rows = 0;
  result.jumps.clear();
  result.problem.reset();
  result.dictionaries.resize(plan.columns.size());
  for (auto& dictionary : result.dictionaries) dictionary.clear();

  slab_ = slab;
  tile_start_ = row_in_tile_ = 0;
  // Odd, so that a row's cells fall into different sets of the cache.
  constexpr std::size_t kMostTileRows = 248;
  result.tile_rows = std::min(slab.size() / 8 / plan.columns.size(), kMostTileRows) | 1;
  steps_.clear();
  for (const ColumnPlan& column : plan.columns) {
    const Notation& notation = column.notation;
    steps_.push_back(
        {static_cast<std::uint32_t>(column.field), notation.decimal,
         column.type == ColumnType::NUMBER && notation.unit.empty() && notation.missing.empty(),
         column.type == ColumnType::CATEGORY});
  }

  RecordSplitter& splitter = splitter_.emplace(slab, plan.layout->separator);
  std::size_t expected_line = std::numeric_limits<std::size_t>::max();
  while (splitter.next()) {
    const std::size_t line = splitter.line();
    if (splitter.is_blank()) {
      result.bare_rows += splitter.fields().size() > 1 ? 1 : 0;
    } else if (auto fault = parse_row(splitter.fields(), plan)) {
      if (!plan.skip_bad_rows || plan.is_guess || !fault->is_the_rows_own) {
        result.problem = Problem{line, std::move(fault->message)};
        return;
      }
      if (result.bad_rows++ == 0) result.first_bad_line = line;
    } else {
      if (line != expected_line) result.jumps.push_back({result.rows, line});
      expected_line = line + 1;
      ++result.rows;
      ++row_in_tile_;
    }
  }
  result.lines = splitter.line();
  if (splitter.fault() != RecordSplitter::Fault::NONE) {
    result.problem = Problem{splitter.line(), splitter.describe_fault()};
  }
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

}  // namespace moonlet
