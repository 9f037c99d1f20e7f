#include "moonlet/table/csv/table_builder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "moonlet/base/error.hpp"
#include "moonlet/io/large_pages.hpp"
#include "moonlet/kernels/parallel.hpp"

namespace moonlet {
namespace {

constexpr std::size_t kMostColumnsPerTask = 32;

constexpr std::size_t kLookAhead = 8;

/// Codes from `first_new` on are the slab's own, which `new_codes` turns into the table's.
void append_codes(std::span<const double> cells, std::int32_t first_new,
                  std::span<const std::int32_t> new_codes, std::vector<std::int32_t>& codes) {
  codes.insert(codes.end(), cells.begin(), cells.end());
  if (new_codes.empty()) return;
  for (std::int32_t& code : std::span(codes).last(cells.size())) {
    // Masks, since a branch would often be mispredicted.
    const std::int32_t is_new = -static_cast<std::int32_t>(code >= first_new);
    code ^= (code ^ new_codes[static_cast<std::size_t>((code - first_new) & is_new)]) & is_new;
  }
}

}  // namespace

void TableBuilder::start_table(std::span<const ColumnSchema> schema, std::size_t rows) {
  table_ = {};
  table_.columns.reserve(schema.size());
  dictionaries_.resize(schema.size());
  spellings_.resize(schema.size());
  has_skipped_rows_ = false;
  for (const ColumnSchema& entry : schema) {
    Column& column = table_.columns.emplace_back(Column{entry, {}, {}, {}});
    if (column.is_category()) {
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

/// The table's code for each of a slab's new texts.
std::vector<std::int32_t> TableBuilder::merge_texts(std::size_t column, SlabParser::Result& slab,
                                                    const ColumnPlan& plan) {
  if (!plan.is_category()) return {};
  SlabParser::NewTexts& fresh = slab.new_texts[column];
  if (fresh.has_gap || fresh.has_respelling) spellings_[column].plan = plan;
  spellings_[column].may_merge |= fresh.has_respelling;
  Dictionary& dictionary = dictionaries_[column];
  std::vector<std::int32_t> codes(fresh.texts.size());
  for (std::size_t i = 0; i < codes.size(); ++i) {
    if (i + kLookAhead < codes.size()) dictionary.prefetch(fresh.hashes[i + kLookAhead]);
    codes[i] = dictionary.code_of(std::move(fresh.texts[i]), fresh.hashes[i]);
  }
  // Growing by small steps is slow.
  const std::vector<std::int32_t>& earlier = table_.columns[column].codes;
  const std::size_t rows = earlier.size() + slab.rows;
  if (seems_unique(dictionary.texts().size(), rows) && dictionary.texts().capacity() < 2 * rows) {
    dictionary.reserve(std::min(earlier.capacity(), 32 * rows));
  }
  return codes;
}

void TableBuilder::settle_categories(std::size_t index) {
  Column& column = table_.columns[index];
  column.categories = dictionaries_[index].take();
  const Spelling spelling = std::exchange(spellings_[index], {});
  if (!spelling.plan && !has_skipped_rows_) return;
  constexpr std::int32_t kNotSeen = -2;
  std::vector<std::int32_t> new_codes(column.categories.size(), kNotSeen);
  std::vector<std::string> kept;
  Dictionary merged;
  const auto settle = [&](std::string& text) {
    const auto category = spelling.plan ? category_of(text, *spelling.plan) : text;
    if (!category) return kGap;
    if (spelling.may_merge) return merged.code_of(*category);
    kept.push_back(std::move(text));
    return static_cast<std::int32_t>(kept.size() - 1);
  };
  for (std::int32_t& code : column.codes) {
    const auto old = static_cast<std::size_t>(code);
    if (new_codes[old] == kNotSeen) new_codes[old] = settle(column.categories[old]);
    code = new_codes[old];
  }
  column.categories = spelling.may_merge ? merged.take() : std::move(kept);
}

void TableBuilder::append_numbers(std::size_t column, std::span<const double> cells) {
  std::vector<double>& values = table_.columns[column].values;
  values.insert(values.end(), cells.begin(), cells.end());
  Total& total = totals_[column];
  // Two lanes, which the compiler keeps in vectors.
  using Pair [[gnu::vector_size(16)]] = double;
  Pair sums{}, largest{}, terms{};
  const auto add = [&](Pair pair) {
    const Pair sizes = pair < 0 ? -pair : pair;
    sums += sizes > 0 ? pair : Pair{};
    terms += sizes > 0 ? Pair{1, 1} : Pair{};
    largest = sizes > largest ? sizes : largest;
  };
  const std::size_t earlier = cells.size() - 1;
  add(Pair{total.last, earlier % 2 == 1 ? cells[earlier - 1] : 0});
  for (std::size_t i = 0; i + 1 < earlier; i += 2) add(Pair{cells[i], cells[i + 1]});
  total = {total.sum + sums[0] + sums[1], std::max({total.largest, largest[0], largest[1]}),
           cells.back(), total.terms + static_cast<std::size_t>(terms[0] + terms[1])};
}

void TableBuilder::append_columns(std::size_t first, std::size_t last, std::size_t slabs,
                                  const FilePlan& plan) {
  const std::size_t width = table_.columns.size();
  std::vector<std::vector<std::int32_t>> new_codes(last - first);
  for (SlabParser& parser : std::span(parsers_).first(slabs)) {
    SlabParser::Result& slab = parser.result();
    for (std::size_t i = first; i < last; ++i) {
      new_codes[i - first] = merge_texts(i, slab, plan.columns[i]);
      Column& column = table_.columns[i];
      column.is_category() ? map_ahead(column.codes, slab.rows)
                           : map_ahead(column.values, slab.rows);
    }
    for (std::size_t row = 0; row < slab.rows; row += slab.tile_rows) {
      const std::size_t count = std::min(slab.tile_rows, slab.rows - row);
      for (std::size_t i = first; i < last; ++i) {
        const double* cells = slab.cells.data() + row * width + i * slab.tile_rows;
        Column& column = table_.columns[i];
        if (!column.is_category()) {
          append_numbers(i, {cells, count});
          continue;
        }
        append_codes({cells, count}, slab.new_texts[i].first_code, new_codes[i - first],
                     column.codes);
      }
    }
  }
}

void TableBuilder::count_bad_rows(std::size_t count, std::size_t first_line) {
  if (bad_rows_ == 0 && count > 0) first_bad_row_ = fmt::format("{}:{}", file_, first_line);
  bad_rows_ += count;
  has_skipped_rows_ |= count > 0;
}

void TableBuilder::add(std::span<const std::string_view> slabs, const FilePlan& plan,
                       const std::function<void()>& meanwhile) {
  if (slabs.empty()) return meanwhile();
  if (parsers_.size() < slabs.size()) parsers_.resize(slabs.size());
  const auto threads = static_cast<int>(slabs.size());
  parallel_for(threads, threads, [&](int task) {
    const auto index = static_cast<std::size_t>(task);
    parsers_[index].parse(slabs[index], plan, dictionaries_, rows());
  });

  std::size_t row = rows();
  for (SlabParser& parser : std::span(parsers_).first(slabs.size())) {
    const SlabParser::Result& slab = parser.result();
    if (slab.problem) {
      throw Error(fmt::format("{}:{}: ", file_, line_ + slab.problem->line) +
                  slab.problem->message);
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
  parallel_for(1 + static_cast<int>((width + step - 1) / step), threads, [&](int task) {
    if (task == 0) return meanwhile();
    const std::size_t first = static_cast<std::size_t>(task - 1) * step;
    append_columns(first, std::min(width, first + step), slabs.size(), plan);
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
    if (!table_.columns[i].is_number() || std::isnan(total.last) || total.terms < 2) {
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
                    "Remove it",
                    file_, last_row_line_, in_quotes(column->name)) +
        (plan.skip_bad_rows ? "." : or_skip_bad_rows()));
  }
  count_bad_rows(1, last_row_line_);
  std::vector<std::uint8_t> keep(rows(), 1);
  keep.back() = 0;
  table_.origins = table_.origins.filtered(keep);
  for (Column& each : table_.columns) {
    each.is_category() ? each.codes.pop_back() : each.values.pop_back();
  }
}

Table TableBuilder::take() {
  const auto width = static_cast<int>(table_.columns.size());
  parallel_for(width, std::max(static_cast<int>(parsers_.size()), 1),
               [&](int column) { settle_categories(static_cast<std::size_t>(column)); });
  return std::exchange(table_, {});
}

Notes TableBuilder::notes() const {
  Notes notes;
  if (bad_rows_ > 0) {
    notes.push_back(data_loss(fmt::format("Skipped {}, the first at {}.",
                                          count_of(bad_rows_, "bad row"), first_bad_row_)));
  }
  if (bare_rows_ > 0) {
    notes.push_back(fmt::format("Skipped {} with only separators.", count_of(bare_rows_, "row")));
  }
  return notes;
}

}  // namespace moonlet
