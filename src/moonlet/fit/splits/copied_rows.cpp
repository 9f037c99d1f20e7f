#include "moonlet/fit/splits/copied_rows.hpp"

#include <algorithm>
#include <bit>
#include <string_view>
#include <unordered_map>

namespace moonlet {
namespace {

constexpr std::size_t kFewestDistinctRows = 30;
/// Fewer copies than this share of the rows hardly move a score.
constexpr double kSmallestShare = 0.05;
/// Rows that are alike by chance often differ in their targets, and copies never do.
constexpr double kMostDisagreeing = 0.02;

/// Rows of so many columns are not alike by chance, however few values each column has.
constexpr std::size_t kManyColumns = 100;

using Hashes = std::vector<std::uint64_t>;

void mix(std::uint64_t& hash, double cell) {
  const std::uint64_t mixed = hash ^ std::bit_cast<std::uint64_t>(cell);
  hash = (mixed ^ (mixed >> 32)) * 0x9e3779b97f4a7c15 + 1;
}

/// Goes on from `hashes`, if there are any.
Hashes hash_rows(const Table& table, std::span<const std::size_t> columns, Hashes hashes = {}) {
  hashes.resize(table.rows());
  for (const std::size_t i : columns) {
    const Column& column = table.columns[i];
    const bool is_text = column.type == ColumnType::CATEGORY;
    for (std::size_t row = 0; row < hashes.size(); ++row) {
      mix(hashes[row], is_text ? column.codes[row] : column.values[row]);
    }
  }
  return hashes;
}

/// Of `count` columns from `first` on.
Hashes hash_rows(const DenseArray& array, std::size_t first, std::size_t count) {
  const std::size_t cell = element_size(array.type);
  const char* bytes = reinterpret_cast<const char*>(array.bytes.data()) + first * cell;
  Hashes hashes(array.rows());
  for (std::uint64_t& hash : hashes) {
    hash = std::hash<std::string_view>()({bytes, count * cell});
    if (&hash != &hashes.back()) bytes += array.columns() * cell;
  }
  return hashes;
}

std::size_t count_distinct(std::vector<std::uint64_t> hashes) {
  std::ranges::sort(hashes);
  return std::unique(hashes.begin(), hashes.end()) - hashes.begin();
}

/// `values_in(k)` counts the distinct values of input k, or is 0 for a category.
template <class CountValues>
std::vector<std::uint32_t> number_copies(const Hashes& hashes, std::size_t inputs,
                                         const CountValues& values_in, const Table& table,
                                         std::span<const std::size_t> targets) {
  const std::size_t distinct = count_distinct(hashes);
  const auto copies = static_cast<double>(hashes.size() - distinct);
  if (distinct < kFewestDistinctRows) return {};
  if (copies < kSmallestShare * static_cast<double>(hashes.size())) return {};

  const std::size_t disagreeing = count_distinct(hash_rows(table, targets, hashes)) - distinct;
  if (static_cast<double>(disagreeing) > kMostDisagreeing * copies) return {};
  bool is_detailed = inputs >= kManyColumns;
  for (std::size_t k = 0; k < inputs && !is_detailed; ++k) {
    is_detailed = 4 * values_in(k) >= distinct;
  }
  if (!is_detailed) return {};
  std::unordered_map<std::uint64_t, std::uint32_t> known;
  std::vector<std::uint32_t> numbers;
  numbers.reserve(hashes.size());
  for (const std::uint64_t hash : hashes) {
    numbers.push_back(known.try_emplace(hash, known.size()).first->second);
  }
  return numbers;
}

}  // namespace

std::vector<std::uint32_t> find_copied_rows(const Table& table, std::span<const std::size_t> inputs,
                                            std::span<const std::size_t> targets) {
  if (inputs.size() < 2) return {};
  const auto values_in = [&](std::size_t k) {
    const bool is_text = table.columns[inputs[k]].type == ColumnType::CATEGORY;
    return is_text ? 0 : count_distinct(hash_rows(table, inputs.subspan(k, 1)));
  };
  return number_copies(hash_rows(table, inputs), inputs.size(), values_in, table, targets);
}

std::vector<std::uint32_t> find_copied_rows(const DenseArray& inputs, const Table& table,
                                            std::span<const std::size_t> targets) {
  const std::size_t width = inputs.columns();
  if (width < 2) return {};
  const auto values_in = [&](std::size_t k) { return count_distinct(hash_rows(inputs, k, 1)); };
  return number_copies(hash_rows(inputs, 0, width), width, values_in, table, targets);
}

}  // namespace moonlet
