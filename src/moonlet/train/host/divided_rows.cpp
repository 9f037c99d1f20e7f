#include "moonlet/train/divided_rows.hpp"

#include <algorithm>

#include "moonlet/base/error.hpp"

namespace moonlet {
namespace {

/// count × part ÷ whole, rounded down, even where the product overflows.
size_t share_of(uint64_t count, uint64_t part, uint64_t whole) {
  if (whole == 0) return 0;
  auto share = static_cast<uint64_t>(static_cast<double>(count) * static_cast<double>(part) /
                                     static_cast<double>(whole));
  const auto excess = static_cast<int64_t>(count * part - share * whole);
  if (excess < 0) --share;
  if (excess >= static_cast<int64_t>(whole)) ++share;
  return share;
}

}  // namespace

DividedRows::DividedRows(Ranks& ranks, const BatchSource* own)
    : own_(own && own->rows() > 0 ? own : nullptr), rank_(ranks.rank()) {
  uint64_t count = own_ ? own_->rows() : 0;
  float mean = own_ ? own_->mean_weight() : 0;
  Shape shape;
  if (own_) shape = {own_->features(), own_->outputs(), own_->has_labels() ? 1 : 0};
  const Serialize list = [&](StateArchive& archive) { archive.values(count, mean, shape); };

  double weight = 0;
  for (const std::string& bytes : ranks.all_gather(pack_state(list))) {
    unpack_state(bytes, list);
    if (starts_.back() == 0) shape_ = shape;
    if (count > 0 && shape != shape_) {
      fail(
          "rank %zu has rows of %d features and %d outputs, but a lower rank's have %d and %d. "
          "Give every rank the same columns, and the same classes even if it lacks some.",
          starts_.size() - 1, shape.features, shape.outputs, shape_.features, shape_.outputs);
    }
    starts_.push_back(starts_.back() + count);
    weight += static_cast<double>(count) * mean;
  }
  if (rows() > 0) mean_weight_ = static_cast<float>(weight / static_cast<double>(rows()));
}

/// Halves the ranks until this one is left. `visit` gets the rows of the lower half, those of both,
/// and whether this rank is in the lower.
template <class Visit>
void DividedRows::for_each_halving(const Visit& visit) const {
  for (int low = 0, high = static_cast<int>(starts_.size()) - 1; high - low > 1;) {
    const int middle = (low + high) / 2;
    visit(starts_[middle] - starts_[low], starts_[high] - starts_[low], rank_ < middle);
    (rank_ < middle ? high : low) = middle;
  }
}

// One half gets what the other does not, so the ranks' parts add up exactly.
DividedRows::Dealt DividedRows::deal(size_t position) const {
  Dealt dealt{.own = position};
  for_each_halving([&](size_t lower_rows, size_t all_rows, bool is_lower) {
    const size_t lower = share_of(dealt.own, lower_rows, all_rows);
    dealt = is_lower ? Dealt{dealt.lower, lower} : Dealt{dealt.lower + lower, dealt.own - lower};
  });
  return dealt;
}

int DividedRows::most_own_rows(int count) const {
  size_t most = count;
  for_each_halving([&](size_t lower_rows, size_t all_rows, bool is_lower) {
    most -= share_of(most, is_lower ? all_rows - lower_rows : lower_rows, all_rows);
  });
  return static_cast<int>(most);
}

Batch DividedRows::batch(size_t first, int count, const Shuffle* order, uint32_t* picks) const {
  const Dealt begin = deal(first);
  const Dealt end = deal(first + count);
  latest_rows_ = count;
  latest_offset_ = static_cast<int>(end.lower - begin.lower);
  const auto own_rows = static_cast<int>(end.own - begin.own);
  if (own_rows == 0) return {};
  if (!order) return own_->batch(begin.own, own_rows, nullptr, picks);
  const Shuffle own_order(static_cast<uint32_t>(own_->rows()), Random(order->key()).stream(rank_));
  return own_->batch(begin.own, own_rows, &own_order, picks);
}

}  // namespace moonlet
