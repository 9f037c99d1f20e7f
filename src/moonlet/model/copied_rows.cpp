#include "moonlet/model/copied_rows.hpp"

#include <algorithm>
#include <bit>
#include <unordered_map>

namespace moonlet {
namespace {

constexpr std::size_t kFewestDistinctRows = 30;
/// Fewer copies than this share of the rows hardly move a score.
constexpr double kSmallestShare = 0.05;
/// Rows that are alike by chance often differ in their targets, and copies never do.
constexpr double kMostDisagreeing = 0.02;

std::vector<std::uint64_t> hash_rows(const Table& table, std::span<const std::size_t> columns) {
  std::vector<std::uint64_t> hashes(table.rows());
  for (const std::size_t i : columns) {
    const Column& column = table.columns[i];
    const bool is_text = column.type == ColumnType::CATEGORY;
    for (std::size_t row = 0; row < hashes.size(); ++row) {
      const double cell = is_text ? column.codes[row] : column.values[row];
      const std::uint64_t mixed = hashes[row] ^ std::bit_cast<std::uint64_t>(cell);
      hashes[row] = (mixed ^ (mixed >> 32)) * 0x9e3779b97f4a7c15 + 1;
    }
  }
  return hashes;
}

std::size_t count_distinct(std::vector<std::uint64_t> hashes) {
  std::ranges::sort(hashes);
  return std::unique(hashes.begin(), hashes.end()) - hashes.begin();
}

}  // namespace

std::vector<std::uint32_t> find_copied_rows(const Table& table, std::span<const std::size_t> inputs,
                                            std::span<const std::size_t> targets) {
  if (inputs.size() < 2) return {};
  const std::vector<std::uint64_t> hashes = hash_rows(table, inputs);
  const std::size_t distinct = count_distinct(hashes);
  const auto copies = static_cast<double>(hashes.size() - distinct);
  if (distinct < kFewestDistinctRows) return {};
  if (copies < kSmallestShare * static_cast<double>(hashes.size())) return {};

  std::vector<std::size_t> all(inputs.begin(), inputs.end());
  all.insert(all.end(), targets.begin(), targets.end());
  const auto disagreeing = static_cast<double>(count_distinct(hash_rows(table, all)) - distinct);
  const auto is_fine_grained = [&](std::size_t i) {
    return table.columns[i].type != ColumnType::CATEGORY &&
           4 * count_distinct(hash_rows(table, {&i, 1})) >= distinct;
  };
  if (disagreeing > kMostDisagreeing * copies || std::ranges::none_of(inputs, is_fine_grained)) {
    return {};
  }
  std::unordered_map<std::uint64_t, std::uint32_t> known;
  std::vector<std::uint32_t> numbers;
  numbers.reserve(hashes.size());
  for (const std::uint64_t hash : hashes) {
    numbers.push_back(known.try_emplace(hash, known.size()).first->second);
  }
  return numbers;
}

}  // namespace moonlet
