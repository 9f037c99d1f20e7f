#include "moonlet/fit/target_leakage.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "moonlet/kernels/parallel.hpp"
#include "moonlet/kernels/shuffle.hpp"

// Rows are sorted by the column. It gives the target away if neighbours in that order disagree far
// less than neighbours in a random order do.

namespace moonlet {
namespace {

constexpr std::size_t kFewestRows = 30;
constexpr double kMostDisagreement = 0.02;

/// Rows in random order, with as many of each class as there are, up to an even share.
std::vector<std::uint32_t> draw_rows(const TargetValues& truth, std::size_t most) {
  const bool by_class = !truth.labels.empty();
  std::vector<std::size_t> room(by_class ? truth.width : 1);
  std::ranges::fill(room, std::max<std::size_t>(8, most / room.size()));
  std::vector<std::uint32_t> rows;
  const Shuffle order(static_cast<std::uint32_t>(truth.rows), Random(1));
  for (std::uint32_t i = 0; i < truth.rows && rows.size() < most; ++i) {
    const std::uint32_t row = order(i);
    std::size_t& left = room[by_class ? truth.labels[row] : 0];
    if (left == 0) continue;
    --left;
    rows.push_back(row);
  }
  // The last rows to be drawn are all of rare classes.
  std::ranges::sort(rows, {}, [](std::uint32_t row) { return Random(2).bits(row); });
  return rows;
}

double disagreement(const TargetValues& truth, const std::vector<std::uint32_t>& rows, int target) {
  double sum = 0;
  for (std::size_t i = 1; i < rows.size(); ++i) {
    sum += truth.labels.empty()
               ? std::pow(truth.row(rows[i])[target] - truth.row(rows[i - 1])[target], 2)
               : truth.labels[rows[i]] != truth.labels[rows[i - 1]];
  }
  return sum;
}

double sort_key(const Column& column, std::uint32_t row) {
  if (column.is_category()) return column.codes[row];
  return std::isnan(column.values[row]) ? HUGE_VAL : column.values[row];
}

}  // namespace

std::vector<std::size_t> find_target_leakage(const Table& table,
                                             std::span<const std::size_t> inputs,
                                             const TargetValues& truth, int threads) {
  if (inputs.size() < 2 || truth.rows < kFewestRows) return {};
  const std::vector<std::uint32_t> rows =
      draw_rows(truth, std::clamp<std::size_t>(50'000 / inputs.size(), 200, 1000));
  const int targets = truth.labels.empty() ? std::min(truth.width, 16) : 1;
  std::vector<double> allowed;
  for (int j = 0; j < targets; ++j) {
    const double by_chance = disagreement(truth, rows, j);
    // Even a perfect order changes class once for each class after the first.
    const double changes = truth.labels.empty() ? 0 : std::min<double>(truth.width, by_chance / 4);
    allowed.push_back(kMostDisagreement * by_chance + changes);
  }

  std::vector<std::uint8_t> gives_away(inputs.size());
  parallel_for(static_cast<int>(inputs.size()), threads, [&](int i) {
    std::vector<std::pair<double, std::size_t>> keyed;
    for (const std::uint32_t row : rows) {
      keyed.emplace_back(sort_key(table.columns[inputs[i]], row), keyed.size());
    }
    std::ranges::sort(keyed);
    std::vector<std::uint32_t> sorted;
    for (const auto& [key, position] : keyed) sorted.push_back(rows[position]);
    for (int j = 0; j < targets; ++j) gives_away[i] |= disagreement(truth, sorted, j) < allowed[j];
  });
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (gives_away[i]) found.push_back(inputs[i]);
  }
  return found;
}

}  // namespace moonlet
