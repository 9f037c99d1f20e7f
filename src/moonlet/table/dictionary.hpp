#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>
#include <vector>

namespace moonlet {

/// Inline, since the call to std::hash costs as much as hashing a word. No result depends on it.
inline std::uint32_t hash_text(std::string_view text) {
  const std::size_t size = text.size();
  std::uint64_t hash = size;
  const auto mix = [&](std::uint64_t word) {
    hash = (hash ^ word) * 0x9E3779B97F4A7C15;
    hash ^= hash >> 32;
  };
  const auto load = [&](auto word, std::size_t at) {
    std::memcpy(&word, text.data() + at, sizeof word);
    return std::uint64_t{word};
  };
  if (size > 16) {
    for (std::size_t at = 0; at + 8 < size; at += 8) mix(load(std::uint64_t{}, at));
    mix(load(std::uint64_t{}, size - 8));
  } else if (size >= 4) {
    // Four overlapping loads cover every length from 4 to 16 without a branch.
    const std::size_t step = size / 8 * 4 - size / 16 * 4;
    mix(load(std::uint32_t{}, 0) << 32 | load(std::uint32_t{}, step));
    mix(load(std::uint32_t{}, size - 4) << 32 | load(std::uint32_t{}, size - 4 - step));
  } else if (size > 0) {
    mix(load(std::uint8_t{}, 0) << 24 | load(std::uint8_t{}, size / 2) << 16 |
        load(std::uint8_t{}, size - 1) << 8);
  }
  return static_cast<std::uint32_t>(hash);
}

/// Numbers distinct texts in order of arrival. `Text` is a string, or a view of text kept
/// elsewhere.
template <class Text>
class Dictionary {
 public:
  std::int32_t code_of(std::string_view text) {
    if (texts_.size() * 2 >= slots_.size()) grow();
    const auto hash = hash_text(text);
    for (std::size_t at = hash;; ++at) {
      Slot& slot = slots_[at & (slots_.size() - 1)];
      if (slot.code < 0) {
        slot = {hash, static_cast<std::int32_t>(texts_.size())};
        texts_.emplace_back(text);
        return slot.code;
      }
      if (slot.hash == hash && texts_[static_cast<std::size_t>(slot.code)] == text)
        return slot.code;
    }
  }

  /// Starts to fetch the slot that `text` will need, since a large table is not in the cache.
  void prefetch(std::string_view text) const {
    if (!slots_.empty()) __builtin_prefetch(&slots_[hash_text(text) & (slots_.size() - 1)]);
  }

  const std::vector<Text>& texts() const { return texts_; }

  std::vector<Text> take() {
    slots_ = {};
    return std::exchange(texts_, {});
  }

  /// Forgets the texts, and keeps the memory.
  void clear() {
    texts_.clear();
    std::fill(slots_.begin(), slots_.end(), Slot{});
  }

 private:
  struct Slot {
    std::uint32_t hash = 0;
    std::int32_t code = -1;
  };

  void grow() {
    std::vector<Slot> larger(std::max<std::size_t>(32, slots_.size() * 4));
    const std::size_t mask = larger.size() - 1;
    for (const Slot& slot : slots_) {
      if (slot.code < 0) continue;
      std::size_t at = slot.hash & mask;
      while (larger[at].code >= 0) at = (at + 1) & mask;
      larger[at] = slot;
    }
    slots_ = std::move(larger);
  }

  std::vector<Slot> slots_;
  std::vector<Text> texts_;
};

}  // namespace moonlet
