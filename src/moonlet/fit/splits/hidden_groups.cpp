#include "moonlet/fit/splits/hidden_groups.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <vector>

#include "moonlet/base/random.hpp"

namespace moonlet {
namespace {

constexpr std::size_t kFewestGroups = 20;
constexpr std::size_t kFewestPairs = 50;
/// How much the targets of one group differ, beside those of two groups.
constexpr double kCertainShare = 0.02;
constexpr double kLikelyShare = 0.5;

double cell(const Column& column, std::size_t row) {
  return column.type == ColumnType::CATEGORY ? column.codes[row] : column.values[row];
}

/// Runs of rows from all over the table, since a group's rows often stand together.
std::vector<std::uint32_t> sample_runs(std::size_t rows, std::size_t most) {
  constexpr std::size_t kRuns = 20;
  std::vector<std::uint32_t> sample;
  for (std::size_t run = 0; run < kRuns; ++run) {
    const std::size_t first = rows * run / kRuns;
    const std::size_t end = std::min(rows * (run + 1) / kRuns, first + most / kRuns);
    for (std::size_t row = first; row < end; ++row) sample.push_back(row);
  }
  return sample;
}

bool may_name_many(const Column& column, std::span<const std::uint32_t> rows, std::size_t groups) {
  if (column.type == ColumnType::CATEGORY) return column.categories.size() >= groups;
  if (column.type == ColumnType::DATE) return false;
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  for (const std::uint32_t row : rows) {
    const double x = column.values[row];
    if (x > std::floor(x)) return false;
    low = std::min(low, x);
    high = std::max(high, x);
  }
  return high - low + 1 >= static_cast<double>(groups);
}

struct Disagreement {
  double sum = 0;
  std::size_t pairs = 0;

  void add(const Column& target, std::size_t a, std::size_t b) {
    const double apart = std::abs(cell(target, a) - cell(target, b));
    sum += target.type == ColumnType::CATEGORY ? std::min(apart, 1.0) : apart;
    ++pairs;
  }
  double mean() const { return sum / static_cast<double>(pairs); }
};

}  // namespace

std::optional<HiddenGroups> find_hidden_groups(const Table& table,
                                               std::span<const std::size_t> inputs,
                                               std::size_t target) {
  if (inputs.size() < 2) return std::nullopt;
  const Column& truth = table.columns[target];
  const std::vector<std::uint32_t> rows =
      sample_runs(table.rows(), std::clamp<std::size_t>(50'000 / inputs.size(), 600, 10'000));
  const auto fewest_groups =
      std::max(kFewestGroups, static_cast<std::size_t>(std::sqrt(rows.size()) / 2));
  Disagreement by_chance;
  for (std::uint32_t i = 0; i < rows.size(); ++i) {
    by_chance.add(truth, rows[i], rows[Random(1).bits(i) % rows.size()]);
  }
  const auto are_copies = [&](std::size_t a, std::size_t b) {
    return std::ranges::none_of(inputs, [&](std::size_t i) {
      return std::abs(cell(table.columns[i], a) - cell(table.columns[i], b)) > 0;
    });
  };

  std::optional<HiddenGroups> found;
  double least = kLikelyShare;
  for (const std::size_t i : inputs) {
    const Column& column = table.columns[i];
    if (!may_name_many(column, rows, fewest_groups)) continue;
    // Within a group, the order is random: neighbours in a sorted file are alike anyway.
    std::vector<std::tuple<double, std::uint32_t, std::uint32_t>> sorted;
    for (const std::uint32_t row : rows) {
      if (!column.is_gap(row)) sorted.emplace_back(cell(column, row), scramble(row), row);
    }
    std::ranges::sort(sorted);
    Disagreement within;
    Disagreement between;
    std::size_t groups = 0;
    for (std::size_t k = 1, last_in_group = 0; k < sorted.size(); ++k) {
      const std::uint32_t a = std::get<2>(sorted[k - 1]);
      const std::uint32_t b = std::get<2>(sorted[k]);
      if (cell(column, a) != cell(column, b)) {
        between.add(truth, a, b);
      } else if (!are_copies(a, b)) {
        within.add(truth, a, b);
        groups += last_in_group == 0 || last_in_group + 1 != k ? 1 : 0;
        last_in_group = k;
      }
    }
    if (groups < fewest_groups || within.pairs < kFewestPairs) continue;
    // A column that spells out the class is no id: its groups would take whole classes with them.
    if (groups < 2 * truth.categories.size()) continue;
    // If neighbouring numbers have like targets, they are a quantity.
    if (column.type == ColumnType::NUMBER && !(between.mean() > 0.7 * by_chance.mean())) continue;
    const double share = within.mean() / by_chance.mean();
    if (!(share < least)) continue;
    least = share;
    found = {i, share <= kCertainShare};
  }
  return found;
}

}  // namespace moonlet
