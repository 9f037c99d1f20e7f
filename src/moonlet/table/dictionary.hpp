#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

namespace moonlet {

/// Numbers distinct texts in order of arrival. `Text` is a string, or a view of text kept
/// elsewhere.
template <class Text>
class Dictionary {
 public:
  std::int32_t code_of(std::string_view text) {
    if (texts_.size() * 2 >= slots_.size()) grow();
    const auto hash = static_cast<std::uint32_t>(std::hash<std::string_view>()(text));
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
    std::vector<Slot> larger(std::max<std::size_t>(16, slots_.size() * 2));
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
