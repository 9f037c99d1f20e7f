#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "moonlet/io/cell_text.hpp"
#include "moonlet/io/large_pages.hpp"

namespace moonlet {

/// Sixteen bytes of text. Calls to std::hash and memcmp would cost more than the work on a word.
using TextWords = std::array<std::uint64_t, 2>;

struct ShortText {
  TextWords words;
  std::size_t size;  ///< SIZE_MAX for a text that the words do not hold.
};

/// A text of up to 16 bytes, then zeros. It loads all 16, so that no branch depends on the size.
inline TextWords load_words(const char* text, std::size_t size) {
  static constexpr std::array<std::uint64_t, 4> kWindow = {UINT64_MAX, UINT64_MAX, 0, 0};
  const char* mask = reinterpret_cast<const char*>(&kWindow[2]) - size;
  return {load_word(text) & load_word(mask), load_word(text + 8) & load_word(mask + 8)};
}

inline std::uint32_t hash_words(TextWords words, std::size_t size) {
  std::uint64_t hash = words[0] * 0x9E3779B97F4A7C15 + size;
  hash ^= std::rotl(words[1] * 0xC2B2AE3D27D4EB4F, 32);
  return static_cast<std::uint32_t>((hash ^ hash >> 32) * 0xD6E8FEB86659FD93 >> 32);
}

/// No result depends on it.
inline std::uint32_t hash_text(std::string_view text) {
  TextWords words{};
  if (text.size() <= sizeof words) {
    text.copy(reinterpret_cast<char*>(words.data()), text.size());
    return hash_words(words, text.size());
  }
  const auto mix = [&](std::size_t at) {
    const TextWords more = load_words(&text[at], sizeof words);
    for (std::size_t i = 0; i < 2; ++i) {
      words[i] = std::rotl((words[i] ^ more[i]) * 0x9FB21C651E98DF25, 29);
    }
  };
  const std::size_t last = text.size() - sizeof words;
  for (std::size_t at = 0; at < last; at += sizeof words) mix(at);
  mix(last);
  return hash_words(words, text.size());
}

/// Numbers distinct texts in order of arrival.
class Dictionary {
 public:
  static constexpr std::int32_t kAbsent = -1;

  std::int32_t code_of(std::string_view text) { return code_of(text, hash_text(text)); }

  /// `Text` is a view, or a string to move from.
  template <class Text>
  std::int32_t code_of(Text&& text, std::uint32_t hash) {
    if (slots_for(texts_.size()) >= slots_.size()) grow(slots_.size() * 4);
    Slot& slot = slots_[place_of(text, hash)];
    if (slot.code == kAbsent) {
      slot = {hash, static_cast<std::int32_t>(texts_.size())};
      texts_.emplace_back(std::forward<Text>(text));
    }
    return slot.code;
  }

  std::int32_t find(std::string_view text, std::uint32_t hash) const {
    return texts_.empty() ? kAbsent : slots_[place_of(text, hash)].code;
  }

  /// Looks in one place for each text, and returns whether all were there. It gives `kAbsent` for a
  /// few that `find` has, but has no branch, so the waits for memory overlap. It must not be empty.
  bool glance(std::span<const ShortText> texts, const std::uint32_t* hashes,
              std::int32_t* codes) const {
    const std::string* known = texts_.data();
    for (std::size_t i = 0; i < texts.size(); ++i) {
      codes[i] = std::max(slots_[hashes[i] & mask_].code, 0);
      __builtin_prefetch(known + codes[i]);
    }
    std::int32_t all = 0;
    for (const auto& [words, size] : texts) {
      const std::string& text = known[*codes];
      // Any string has room for 16 bytes.
      const TextWords own = load_words(text.data(), std::min(size, sizeof words));
      const std::uint64_t unlike = (own[0] ^ words[0]) | (own[1] ^ words[1]) | (text.size() ^ size);
      all |= * codes++ |= -static_cast<std::int32_t>(unlike != 0);
    }
    return all >= 0;
  }

  /// Starts to fetch the slot for a hash, since a large table is not in the cache.
  void prefetch(std::uint32_t hash) const { __builtin_prefetch(slots_.data() + (hash & mask_)); }

  void reserve(std::size_t count) {
    reserve_in_large_pages(texts_, count);
    if (slots_for(count) > slots_.size()) grow(std::bit_ceil(slots_for(count)));
  }

  const std::vector<std::string>& texts() const { return texts_; }

  std::vector<std::string> take() { return std::exchange(*this, {}).texts_; }

  /// Gives up the texts, and keeps the memory of the slots and of `into`.
  void empty_into(std::vector<std::string>& into) {
    into.clear();
    into.swap(texts_);
    std::fill(slots_.begin(), slots_.end(), Slot{});
  }

 private:
  struct Slot {
    std::uint32_t hash = 0;
    std::int32_t code = kAbsent;
  };

  /// While they fit the cache, spare slots are cheaper than collisions.
  static std::size_t slots_for(std::size_t count) {
    return std::max(2 * count, std::min<std::size_t>(4 * count, 1 << 14));
  }

  std::size_t place_of(std::string_view text, std::uint32_t hash) const {
    for (std::size_t at = hash & mask_;; at = (at + 1) & mask_) {
      const Slot& slot = slots_[at];
      if (slot.code == kAbsent) return at;
      if (slot.hash == hash && text == texts_[static_cast<std::size_t>(slot.code)]) return at;
    }
  }

  void grow(std::size_t size) {
    size = std::max<std::size_t>(32, size);
    std::vector<Slot> larger;
    reserve_in_large_pages(larger, size);
    larger.resize(size);
    mask_ = size - 1;
    for (const Slot& slot : slots_) {
      if (slot.code == kAbsent) continue;
      std::size_t at = slot.hash & mask_;
      while (larger[at].code != kAbsent) at = (at + 1) & mask_;
      larger[at] = slot;
    }
    slots_ = std::move(larger);
  }

  std::vector<Slot> slots_;
  std::size_t mask_ = 0;
  std::vector<std::string> texts_;
};

}  // namespace moonlet
