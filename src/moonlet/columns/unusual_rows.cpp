#include "moonlet/columns/unusual_rows.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "moonlet/io/text.hpp"
#include "moonlet/train/run_state.hpp"

namespace moonlet {
namespace {

/// Chance seldom puts a count this many standard deviations above its mean, even in one of many
/// columns.
constexpr double kDeviations = 4;
constexpr std::size_t kMostColumnsNamed = 8;

constexpr std::pair<UnusualRows::Cause UnusualRows::*, const char*> kCauses[] = {
    {&UnusualRows::unseen_categories, "a category that training never saw, or too rarely"},
    {&UnusualRows::new_gaps, "a gap in a column that had none"},
    {&UnusualRows::far_values, "a value far outside what training saw"}};

using Columns = std::vector<std::pair<std::string, UnusualRows::InColumn>>;

std::string by_column(const Columns& columns) {
  std::string text;
  for (std::size_t i = 0; i < std::min(columns.size(), kMostColumnsNamed); ++i) {
    text += (i == 0 ? " By column: " : ", ") + std::to_string(columns[i].second.rows) + " in " +
            in_quotes(columns[i].first);
  }
  if (columns.size() > kMostColumnsNamed) {
    text += ", and some in " + count_of(columns.size() - kMostColumnsNamed, "other");
  }
  return text + ".";
}

}  // namespace

void UnusualRows::merge(const UnusualRows& later) {
  rows += later.rows;
  for (const auto& [member, what] : kCauses) {
    Cause& total = this->*member;
    const Cause& more = later.*member;
    if (total.rows == 0) total.first = more.first;
    total.rows += more.rows;
    for (const auto& [name, column] : more.columns) {
      total.columns[name] = {total.columns[name].rows + column.rows, column.usual_rate};
    }
  }
}

void UnusualRows::serialize(StateArchive& archive) {
  archive.values(rows);
  for (const auto& [member, what] : kCauses) {
    Cause& cause = this->*member;
    archive.values(cause.rows);
    archive.list(cause.first);
    Columns columns(cause.columns.begin(), cause.columns.end());
    archive.size_of(columns);
    for (auto& [name, column] : columns) {
      archive.list(name);
      archive.values(column);
    }
    cause.columns = {columns.begin(), columns.end()};
  }
}

Notes UnusualRows::notes() const {
  const auto excess = [&](const Columns::value_type& column) {
    const double mean = column.second.usual_rate * static_cast<double>(rows);
    return static_cast<double>(column.second.rows) - mean - kDeviations * std::sqrt(mean);
  };
  Notes lines;
  for (const auto& [member, what] : kCauses) {
    const Cause& cause = this->*member;
    Columns columns(cause.columns.begin(), cause.columns.end());
    std::ranges::stable_sort(columns, std::greater(), excess);
    if (columns.empty() || excess(columns.front()) <= 0) continue;
    lines.push_back(count_of(cause.rows, "row") + " had " + what + " (first: " + cause.first +
                    ")." + (columns.size() > 1 ? by_column(columns) : ""));
  }
  return lines;
}

}  // namespace moonlet
