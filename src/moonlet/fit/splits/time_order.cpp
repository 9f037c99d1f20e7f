#include "moonlet/fit/splits/time_order.hpp"

#include <algorithm>
#include <cmath>

#include "moonlet/io/number_text.hpp"
#include "moonlet/table/dates.hpp"
#include "moonlet/table/name_hints.hpp"

namespace moonlet {
namespace {

/// Fewer steps than these may be the settings of an experiment, or in order by chance.
constexpr std::size_t kFewestSteps = 10;
constexpr std::size_t kFewestDateSteps = 4;
/// Dates may start again once in so many steps, as in one shop's log after another's.
constexpr std::size_t kStepsPerRestart = 10;

/// A date, a number, or a month's English name as its number.
double time_of(const std::string& text, bool is_month_first) {
  constexpr std::string_view kMonths[] = {"jan", "feb", "mar", "apr", "may", "jun",
                                          "jul", "aug", "sep", "oct", "nov", "dec"};
  const DateReadings date = read_date(text);
  if (const auto seconds = is_month_first ? date.month_first : date.day_first) return *seconds;
  const auto month = std::ranges::find(kMonths, fold_text(text.substr(0, 3)));
  if (month != std::end(kMonths)) return static_cast<double>(month - kMonths);
  return parse_plain_number(text).value_or(NAN);
}

bool is_in_order(const std::vector<double>& times, bool may_restart, std::size_t fewest_steps) {
  std::size_t rises = 0;
  std::size_t falls = 0;
  for (std::size_t row = 1; row < times.size(); ++row) {
    rises += times[row] > times[row - 1];
    falls += times[row] < times[row - 1];
  }
  const std::size_t restarts = may_restart ? (rises + falls) / kStepsPerRestart : 0;
  return rises + falls >= fewest_steps && std::min(rises, falls) <= restarts;
}

/// From the coarsest unit on, it leaves out those that would spoil the order, such as a weekday.
std::optional<TimeColumns> join_units(const Table& table, std::vector<TimeColumns::Part> units) {
  if (units.size() < 2) return std::nullopt;
  std::ranges::stable_sort(units, std::greater(), &TimeColumns::Part::seconds);
  // With no year, a month that starts again may be another year's, so no row is known to be late.
  const bool may_restart = units.front().seconds == kSecondsInLongestYear;
  TimeColumns time{{units.front()}};
  for (const TimeColumns::Part& unit : std::span(units).subspan(1)) {
    time.parts.push_back(unit);
    if (!is_in_order(time.times(table), may_restart, 1)) time.parts.pop_back();
  }
  if (time.parts.size() < 2 || !is_in_order(time.times(table), may_restart, kFewestSteps)) {
    return std::nullopt;
  }
  return time;
}

}  // namespace

std::vector<std::size_t> TimeColumns::columns() const {
  std::vector<std::size_t> all;
  for (const Part& part : parts) all.push_back(part.column);
  return all;
}

std::vector<double> TimeColumns::times(const Table& table) const {
  std::vector<double> sums(table.rows());
  for (const Part& part : parts) {
    const Column& column = table.columns[part.column];
    std::vector<double> of_code{NAN};
    for (const std::string& text : column.categories) {
      of_code.push_back(time_of(text, part.is_month_first));
    }
    for (std::size_t row = 0; row < sums.size(); ++row) {
      sums[row] += part.seconds *
                   (column.is_category() ? of_code[column.codes[row] + 1] : column.values[row]);
    }
  }
  return sums;
}

TimeColumns time_in_column(const Table& table, std::size_t column) {
  const auto needs_month_first = [](const std::string& text) {
    const DateReadings date = read_date(text);
    return date.month_first && !date.day_first;
  };
  return {{{column, 1, std::ranges::any_of(table.columns[column].categories, needs_month_first)}}};
}

std::optional<TimeColumns> find_time_order(const Table& table,
                                           std::span<const std::size_t> candidates) {
  std::vector<TimeColumns::Part> units;
  for (const std::size_t i : candidates) {
    const Column& column = table.columns[i];
    const NameHint hint = hint_of(column.name);
    if (hint.kind == NameHint::ATTRIBUTE_DATE) continue;
    if (hint.unit_seconds > 0 && !column.is_date()) {
      units.push_back({i, hint.unit_seconds});
    } else if (column.is_date() || hint.kind == NameHint::TIME) {
      // A number that starts again counts from the start of each recording, and is no calendar.
      const bool holds_dates = column.is_date() || (!column.categories.empty() &&
                                                    !parse_plain_number(column.categories[0]));
      TimeColumns time = time_in_column(table, i);
      if (is_in_order(time.times(table), holds_dates,
                      holds_dates ? kFewestDateSteps : kFewestSteps))
        return time;
    }
  }
  return join_units(table, std::move(units));
}

}  // namespace moonlet
