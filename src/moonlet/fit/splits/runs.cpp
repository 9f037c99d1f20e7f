#include "moonlet/fit/splits/runs.hpp"

#include <cmath>

#include "moonlet/base/random.hpp"
#include "moonlet/fit/splits/ids.hpp"

namespace moonlet {
namespace {

/// A row that is nearer than this to the one before goes on its run.
constexpr double kNear = 0.4;
/// An input moves less than this on an average step, and more where a run ends. Drifting rows
/// that are not near stay just above `kNear`.
constexpr double kJump = 0.75;
/// The fraction of steps that must be near, beyond that of unrelated rows. Runs of two give 0.5.
constexpr double kFewestNearSteps = 0.3;
/// Runs in a block, of which one is cut. Blocks must also be many, to be dealt into folds.
constexpr std::size_t kRunsInBlock = 50;
constexpr std::size_t kFewestBlocks = 100;

/// 0 where a number is missing.
double cell_distance(const Column& column, std::size_t a, std::size_t b) {
  if (!cells_differ(column, a, b)) return 0;
  return column.is_category() ? 1 : std::abs(column.values[a] - column.values[b]);
}

}  // namespace

double Runs::distance(const Table& table, std::size_t a, std::size_t b) const {
  double sum = 0;
  // No one column may count for more than two.
  for (const auto& [i, scale] : scales_)
    sum += std::min(cell_distance(table.columns[i], a, b) / scale, 2.0);
  return sum / static_cast<double>(scales_.size());
}

std::optional<Runs> Runs::find(const Stretches& sample, std::span<const std::size_t> inputs,
                               const Decoder& decoder, std::size_t all_rows) {
  const Table& table = sample.table();
  const RowList& rows = sample.rows;
  RowList unrelated;
  for (const std::uint32_t row : rows) unrelated.push_back(rows[Random(1).bits(row) % rows.size()]);
  // Only the inputs that change little from row to row count, and they must be most.
  Runs runs;
  std::size_t varying = 0;
  for (const std::size_t i : inputs) {
    double by_chance = 0;
    double by_step = 0;
    for (std::size_t k = 1; k < rows.size(); ++k) {
      by_chance += cell_distance(table.columns[i], rows[k], unrelated[k]);
      by_step += cell_distance(table.columns[i], rows[k], rows[k - 1]);
    }
    varying += by_chance > 0;
    if (by_step < kJump * by_chance)
      runs.scales_.emplace_back(i, by_chance / static_cast<double>(rows.size()));
  }
  const auto are_most = [&](std::size_t count) { return count >= 2 && 2 * count > varying; };
  if (!are_most(runs.scales_.size())) return std::nullopt;

  const std::size_t target = table.index_of(decoder.targets[0].name);
  std::size_t steps = 0, near_steps = 0, near_by_chance = 0, jumps = 0;
  std::vector<double> jump_sums(runs.scales_.size());
  double span_sum = 0;
  for (std::size_t k = 1, first = 0; k < rows.size(); ++k) {
    if (sample.chunk->position(rows[k]) != sample.chunk->position(rows[k - 1]) + 1) {
      first = k;
      continue;
    }
    const auto differs = [&](std::size_t i) {
      return cells_differ(table.columns[i], rows[k - 1], rows[k]);
    };
    if (!differs(target) && std::ranges::none_of(inputs, differs)) continue;  // A copy.
    const double step = runs.distance(table, rows[k - 1], rows[k]);
    ++steps;
    near_by_chance += runs.distance(table, rows[k], unrelated[k]) < kNear;
    near_steps += step < kNear;
    if (step < kNear) continue;
    ++jumps;
    for (std::size_t j = 0; j < jump_sums.size(); ++j) {
      const auto [i, scale] = runs.scales_[j];
      jump_sums[j] += cell_distance(table.columns[i], rows[k - 1], rows[k]) / scale;
    }
    span_sum += runs.distance(table, rows[std::exchange(first, k)], rows[k - 1]);
  }
  const auto mean = [](auto sum, std::size_t count) {
    return static_cast<double>(sum) / static_cast<double>(count);
  };
  if (jumps + 1 < fewest_groups(decoder)) return std::nullopt;
  // An input by which the rows are sorted does not jump with the others.
  const auto jumps_far = [&](double sum) { return mean(sum, jumps) >= kJump; };
  if (!are_most(std::ranges::count_if(jump_sums, jumps_far))) return std::nullopt;
  // A run ends near where it began, which a sweep through a grid of settings does not.
  if (mean(near_steps, steps) < mean(near_by_chance, steps) + kFewestNearSteps ||
      mean(span_sum, jumps) > kNear) {
    return std::nullopt;
  }
  runs.block_rows_ = 1 + std::min(kRunsInBlock * steps / jumps, all_rows / kFewestBlocks);
  return runs;
}

std::vector<std::uint64_t> Runs::number(const Chunk& chunk) const {
  std::vector<std::uint64_t> numbers = chunk.positions;
  for (std::uint64_t& position : numbers) position /= block_rows_;
  if (!chunk.is_whole_table()) return numbers;
  numbers.resize(chunk.rows());
  for (std::size_t row = 1; row < numbers.size(); ++row) {
    numbers[row] = numbers[row - 1] + (distance(chunk.examples.table, row - 1, row) >= kNear);
  }
  return numbers;
}

}  // namespace moonlet
