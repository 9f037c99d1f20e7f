#include "moonlet/fit/rows/hold_out.hpp"

#include "moonlet/fit/splits/splits.hpp"

namespace moonlet {
namespace {

/// A score on a few groups says little, however many rows they have.
constexpr double kGroupsToScore = 100;
constexpr double kLargestShareOfGroups = 0.1;

}  // namespace

HoldOut::HoldOut(SplitRule::Kind kind, std::vector<std::size_t> columns, double share,
                 std::uint64_t seed, const Piece& sample)
    : kind_(kind), columns_(std::move(columns)), seed_(seed), first_key_(1 - share) {
  if (kind == SplitRule::RANDOM) return;
  if (kind == SplitRule::TIME)
    is_month_first_ = is_month_first(sample.examples.table.columns[columns_[0]]);
  std::vector<double> sorted = keys(sample);
  std::erase_if(sorted, [](double key) { return std::isnan(key); });
  std::ranges::sort(sorted);
  if (kind == SplitRule::GROUP) {
    std::vector<double> distinct;
    std::ranges::unique_copy(sorted, std::back_inserter(distinct));
    const double enough = kGroupsToScore / static_cast<double>(distinct.size());
    share = std::max(share, std::min(enough, kLargestShareOfGroups));
  }
  first_key_ = HUGE_VAL;
  if (sorted.empty()) return;
  const auto held = static_cast<std::ptrdiff_t>(share * static_cast<double>(sorted.size())) + 1;
  const auto [first, end] = std::equal_range(sorted.begin(), sorted.end(), *(sorted.end() - held));
  // Rows with one key stay together. If they are most of the rows, they are learnt from.
  const bool is_too_many = first - sorted.begin() < std::ssize(sorted) / 2;
  if (is_too_many && end != sorted.end()) {
    first_key_ = *end;
  } else if (first != sorted.begin()) {
    first_key_ = *first;
  }
}

std::vector<double> HoldOut::keys(const Piece& piece) const {
  const Table& table = piece.examples.table;
  if (kind_ == SplitRule::TIME) return as_times(table.columns[columns_[0]], is_month_first_).values;
  std::vector<std::uint64_t> hashes = piece.positions;
  if (kind_ == SplitRule::GROUP) hashes = hash_cells(piece.examples, columns_);
  std::vector<double> keys(hashes.size());
  for (std::size_t row = 0; row < keys.size(); ++row) {
    const bool is_alone = columns_.size() == 1 && table.columns[columns_[0]].is_gap(row);
    keys[row] = unit_hash(is_alone ? piece.positions[row] : hashes[row], ~seed_);
  }
  return keys;
}

std::vector<std::uint8_t> HoldOut::mark(const Piece& piece) const {
  std::vector<std::uint8_t> marks(piece.rows());
  if (first_key_ == HUGE_VAL) return marks;
  std::ranges::transform(keys(piece), marks.begin(), [&](double key) { return key >= first_key_; });
  return marks;
}

}  // namespace moonlet
