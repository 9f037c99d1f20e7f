#include "moonlet/fit/splits/copies.hpp"

#include <algorithm>
#include <numeric>

#include "moonlet/fit/rows/sampling.hpp"

namespace moonlet {
namespace {

/// Fewer copies than these hardly move a score.
constexpr double kSmallestFraction = 0.02;
constexpr double kFewestCopies = 5;
/// Fewer distinct rows are the cases of a rule, all of which must be learnt.
constexpr std::size_t kFewestDistinctRows = 30;
/// Rows that are alike by chance often differ in their targets, and copies never do.
constexpr double kMostDisagreeing = 0.05;
/// Chance explains a copy that it would make this often, if the columns were independent. It is
/// low because they seldom are.
constexpr double kByChance = 0.01;
constexpr std::size_t kCellsForFrequencies = 200'000;

/// For each row of `table`, the probability that another row has the same cells, if the columns
/// are independent.
std::vector<double> chance_of_each_row(const Table& table, std::span<const std::size_t> columns) {
  std::vector<double> chances(table.rows(), 1);
  for (const std::size_t i : columns) {
    const RowList values = number_keys(hash_cells(Table{{table.columns[i]}, {}}, first_columns(1)));
    std::vector<double> counts(values.size());
    for (const std::uint32_t value : values) ++counts[value];
    for (std::size_t row = 0; row < values.size(); ++row) {
      chances[row] *= (counts[values[row]] - 1) / static_cast<double>(values.size());
    }
  }
  return chances;
}

}  // namespace

double fraction_of_copies(const Rows& rows, std::span<const std::size_t> inputs,
                          std::span<const std::size_t> targets) {
  const auto& array = rows.sample().examples.array;
  const std::size_t width = array ? array->columns() : inputs.size();
  if (width < 2) return 0;
  const auto sample = sample_whole_groups(rows, {}, inputs);
  const auto count = static_cast<double>(sample->rows());
  const RowList original_of = number_keys(hash_cells(sample->examples, inputs));
  const std::vector<std::uint64_t> target_hashes = hash_cells(sample->examples, targets);
  RowList originals;
  std::vector<float> copies_of;
  double disagreeing = 0;
  for (std::uint32_t row = 0; row < original_of.size(); ++row) {
    if (original_of[row] == originals.size()) {
      originals.push_back(row);
      copies_of.push_back(0);
    } else {
      ++copies_of[original_of[row]];
      disagreeing += target_hashes[row] != target_hashes[originals[original_of[row]]];
    }
  }
  const double copies = count - static_cast<double>(originals.size());
  const double enough = std::max(kFewestCopies, kSmallestFraction * count);
  if (originals.size() < kFewestDistinctRows || copies < enough ||
      disagreeing > kMostDisagreeing * copies) {
    return 0;
  }

  const std::size_t wanted = std::max<std::size_t>(kCellsForFrequencies / width, 100);
  RowList some = originals;
  std::erase_if(some, [&](auto row) { return !is_sampled(row, wanted, originals.size()); });
  ChunkJoiner joiner(some.size());
  joiner.add(sample->examples, some);
  const Examples distinct = joiner.take().examples;
  const std::vector<double> chances =
      array ? chance_of_each_row(distinct.array->to_table(0, some.size()), first_columns(width))
            : chance_of_each_row(distinct.table, inputs);
  double seen = 0;
  double unexplained = 0;
  for (std::size_t k = 0; k < some.size(); ++k) {
    const double own = copies_of[original_of[some[k]]];
    seen += own;
    // Many copies of a row are the less likely.
    if (chances[k] * static_cast<double>(rows.count()) < kByChance * own) unexplained += own;
  }
  return 2 * unexplained > seen ? copies / count : 0;
}

}  // namespace moonlet
