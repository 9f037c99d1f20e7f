#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>
#include <vector>

#include "moonlet/table/large_pages.hpp"

namespace moonlet {

/// With its size, these two words stand for a text of up to 16 bytes. Calls to std::hash and memcmp
/// would cost more than the work on a word.
[[gnu::always_inline]] inline std::pair<std::uint64_t, std::uint64_t> words_of(
    std::string_view text) {
  const std::size_t size = text.size();
  const auto load = [&](auto word, std::size_t at) {
    std::memcpy(&word, text.data() + at, sizeof word);
    return std::uint64_t{word};
  };
  if (size >= 4) {
    // Four overlapping loads cover every length from 4 to 16 without a branch.
    const std::size_t step = size / 8 * 4 - size / 16 * 4;
    return {load(std::uint32_t{}, 0) << 32 | load(std::uint32_t{}, step),
            load(std::uint32_t{}, size - 4) << 32 | load(std::uint32_t{}, size - 4 - step)};
  }
  if (size == 0) return {};
  return {load(std::uint8_t{}, 0) << 24 | load(std::uint8_t{}, size / 2) << 16 |
              load(std::uint8_t{}, size - 1) << 8,
          0};
}

inline constexpr std::size_t kLongestInWords = 16;

/// No result depends on it.
[[gnu::always_inline]] inline std::uint32_t hash_text(std::string_view text) {
  std::uint64_t hash = text.size();
  const auto mix = [&](std::string_view piece) {
    const auto [first, second] = words_of(piece);
    for (const std::uint64_t word : {first, second}) {
      hash = (hash ^ word) * 0x9E3779B97F4A7C15;
      hash ^= hash >> 32;
    }
  };
  if (text.size() <= kLongestInWords) {
    mix(text);
  } else {
    const std::size_t last = text.size() - kLongestInWords;
    for (std::size_t at = 0; at < last; at += kLongestInWords) mix({&text[at], kLongestInWords});
    mix({&text[last], kLongestInWords});
  }
  return static_cast<std::uint32_t>(hash);
}

inline bool is_same_text(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) return false;
  return a.size() <= kLongestInWords ? words_of(a) == words_of({b.data(), a.size()}) : a == b;
}

/// Numbers distinct texts in order of arrival. `Text` is a string, or a view of text kept
/// elsewhere.
template <class Text>
class Dictionary {
 public:
  std::int32_t code_of(std::string_view text) { return code_of(text, hash_text(text)); }

  std::int32_t code_of(std::string_view text, std::uint32_t hash) {
    if (texts_.size() * kSlotsPerText >= slots_.size()) grow(slots_.size() * 4);
    for (std::size_t at = hash;; ++at) {
      Slot& slot = slots_[at & (slots_.size() - 1)];
      if (slot.code < 0) {
        slot = {hash, static_cast<std::int32_t>(texts_.size())};
        texts_.emplace_back(text);
        return slot.code;
      }
      if (slot.hash == hash && is_same_text(text, texts_[static_cast<std::size_t>(slot.code)]))
        return slot.code;
    }
  }

  /// Starts to fetch the slot for a hash, since a large table is not in the cache.
  void prefetch(std::uint32_t hash) const {
    if (!slots_.empty()) __builtin_prefetch(&slots_[hash & (slots_.size() - 1)]);
  }

  void reserve(std::size_t count) {
    reserve_in_large_pages(texts_, count);
    if (count * kSlotsPerText > slots_.size()) grow(std::bit_ceil(count * kSlotsPerText));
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

  static constexpr std::size_t kSlotsPerText = 2;

  void grow(std::size_t size) {
    size = std::max<std::size_t>(32, size);
    std::vector<Slot> larger;
    reserve_in_large_pages(larger, size);
    larger.resize(size);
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
