#include "moonlet/fit/splits/copies.hpp"

#include <algorithm>
#include <string_view>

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
/// Copies must be this many times more than chance would make, which is only known roughly.
constexpr double kBeyondChance = 10;

/// For each row, a hash of the first or the second half of its inputs.
std::vector<std::uint64_t> hash_half(const Examples& examples, std::span<const std::size_t> inputs,
                                     bool is_first) {
  if (!examples.array)
    return hash_cells(
        examples, is_first ? inputs.first(inputs.size() / 2) : inputs.subspan(inputs.size() / 2));
  const DenseArray& array = *examples.array;
  const std::size_t size = array.columns() * element_size(array.type);
  const std::size_t middle = array.columns() / 2 * element_size(array.type);
  std::vector<std::uint64_t> hashes;
  for (std::size_t row = 0; row < array.rows(); ++row) {
    const std::string_view cells(reinterpret_cast<const char*>(&array.bytes[row * size]), size);
    hashes.push_back(
        std::hash<std::string_view>()(is_first ? cells.substr(0, middle) : cells.substr(middle)));
  }
  return hashes;
}

/// The probability that two of `rows` have the same hash.
double chance_of_match(const std::vector<std::uint64_t>& hashes, const RowList& rows) {
  const RowList numbers = number_keys(hashes);
  RowList earlier(numbers.size());
  double pairs = 0;
  for (const std::uint32_t row : rows) pairs += earlier[numbers[row]]++;
  const auto count = static_cast<double>(rows.size());
  return 2 * pairs / (count * (count - 1));
}

}  // namespace

double fraction_of_copies(const Rows& rows, std::span<const std::size_t> inputs,
                          std::span<const std::size_t> targets) {
  const auto& array = rows.sample().examples.array;
  if ((array ? array->columns() : inputs.size()) < 2) return 0;
  const auto sample = sample_whole_groups(rows, {}, inputs);
  const auto count = static_cast<double>(sample->rows());
  const RowList original_of = number_keys(hash_cells(sample->examples, inputs));
  const std::vector<std::uint64_t> target_hashes = hash_cells(sample->examples, targets);
  RowList originals;
  double disagreeing = 0;
  for (std::uint32_t row = 0; row < original_of.size(); ++row) {
    if (original_of[row] == originals.size()) {
      originals.push_back(row);
    } else {
      disagreeing += target_hashes[row] != target_hashes[originals[original_of[row]]];
    }
  }
  const double copies = count - static_cast<double>(originals.size());
  const double enough = std::max(kFewestCopies, kSmallestFraction * count);
  if (originals.size() < kFewestDistinctRows || copies < enough ||
      disagreeing > kMostDisagreeing * copies) {
    return 0;
  }

  // Rows match by chance as often as both their halves do. Halves keep most of what ties columns
  // together, such as a category that is spread over several.
  double by_chance = static_cast<double>(rows.count()) / 2;
  for (const bool is_first : {true, false})
    by_chance *= chance_of_match(hash_half(sample->examples, inputs, is_first), originals);
  return copies / count > kBeyondChance * by_chance ? copies / count : 0;
}

}  // namespace moonlet
