#include "moonlet/table/frame_columns.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_map>

#include "moonlet/base/error.hpp"
#include "moonlet/io/cell_text.hpp"
#include "moonlet/io/number_text.hpp"
#include "moonlet/io/text.hpp"
#include "moonlet/table/cells.hpp"
#include "moonlet/table/dates.hpp"
#include "moonlet/table/dictionary.hpp"
#include "moonlet/table/type_votes.hpp"

namespace moonlet {
namespace {

constexpr double kNoValue = std::numeric_limits<double>::quiet_NaN();

/// The table of the columns as they are, after checking their lengths, names and codes.
Table checked_table(std::vector<FrameColumn>& columns) {
  Table table;
  for (FrameColumn& column : columns) table.columns.push_back(std::move(column.cells));
  table.validate();
  return table;
}

/// Spells out numbers or dates, so that they can be read as another type.
void convert_to_text(Column& column) {
  if (column.type == ColumnType::CATEGORY) return;
  std::unordered_map<double, std::int32_t> code_of;
  for (const double value : column.values) {
    if (std::isnan(value)) {
      column.codes.push_back(kGap);
      continue;
    }
    const auto [entry, is_new] = code_of.try_emplace(value, column.categories.size());
    if (is_new) {
      column.categories.push_back(column.type == ColumnType::DATE ? format_date(value)
                                                                  : number_text(value));
    }
    column.codes.push_back(entry->second);
  }
  column.values = {};
  column.type = ColumnType::CATEGORY;
}

/// Looks at each distinct text once, and counts it for every row that has it.
TypeVotes count_votes(const Column& column, const std::vector<std::string>& missing) {
  std::vector<std::size_t> rows(column.categories.size());
  for (const std::int32_t code : column.codes) {
    if (code != kGap) ++rows[code];
  }
  TypeVotes all;
  for (std::size_t code = 0; code < rows.size(); ++code) {
    const std::string_view cell = trim(column.categories[code]);
    if (rows[code] == 0 || cell.empty() || is_marked_missing(cell, missing)) continue;
    TypeVotes one;
    one.observe(cell);
    for (std::size_t* count :
         {&one.numbers, &one.dates, &one.texts, &one.with_unit, &one.decimal.first,
          &one.decimal.second, &one.date_order.first, &one.date_order.second}) {
      *count *= rows[code];
    }
    all.merge(one);
  }
  return all;
}

Column parse_categories(const Column& text, const ColumnPlan& plan) {
  constexpr std::int32_t kNotSeen = -2;
  std::vector<std::int32_t> new_codes(text.categories.size(), kNotSeen);
  Dictionary dictionary;
  Column column{static_cast<const ColumnSchema&>(plan), {}, text.codes, {}};
  for (std::int32_t& code : column.codes) {
    if (code == kGap) continue;
    if (new_codes[code] == kNotSeen) {
      const auto category = category_of(trim(text.categories[code]), plan);
      new_codes[code] = category ? dictionary.code_of(*category) : kGap;
    }
    code = new_codes[code];
  }
  column.categories = dictionary.take();
  return column;
}

Column parse_values(const Column& text, const ColumnPlan& plan) {
  std::vector<std::optional<double>> parsed(text.categories.size());
  Column column{static_cast<const ColumnSchema&>(plan), {}, {}, {}};
  column.values.assign(text.codes.size(), kNoValue);
  for (std::size_t row = 0; row < text.codes.size(); ++row) {
    const std::int32_t code = text.codes[row];
    if (code == kGap) continue;
    std::optional<double>& value = parsed[code];
    if (!value) {
      const std::string_view cell = trim(text.categories[code]);
      if (const auto fault = parse_value(cell, plan, value.emplace())) {
        throw Error(RowOrigins().where(row) + ": " + fault->message);
      }
    }
    column.values[row] = value.value_or(kNoValue);
  }
  return column;
}

void blank_marked_numbers(Column& column) {
  for (const std::string& mark : column.notation.missing) {
    const std::optional<double> number = parse_plain_number(mark);
    if (number) std::ranges::replace(column.values, *number, kNoValue);
  }
}

/// Reads every column by its plan. `tie_breakers` is a model's schema, or null in training.
void follow_plans(Table& table, std::vector<ColumnPlan>& plans, const std::vector<TypeVotes>& votes,
                  const std::vector<ColumnSchema>* tie_breakers) {
  Conventions conventions;
  for (std::size_t i = 0; i < plans.size(); ++i) {
    conventions.add(votes[i], plans[i].type, /*comma_separated=*/true);
  }
  for (std::size_t i = 0; i < plans.size(); ++i) {
    Column& column = table.columns[i];
    ColumnPlan& plan = plans[i];
    if (column.type != ColumnType::CATEGORY) {
      static_cast<ColumnSchema&>(column) = static_cast<const ColumnSchema&>(plan);
      if (plan.type == ColumnType::NUMBER) blank_marked_numbers(column);
    } else if (plan.type == ColumnType::CATEGORY) {
      column = parse_categories(column, plan);
    } else {
      conventions.complete(plan.notation, plan.type, votes[i]);
      if (tie_breakers) break_ties(plan.notation, (*tie_breakers)[i].notation);
      column = parse_values(column, plan);
    }
  }
}

}  // namespace

Table read_frame(std::vector<FrameColumn> columns, const ReadOptions& options) {
  Table table = checked_table(columns);
  std::vector<const TypeOverride*> given(columns.size());
  for (const TypeOverride& type : options.types) given[table.index_of(type.column)] = &type;
  std::vector<ColumnPlan> plans(columns.size());
  std::vector<TypeVotes> votes(columns.size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    Column& column = table.columns[i];
    ColumnPlan& plan = plans[i];
    plan.name = column.name;
    plan.type = given[i] ? given[i]->type : column.type;
    plan.notation = {options.decimal, {}, given[i] ? given[i]->date_format : "", options.missing};
    plan.notation.is_text = given[i] && given[i]->is_text;
    if (plan.type != column.type) convert_to_text(column);
    votes[i] = count_votes(column, options.missing);
    if (!given[i] && columns[i].is_plain_text) plan.type = votes[i].likely_type();
    plan.markers = markers_for(votes[i], options.missing, /*is_target=*/false);
  }
  follow_plans(table, plans, votes, nullptr);
  return table;
}

Table read_frame_as(std::vector<FrameColumn> columns, const std::vector<ColumnSchema>& wanted) {
  if (columns.size() != wanted.size()) {
    throw Error(count_of(wanted.size(), "column") + " needed, but there are " +
                std::to_string(columns.size()));
  }
  for (std::size_t i = 0; i < columns.size(); ++i) columns[i].cells.name = wanted[i].name;
  Table table = checked_table(columns);
  std::vector<ColumnPlan> plans(columns.size());
  std::vector<TypeVotes> votes(columns.size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    Column& column = table.columns[i];
    plans[i].name = wanted[i].name;
    plans[i].type = wanted[i].type;
    plans[i].type_is_fixed = true;
    plans[i].notation.missing = wanted[i].notation.missing;
    if (wanted[i].type != column.type) convert_to_text(column);
    if (wanted[i].type != ColumnType::CATEGORY) {
      votes[i] = count_votes(column, wanted[i].notation.missing);
    }
  }
  follow_plans(table, plans, votes, &wanted);
  return table;
}

}  // namespace moonlet
