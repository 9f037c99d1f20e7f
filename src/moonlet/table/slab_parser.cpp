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

SlabParser::Fault misfit(std::size_t fields, const Layout& layout) {
  const bool is_short = fields < layout.names.size();
  return {
      fmt::format("this row has {}, but the table has {}: {} column {}. Fix the row, or pass "
                  "--skip-bad-rows.",
                  count_of(fields, "field"), count_of(layout.names.size(), "column"),
                  is_short ? "it stops before" : "it goes on after",
                  in_quotes(is_short ? layout.names[fields] : layout.names.back()))};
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

void SlabParser::start_tile() {
  const std::size_t size = result_.tile_rows * steps_.size();
  const std::size_t start = result_.rows * steps_.size();
  std::vector<double>& cells = result_.cells;
  if (cells.size() < start + size) return cells.resize(start + size);
  // Another core has read these lines. Taking them back one by one would stall every row.
  std::fill_n(cells.data() + start, size, 0.0);
}

std::size_t SlabParser::split_rows(std::size_t most, const Layout& layout) {
  RecordSplitter& splitter = *splitter_;
  const std::span<const Step> steps = steps_;
  std::size_t count = 0;
  while (count < most && splitter.fault() == RecordSplitter::Fault::NONE && splitter.next()) {
    const std::span<const std::string_view> fields = splitter.fields();
    if (fields.front().empty() && splitter.is_blank()) {
      result_.bare_rows += fields.size() > 1 ? 1 : 0;
      continue;
    }
    std::string_view* texts = &texts_[count * steps.size()];
    Row& row = rows_[count++];
    row.line = splitter.line();
    row.fault.reset();
    if (!layout.fits(fields)) {
      row.fault = misfit(fields.size(), layout);
    } else if (repeats_header(fields, layout)) {
      row.fault = Fault{"this row repeats the header. Remove it, or pass --skip-bad-rows."};
    }
    for (const Step& step : steps) {
      *texts++ = step.field < fields.size() ? fields[step.field] : kNoCell;
    }
  }
  return count;
}

void SlabParser::parse_column(std::size_t column, std::span<Row> rows, double* values,
                              const FilePlan& plan) {
  const Step step = steps_[column];
  const std::size_t width = steps_.size();
  const std::string_view* texts = texts_.data() + column;
  if (step.is_category) {
    Dictionary<std::string_view>& dictionary = dictionaries_[column];
    for (std::size_t r = 0; r < rows.size(); ++r) {
      if (rows[r].fault) continue;
      const std::size_t known = dictionary.texts().size();
      values[r] = dictionary.code_of(texts[r * width]);
      if (dictionary.texts().size() == known) continue;
      rows[r].fault = check_category(texts[r * width], plan.columns[column], plan);
    }
    return;
  }
  // Cells near the slab's ends, and unescaped ones that lie elsewhere, cannot be loaded as words.
  const auto first = reinterpret_cast<std::uintptr_t>(slab_.data()) + kLongFractionLead;
  const std::size_t margins = std::min(slab_.size(), kLongFractionLead + kShortNumberReach);
  const std::size_t loadable = step.is_plain_number ? slab_.size() - margins : 0;
  for (std::size_t r = 0; r < rows.size(); ++r) {
    const std::string_view cell = texts[r * width];
    if (reinterpret_cast<std::uintptr_t>(cell.data()) - first < loadable &&
        (read_short_number(cell, step.decimal, values[r]) ||
         read_long_fraction(cell, step.decimal, values[r]))) {
      continue;
    }
    if (!rows[r].fault) rows[r].fault = parse_value(cell, plan.columns[column], plan, values[r]);
  }
}

bool SlabParser::keep_sound_rows(std::span<Row> rows, double* values, const FilePlan& plan) {
  Result& result = result_;
  std::size_t kept = 0;
  for (std::size_t r = 0; r < rows.size(); ++r) {
    Row& row = rows[r];
    if (row.fault) {
      if (!plan.skip_bad_rows || plan.is_guess || !row.fault->is_the_rows_own) {
        result.problem = Problem{row.line, std::move(row.fault->message)};
        return false;
      }
      if (result.bad_rows++ == 0) result.first_bad_line = row.line;
      continue;
    }
    for (std::size_t i = 0; kept != r && i < steps_.size(); ++i) {
      values[i * result.tile_rows + kept] = values[i * result.tile_rows + r];
    }
    if (row.line != expected_line_) result.jumps.push_back({result.rows + kept, row.line});
    expected_line_ = row.line + 1;
    ++kept;
  }
  result.rows += kept;
  return true;
}

/// Here, since the slab's text is in this core's cache and only one thread can merge a column.
void SlabParser::list_categories(const FilePlan& plan) {
  const std::size_t width = plan.columns.size();
  const std::size_t tile = result_.tile_rows;
  result_.categories.resize(width);
  for (std::size_t i = 0; i < width; ++i) {
    std::vector<Category>& list = result_.categories[i];
    list.clear();
    if (!steps_[i].is_category) continue;
    const auto add = [&](std::string_view cell) {
      const auto text = category_of(cell, plan.columns[i]);
      list.push_back(text ? Category{*text, hash_text(*text)} : Category{.is_gap = true});
    };
    const std::vector<std::string_view>& cells = dictionaries_[i].texts();
    if (result_.bad_rows == 0) {
      for (const std::string_view cell : cells) add(cell);
      continue;
    }
    // A skipped row must neither add a category nor change their order.
    std::vector<double> new_codes(cells.size(), -1);
    for (std::size_t row = 0; row < result_.rows; ++row) {
      double& code = result_.cells[row / tile * tile * width + i * tile + row % tile];
      const auto old = static_cast<std::size_t>(code);
      if (new_codes[old] < 0) {
        new_codes[old] = static_cast<double>(list.size());
        add(cells[old]);
      }
      code = new_codes[old];
    }
  }
}

void SlabParser::parse(std::string_view slab, const FilePlan& plan) {
  Result& result = result_;
  result.rows = result.bad_rows = result.bare_rows = 0;
  result.jumps.clear();
  result.problem.reset();
  dictionaries_.resize(plan.columns.size());
  for (auto& dictionary : dictionaries_) dictionary.clear();

  slab_ = slab;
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

  // A few rows at a time, column by column: the loops are tight, and their branches predictable.
  constexpr std::size_t kCellsAtATime = 2048;
  const std::size_t width = steps_.size();
  rows_.resize(std::min(std::max<std::size_t>(kCellsAtATime / width, 8), result.tile_rows));
  texts_.resize(rows_.size() * width);
  const RecordSplitter& splitter = splitter_.emplace(slab, plan.layout->separator);
  expected_line_ = std::numeric_limits<std::size_t>::max();
  for (;;) {
    const std::size_t in_tile = result.rows % result.tile_rows;
    const std::size_t most = std::min(rows_.size(), result.tile_rows - in_tile);
    const std::span rows(rows_.data(), split_rows(most, *plan.layout));
    if (rows.empty()) break;
    if (in_tile == 0) start_tile();
    double* values = &result.cells[(result.rows - in_tile) * width + in_tile];
    for (std::size_t i = 0; i < width; ++i) {
      parse_column(i, rows, values + i * result.tile_rows, plan);
    }
    if (!keep_sound_rows(rows, values, plan)) return;
  }
  result.lines = splitter.line();
  list_categories(plan);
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
