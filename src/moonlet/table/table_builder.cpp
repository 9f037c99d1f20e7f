#include "moonlet/table/table_builder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "moonlet/base/error.hpp"
#include "moonlet/kernels/parallel.hpp"
#include "moonlet/table/large_pages.hpp"

namespace moonlet {
namespace {

constexpr std::size_t kMostColumnsPerTask = 32;

constexpr std::size_t kLookAhead = 8;

}  // namespace

void TableBuilder::start_table(std::span<const ColumnSchema> schema, std::size_t rows) {
  table_ = {};
  table_.columns.reserve(schema.size());
  dictionaries_.resize(schema.size());
  for (const ColumnSchema& entry : schema) {
    Column& column = table_.columns.emplace_back(Column{entry, {}, {}, {}});
    if (column.type == ColumnType::CATEGORY) {
      reserve_in_large_pages(column.codes, rows);
    } else {
      reserve_in_large_pages(column.values, rows);
    }
  }
}

void TableBuilder::start_file(std::string name, const Layout& layout) {
  file_ = std::move(name);
  line_ = layout.data_line;
  totals_.assign(table_.columns.size(), {});
}

/// The table's code for each of a slab's texts.
std::vector<std::int32_t> TableBuilder::merge_categories(std::size_t column,
                                                         const SlabParser::Result& slab) {
  const std::vector<SlabParser::Category>& found = slab.categories[column];
  Dictionary<std::string>& dictionary = dictionaries_[column];
  std::vector<std::int32_t> codes(found.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (i + kLookAhead < found.size()) dictionary.prefetch(found[i + kLookAhead].hash);
    codes[i] = found[i].is_gap ? kGap : dictionary.code_of(found[i].text, found[i].hash);
  }
  // Text that has hardly repeated so far may never do, and growing by small steps is slow.
  constexpr std::size_t kEnoughToTell = 2000;
  const std::vector<std::int32_t>& earlier = table_.columns[column].codes;
  const std::size_t rows = earlier.size() + slab.rows;
  const std::vector<std::string>& texts = dictionary.texts();
  if (rows >= kEnoughToTell && texts.size() >= rows - rows / 500 && texts.capacity() < 2 * rows) {
    dictionary.reserve(std::min(earlier.capacity(), 32 * rows));
  }
  return codes;
}

void TableBuilder::append_numbers(std::size_t column, std::span<const double> cells) {
  std::vector<double>& values = table_.columns[column].values;
  values.insert(values.end(), cells.begin(), cells.end());
  Total total = totals_[column];
  for (const double cell : cells) {
    const double term = std::isnan(total.last) ? 0 : total.last;
    total.sum += term;
    total.largest = std::max(total.largest, std::abs(term));
    total.terms += term != 0 ? 1 : 0;
    total.last = cell;
  }
  totals_[column] = total;
}

void TableBuilder::append_columns(std::size_t first, std::size_t last, std::size_t slabs) {
  const std::size_t width = table_.columns.size();
  std::vector<std::vector<std::int32_t>> new_codes(last - first);
  for (const SlabParser& parser : std::span(parsers_).first(slabs)) {
    const SlabParser::Result& slab = parser.result();
    for (std::size_t i = first; i < last; ++i) new_codes[i - first] = merge_categories(i, slab);
    for (std::size_t row = 0; row < slab.rows; row += slab.tile_rows) {
      const std::size_t count = std::min(slab.tile_rows, slab.rows - row);
      for (std::size_t i = first; i < last; ++i) {
        const double* cells = slab.cells.data() + row * width + i * slab.tile_rows;
        Column& column = table_.columns[i];
        if (column.type != ColumnType::CATEGORY) {
          append_numbers(i, {cells, count});
          continue;
        }
        column.codes.resize(column.codes.size() + count);
        const std::int32_t* codes = new_codes[i - first].data();
        std::transform(cells, cells + count,
                       column.codes.end() - static_cast<std::ptrdiff_t>(count),
                       [&](double local) { return codes[static_cast<std::int32_t>(local)]; });
      }
    }
  }
}

void TableBuilder::count_bad_rows(std::size_t count, std::size_t first_line) {
  if (bad_rows_ == 0 && count > 0) first_bad_row_ = fmt::format("{}:{}", file_, first_line);
  bad_rows_ += count;
}

void TableBuilder::add(std::span<const std::string_view> slabs, const FilePlan& plan) {
  if (slabs.empty()) return;
  if (parsers_.size() < slabs.size()) parsers_.resize(slabs.size());
  const auto threads = static_cast<int>(slabs.size());
  parallel_for(threads, threads, [&](int task) {
    const auto index = static_cast<std::size_t>(task);
    parsers_[index].parse(slabs[index], plan);
  });

  std::size_t row = rows();
  for (const SlabParser& parser : std::span(parsers_).first(slabs.size())) {
    const SlabParser::Result& slab = parser.result();
    if (slab.problem) {
      throw Error(
          fmt::format("{}:{}: {}", file_, line_ + slab.problem->line, slab.problem->message));
    }
    for (const SlabParser::Jump& jump : slab.jumps) {
      table_.origins.add(row + jump.row, file_, line_ + jump.line);
      last_row_line_ = line_ + jump.line + (slab.rows - 1 - jump.row);
    }
    count_bad_rows(slab.bad_rows, line_ + slab.first_bad_line);
    bare_rows_ += slab.bare_rows;
    row += slab.rows;
    line_ += slab.lines;
  }

  const std::size_t width = plan.columns.size();
  const std::size_t step =
      std::clamp<std::size_t>(width / (2 * slabs.size()), 1, kMostColumnsPerTask);
  parallel_for(static_cast<int>((width + step - 1) / step), threads, [&](int task) {
    const std::size_t first = static_cast<std::size_t>(task) * step;
    append_columns(first, std::min(width, first + step), slabs.size());
  });
}

/// A column whose last cell is the sum of the others, if that holds too widely to be chance.
const Column* TableBuilder::column_with_total() const {
  const Column* example = nullptr;
  std::size_t sums = 0;
  std::size_t others = 0;
  std::size_t terms = 0;
  for (std::size_t i = 0; i < totals_.size(); ++i) {
    const Total& total = totals_[i];
    if (table_.columns[i].type != ColumnType::NUMBER || std::isnan(total.last) || total.terms < 2) {
      continue;
    }
    // A spreadsheet adds exact values, and then rounds what it shows.
    const double rounding = std::min(1e-3 * std::abs(total.sum), 0.5);
    // Small numbers of both signs often add up to the next by chance, so a total must stand out.
    if (std::abs(total.last) > total.largest && std::abs(total.last - total.sum) <= rounding) {
      if (sums++ == 0) example = &table_.columns[i];
      terms += total.terms;
    } else if (std::abs(total.sum) > total.largest) {
      ++others;
    }
  }
  constexpr std::size_t kFewestTerms = 6;
  return sums >= others && terms >= kFewestTerms ? example : nullptr;
}

void TableBuilder::finish_file(const FilePlan& plan) {
  const Column* column = column_with_total();
  if (column == nullptr) return;
  // From a pipe, the row may have gone out before the end showed that it was the last.
  if (!plan.skip_bad_rows || plan.is_guess || rows() == 0) {
    throw Error(
        fmt::format("{}:{}: the last row holds the sums of the rows above, as in column {}. "
                    "Remove it{}.",
                    file_, last_row_line_, in_quotes(column->name),
                    plan.skip_bad_rows ? "" : ", or pass --skip-bad-rows"));
  }
  count_bad_rows(1, last_row_line_);
  std::vector<std::uint8_t> keep(rows(), 1);
  keep.back() = 0;
  table_ = take();
  table_.keep_rows(keep);
  for (std::size_t i = 0; i < dictionaries_.size(); ++i) {
    for (const std::string& text : table_.columns[i].categories) dictionaries_[i].code_of(text);
  }
}

Table TableBuilder::take() {
  for (std::size_t i = 0; i < table_.columns.size(); ++i) {
    table_.columns[i].categories = dictionaries_[i].take();
  }
  return std::exchange(table_, {});
}

std::vector<std::string> TableBuilder::notes() const {
  std::vector<std::string> notes;
  if (bad_rows_ > 0) {
    notes.push_back(fmt::format("Skipped {}, the first at {}.", count_of(bad_rows_, "bad row"),
                                first_bad_row_));
  }
  if (bare_rows_ > 0) {
    notes.push_back(fmt::format("Skipped {} with only separators.", count_of(bare_rows_, "row")));
  }
  return notes;
}

}  // namespace moonlet
