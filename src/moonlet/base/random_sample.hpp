#pragma once

#include <cstdint>
#include <map>

#include "moonlet/base/random.hpp"

namespace moonlet {

/// Keeps the items with the lowest random keys, which are a fair sample in random order.
template <class Item>
class RandomSample {
 public:
  explicit RandomSample(std::size_t capacity) : capacity_(capacity) {}

  /// The place in which to put the stream's next item, or null if it is not wanted.
  Item* offer() {
    const std::uint32_t key = scramble(++offered_);
    if (items_.size() == capacity_) {
      if (items_.empty() || key > items_.rbegin()->first) return nullptr;
      items_.erase(std::prev(items_.end()));
    }
    return &items_[key];
  }

  std::size_t capacity() const { return capacity_; }
  const std::map<std::uint32_t, Item>& items() const { return items_; }

 private:
  std::size_t capacity_;
  std::uint32_t offered_ = 0;
  std::map<std::uint32_t, Item> items_;
};

}  // namespace moonlet
