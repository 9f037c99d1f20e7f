#include "moonlet/table/table.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_set>
#include <utility>

#include "moonlet/base/error.hpp"
#include "moonlet/io/text.hpp"

namespace moonlet {
namespace {

template <class T>
void keep_marked(std::vector<T>& items, std::span<const std::uint8_t> keep) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (keep[i] != 0) items[kept++] = items[i];
  }
  items.resize(kept);
}

void drop_unused_categories(Column& column) {
  std::vector<std::int32_t> new_codes(column.categories.size(), kGap);
  std::vector<std::string> used;
  for (std::int32_t& code : column.codes) {
    if (code == kGap) continue;
    const auto old = static_cast<std::size_t>(code);
    if (new_codes[old] == kGap) {
      new_codes[old] = static_cast<std::int32_t>(used.size());
      used.push_back(std::move(column.categories[old]));
    }
    code = new_codes[old];
  }
  column.categories = std::move(used);
}

}  // namespace

std::string_view type_name(ColumnType type) {
  if (type == ColumnType::NUMBER) return "number";
  return type == ColumnType::DATE ? "date" : "category";
}

Column Column::of_numbers(std::string name, std::vector<double> values) {
  return {{std::move(name), ColumnType::NUMBER, {}}, std::move(values), {}, {}};
}

Column Column::of_dates(std::string name, std::vector<double> seconds) {
  return {{std::move(name), ColumnType::DATE, {}}, std::move(seconds), {}, {}};
}

Column Column::of_categories(std::string name, std::vector<std::int32_t> codes,
                             std::vector<std::string> categories) {
  return {{std::move(name), ColumnType::CATEGORY, {}}, {}, std::move(codes), std::move(categories)};
}

bool Column::is_gap(std::size_t row) const {
  return type == ColumnType::CATEGORY ? codes[row] == kGap : std::isnan(values[row]);
}

std::size_t Column::count_gaps() const {
  const auto is_nan = [](double value) { return std::isnan(value); };
  return static_cast<std::size_t>(type == ColumnType::CATEGORY
                                      ? std::count(codes.begin(), codes.end(), kGap)
                                      : std::count_if(values.begin(), values.end(), is_nan));
}

void RowOrigins::add(std::size_t row, std::string_view file, std::size_t line) {
  if (files_.empty() || files_.back() != file) {
    files_.emplace_back(file);
  } else if (line - runs_.back().line == row - runs_.back().row) {
    return;
  }
  runs_.push_back({row, files_.size() - 1, line});
}

void RowOrigins::append(const RowOrigins& more, std::size_t first_row, std::size_t begin,
                        std::size_t end) {
  auto run = std::ranges::upper_bound(more.runs_, begin, {}, &Run::row);
  if (run == more.runs_.begin()) {
    add(first_row, "", begin + 1);
  } else {
    --run;
  }
  for (; run != more.runs_.end() && run->row < end; ++run) {
    const std::size_t row = std::max(run->row, begin);
    add(first_row + row - begin, more.files_[run->file], run->line + row - run->row);
  }
}

std::string RowOrigins::where(std::size_t row) const {
  const auto after = std::upper_bound(runs_.begin(), runs_.end(), row,
                                      [](std::size_t r, const Run& run) { return r < run.row; });
  if (after == runs_.begin()) return "row " + std::to_string(row + 1);
  const Run& run = *(after - 1);
  const std::string line = std::to_string(run.line + row - run.row);
  return files_[run.file].empty() ? "row " + line : printable(files_[run.file]) + ":" + line;
}

RowOrigins RowOrigins::filtered(std::span<const std::uint8_t> keep) const {
  RowOrigins result;
  Run run{0, 0, 1};
  std::string_view file;  // Rows built in memory keep their numbers, under an empty name.
  auto next = runs_.begin();
  for (std::size_t row = 0, kept = 0; row < keep.size(); ++row) {
    for (; next != runs_.end() && next->row <= row; ++next) {
      run = *next;
      file = files_[run.file];
    }
    if (keep[row] != 0) result.add(kept++, file, run.line + row - run.row);
  }
  return result;
}

std::vector<std::string> Table::names() const {
  std::vector<std::string> result;
  result.reserve(columns.size());
  for (const Column& column : columns) result.push_back(column.name);
  return result;
}

std::size_t Table::index_of(std::string_view name) const {
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].name == name) return i;
  }
  return NameIndex(names()).require(name);
}

void Table::validate() const {
  if (columns.size() > kMaxColumns) {
    throw Error("the table has " + count_of(columns.size(), "column") + "; the limit is 100,000.");
  }
  std::unordered_set<std::string_view> seen;
  for (const Column& column : columns) {
    const auto label = [&] { return "column " + in_quotes(column.name); };
    if (!seen.insert(column.name).second) {
      throw Error("two columns are named " + in_quotes(column.name) + ". Rename one.");
    }
    if (column.size() != rows()) {
      throw Error(label() + " has " + count_of(column.size(), "row") + ", but the first has " +
                  std::to_string(rows()) + ".");
    }
    for (std::size_t row = 0; row < column.values.size(); ++row) {
      if (std::isinf(column.values[row])) {
        throw Error(where(row) + ": " + label() + " holds infinity. Use a number or a gap.");
      }
    }
    for (const std::int32_t code : column.codes) {
      if (code < kGap || std::cmp_greater_equal(code, column.categories.size())) {
        throw Error(label() + " has no category with the code " + std::to_string(code) + ".");
      }
    }
  }
}

Table Table::slice(std::size_t first, std::size_t count) const {
  const auto part_of = [&]<class Cell>(const std::vector<Cell>& cells) {
    const auto part = cells.empty() ? std::span(cells) : std::span(cells).subspan(first, count);
    return std::vector<Cell>(part.begin(), part.end());
  };
  Table part;
  for (const Column& column : columns) {
    part.columns.push_back({static_cast<const ColumnSchema&>(column), part_of(column.values),
                            part_of(column.codes), column.categories});
  }
  part.origins.append(origins, 0, first, first + count);
  return part;
}

void Table::keep_rows(std::span<const std::uint8_t> keep) {
  if (keep.size() != rows()) fail("keep_rows got %zu flags for %zu rows", keep.size(), rows());
  for (Column& column : columns) {
    keep_marked(column.values, keep);
    keep_marked(column.codes, keep);
    drop_unused_categories(column);
  }
  origins = origins.filtered(keep);
}

std::size_t Table::drop_rows_with_gaps(std::span<const std::size_t> column_indices) {
  const auto is_whole = [&](std::size_t index) { return columns.at(index).count_gaps() == 0; };
  if (std::all_of(column_indices.begin(), column_indices.end(), is_whole)) return 0;
  std::vector<std::uint8_t> keep(rows(), 1);
  for (const std::size_t index : column_indices) {
    const Column& column = columns.at(index);
    for (std::size_t row = 0; row < keep.size(); ++row) {
      if (column.is_gap(row)) keep[row] = 0;
    }
  }
  keep_rows(keep);
  return keep.size() - rows();
}

}  // namespace moonlet
