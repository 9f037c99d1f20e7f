#include "moonlet/table/csv/slab_parser.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <type_traits>

#include "moonlet/io/cell_text.hpp"
#include "moonlet/table/dates.hpp"
#include "moonlet/table/numbers.hpp"
#include "moonlet/table/type_votes.hpp"

namespace moonlet {
namespace {

constexpr std::string_view kNoCell = "";
constexpr std::size_t kMostTileRows = 247;
constexpr std::size_t kMargin = std::max(kernels::kDecimalReach, sizeof(TextWords));
static_assert(kMostTileRows <= kernels::kMostDecimals);

/// A column of cells that are unwrapped already, with the interface of `Grid::Column`.
struct SplitCells {
  const std::string_view* cells;
  std::size_t stride;

  std::string_view raw(std::size_t row) const { return cells[row * stride]; }
  static std::string_view unwrap(std::string_view cell) { return cell; }
};

CellFault misfit(std::size_t fields, const Layout& layout) {
  const bool is_short = fields < layout.names.size();
  return {fmt::format("this row has {}, but the table has {}: {} column {}. Fix the row",
                      count_of(fields, "field"), count_of(layout.names.size(), "column"),
                      is_short ? "it stops before" : "it goes on after",
                      in_quotes(is_short ? layout.names[fields] : layout.names.back())) +
          or_skip_bad_rows()};
}

/// `parse_value`, which for a guessed plan also refuses a number that could be a code.
std::optional<CellFault> parse_cell(std::string_view cell, const ColumnPlan& column,
                                    const FilePlan& plan, double& value) {
  if (plan.is_guess && column.is_number() && has_leading_zeros(cell) &&
      !is_marked_missing(cell, column.notation.missing)) {
    return CellFault{"the sample had no leading zeros."};
  }
  return parse_value(cell, column, value);
}

bool repeats_header(std::span<const std::string_view> fields, const Layout& layout) {
  // The lengths come first: copying a field that has only just been stored stalls the processor.
  if (!layout.has_header || fields.front().size() != layout.names.front().size()) return false;
  // Numbers that are also the names, such as 0,1,2, are data.
  return std::equal(fields.begin(), fields.end(), layout.names.begin(), layout.names.end()) &&
         fields.size() > 1 && !read_number(fields.back()).any();
}

}  // namespace

std::optional<CellFault> SlabParser::check_category(std::string_view cell, const ColumnPlan& column,
                                                    const FilePlan& plan) {
  if (plan.is_guess &&
      (column.markers == Markers::GAPS || read_number(cell).any() || read_date(cell).any())) {
    return CellFault{"the sample may have misjudged this column."};
  }
  if (!is_utf8(cell)) return CellFault{not_utf8(cell, column), false};
  if (column.markers == Markers::NA_IS_ERROR && cell == "NA" && category_of(cell, column)) {
    return CellFault{"the target " + in_quotes(column.name) +
                         " has \"NA\", which could be a class or a gap. Pass " +
                         option("missing", "NA") + " to skip such rows, or " +
                         option("missing", "") + " to keep the class.",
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

std::size_t SlabParser::split_rows(std::size_t most, const FilePlan& plan) {
  const Layout& layout = *plan.layout;
  RecordSplitter& splitter = *splitter_;
  const std::span<const Step> steps = steps_;
  std::size_t count = 0;
  while (count < most && splitter.fault() == RecordSplitter::Fault::NONE && splitter.next()) {
    const std::span<const std::string_view> fields = splitter.fields();
    const bool is_blank = fields.front().empty() && splitter.is_blank();
    if (is_blank && (fields.size() == 1 || !plan.keeps_bare_rows)) {
      result_.bare_rows += fields.size() > 1 ? 1 : 0;
      continue;
    }
    std::string_view* texts = &texts_[count * steps.size()];
    if (!is_blank && !layout.fits(fields)) {
      blame(count, misfit(fields.size(), layout));
    } else if (repeats_header(fields, layout)) {
      blame(count, CellFault{"this row repeats the header. Remove it" + or_skip_bad_rows()});
    }
    lines_[count++] = splitter.line();
    for (const Step& step : steps) {
      *texts++ = step.field < fields.size() ? fields[step.field] : kNoCell;
    }
  }
  return count;
}

void SlabParser::blame(std::size_t row, std::optional<CellFault> fault) {
  if (!fault || faults_[row]) return;
  faults_[row] = std::move(fault);
  has_faults_ = true;
}

std::int32_t SlabParser::code_of_new(std::size_t column, std::size_t row, std::string_view cell,
                                     std::uint32_t hash, const FilePlan& plan) {
  NewTexts& fresh = result_.new_texts[column];
  const auto count = static_cast<std::int32_t>(fresh.hashes.size());
  if (steps_[column].seems_unique) {
    fresh.texts.emplace_back(cell);
  } else if (const std::int32_t code = unknown_[column].code_of(cell, hash); code < count) {
    return fresh.first_code + code;
  }
  fresh.hashes.push_back(hash);
  const auto category = category_of(cell, plan.columns[column]);
  fresh.has_gap |= !category;
  fresh.has_respelling |= category && category->size() != cell.size();
  blame(row, check_category(cell, plan.columns[column], plan));
  return fresh.first_code + count;
}

template <class Cells>
void SlabParser::parse_texts(std::size_t column, Cells cells, std::span<double> codes,
                             const FilePlan& plan) {
  const Dictionary& known = known_[column];
  const Dictionary& likeliest = known.texts().empty() ? unknown_[column] : known;
  const bool is_worth_a_look = !steps_[column].seems_unique && !likeliest.texts().empty();
  std::array<std::uint32_t, kMostTileRows> hashes;
  std::array<ShortText, kMostTileRows> keys;
  const Loadable loadable = loadable_;
  for (std::size_t row = 0; row < codes.size(); ++row) {
    const std::string_view cell = cells.unwrap(cells.raw(row));
    if (cell.size() <= sizeof(TextWords) && loadable.has(cell)) {
      keys[row] = {load_words(cell.data(), cell.size()), cell.size()};
      hashes[row] = hash_words(keys[row].words, cell.size());
    } else {
      keys[row] = {{}, SIZE_MAX};
      hashes[row] = hash_text(cell);
    }
  }
  std::array<std::int32_t, kMostTileRows> found;
  bool has_all = false;
  if (is_worth_a_look) {
    has_all = likeliest.glance({keys.data(), codes.size()}, hashes.data(), found.data());
  } else {
    found.fill(Dictionary::kAbsent);
  }
  for (std::size_t row = 0; !has_all && row < codes.size(); ++row) {
    if (found[row] >= 0 || is_faulty(row)) continue;
    const std::string_view cell = cells.unwrap(cells.raw(row));
    if (is_worth_a_look) found[row] = known.find(cell, hashes[row]);
    if (found[row] < 0) found[row] = code_of_new(column, row, cell, hashes[row], plan);
  }
  std::copy_n(found.begin(), codes.size(), codes.begin());
}

template <class Cells>
kernels::BoundedTexts SlabParser::bounds_of(Cells cells, std::size_t rows) {
  if constexpr (std::is_same_v<Cells, Grid::Column>) {
    // The first cell shows whether the column has quotes, padding or carriage returns.
    const std::string_view first = cells.unwrap(cells.raw(0));
    if (first.size() + 1 == cells.delimiters[1] - cells.delimiters[0] && loadable_.has(first) &&
        loadable_.has(cells.raw(rows - 1))) {
      return {cells.text, cells.delimiters, cells.stride, rows};
    }
  }
  for (std::size_t row = 0; row < rows; ++row) {
    const std::string_view cell = cells.unwrap(cells.raw(row));
    const bool is_loadable = loadable_.has(cell);
    const std::size_t start = is_loadable ? static_cast<std::size_t>(cell.data() - slab_) : kMargin;
    bounds_[2 * row] = static_cast<std::uint32_t>(start - 1);
    bounds_[2 * row + 1] = static_cast<std::uint32_t>(start + (is_loadable ? cell.size() : 0));
  }
  return {slab_, bounds_.data(), 2, rows};
}

template <class Cells>
void SlabParser::parse_column(std::size_t column, Cells cells, std::span<double> values,
                              const FilePlan& plan) {
  const Step step = steps_[column];
  if (step.is_category) return parse_texts(column, cells, values, plan);
  const bool was_tried = step.is_plain_number && loadable_.bytes > 0;
  if (was_tried &&
      kernels::read_decimals(bounds_of(cells, values.size()), step.decimal, values.data())) {
    return;
  }
  for (std::size_t row = 0; row < values.size(); ++row) {
    if ((was_tried && !std::isnan(values[row])) || is_faulty(row)) continue;
    blame(row, parse_cell(cells.unwrap(cells.raw(row)), plan.columns[column], plan, values[row]));
  }
}

void SlabParser::keep_rows(std::size_t count, std::size_t first_line) {
  if (first_line != expected_line_) result_.jumps.push_back({result_.rows, first_line});
  expected_line_ = first_line + count;
  result_.rows += count;
}

bool SlabParser::keep_sound_rows(std::size_t rows, double* values, const FilePlan& plan) {
  Result& result = result_;
  for (std::size_t row = 0, kept = 0; row < rows; ++row) {
    if (is_faulty(row)) {
      CellFault fault = *std::exchange(faults_[row], std::nullopt);
      if (!plan.skip_bad_rows || plan.is_guess || !fault.is_the_rows_own) {
        result.problem = Problem{lines_[row], std::move(fault.message)};
        return false;
      }
      if (result.bad_rows++ == 0) result.first_bad_line = lines_[row];
      continue;
    }
    for (std::size_t i = 0; kept != row && i < steps_.size(); ++i) {
      values[i * result.tile_rows + kept] = values[i * result.tile_rows + row];
    }
    keep_rows(1, lines_[row]);
    ++kept;
  }
  has_faults_ = false;
  return true;
}

void SlabParser::start_slab(std::string_view slab, const FilePlan& plan, std::size_t known_rows) {
  const std::size_t width = plan.columns.size();
  Result& result = result_;
  result.rows = result.bad_rows = result.bare_rows = 0;
  result.jumps.clear();
  result.problem.reset();
  // Odd, so that a row's cells fall into different sets of the cache.
  result.tile_rows = std::min(slab.size() / 8 / width, kMostTileRows) | 1;
  result.new_texts.resize(width);
  unknown_.resize(width);
  steps_.clear();
  for (std::size_t i = 0; i < width; ++i) {
    const ColumnPlan& column = plan.columns[i];
    const Notation& notation = column.notation;
    const std::size_t known = known_[i].texts().size();
    steps_.push_back({static_cast<std::uint32_t>(column.field), notation.decimal,
                      column.is_number() && notation.unit.empty() && notation.missing.empty(),
                      column.is_category(), seems_unique(known, known_rows)});
    if (!column.is_category()) continue;
    NewTexts& fresh = result.new_texts[i];
    fresh.texts.clear();
    fresh.hashes.clear();
    fresh.first_code = static_cast<std::int32_t>(known);
    fresh.has_gap = fresh.has_respelling = false;
  }

  // A few rows at a time, column by column: the loops are tight, and their branches predictable.
  constexpr std::size_t kCellsAtATime = 2048;
  const std::size_t fields = std::max(width, plan.layout->names.size());
  lines_.resize(std::min(std::max<std::size_t>(kCellsAtATime / fields, 16), result.tile_rows));
  texts_.resize(lines_.size() * width);
  bounds_.resize(2 * lines_.size());
  faults_.assign(lines_.size(), std::nullopt);
  has_faults_ = false;
  slab_ = slab.data();
  loadable_ = {reinterpret_cast<std::uintptr_t>(slab.data()) + kMargin,
               slab.size() > UINT32_MAX ? 0 : slab.size() - std::min(slab.size(), 2 * kMargin)};
  expected_line_ = std::numeric_limits<std::size_t>::max();
  splitter_.emplace(slab, plan.layout->separator);
}

void SlabParser::parse(std::string_view slab, const FilePlan& plan,
                       std::span<const Dictionary> known, std::size_t known_rows) {
  known_ = known;
  start_slab(slab, plan, known_rows);
  Result& result = result_;
  RecordSplitter& splitter = *splitter_;
  const std::size_t width = steps_.size();
  while (splitter.fault() == RecordSplitter::Fault::NONE) {
    const std::size_t in_tile = result.rows % result.tile_rows;
    const std::size_t most = std::min(lines_.size(), result.tile_rows - in_tile);
    const std::size_t usual = grid_.split(slab.substr(splitter.offset()), *plan.layout, most);
    const std::size_t rows = usual > 0 ? usual : split_rows(most, plan);
    if (rows == 0) break;
    if (in_tile == 0) start_tile();
    double* values = &result.cells[(result.rows - in_tile) * width + in_tile];
    for (std::size_t i = 0; i < width; ++i) {
      const std::span column(values + i * result.tile_rows, rows);
      if (usual == 0) {
        parse_column(i, SplitCells{&texts_[i], width}, column, plan);
      } else if (steps_[i].field < grid_.width()) {
        parse_column(i, grid_.column(steps_[i].field), column, plan);
      } else {
        parse_column(i, SplitCells{&kNoCell, 0}, column, plan);
      }
    }
    if (usual > 0) {
      splitter.skip(grid_.bytes(rows), rows);
      if (!has_faults_) {
        keep_rows(rows, splitter.line());
        continue;
      }
      std::iota(lines_.begin(), lines_.end(), splitter.line());
    }
    if (!keep_sound_rows(rows, values, plan)) break;
  }
  result.lines = splitter.line();
  for (std::size_t i = 0; i < width; ++i) {
    if (!unknown_[i].texts().empty()) unknown_[i].empty_into(result.new_texts[i].texts);
  }
  if (!result.problem && splitter.fault() != RecordSplitter::Fault::NONE) {
    result.problem = Problem{splitter.line(), splitter.describe_fault()};
  }
}

}  // namespace moonlet
