#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <type_traits>

namespace moonlet {

/// Either saves the values that it is shown or overwrites them, so that one function lists a state
/// for both directions. The bytes suit only the release that wrote them.
class StateArchive {
 public:
  virtual ~StateArchive() = default;
  virtual void bytes(std::span<std::byte> bytes) = 0;

  template <class... Plain>
  void values(Plain&... plain) {
    static_assert((std::is_trivially_copyable_v<Plain> && ...));
    (bytes(std::as_writable_bytes(std::span(&plain, 1))), ...);
  }

  /// The size of a vector or a string, without its items.
  template <class List>
  void size_of(List& list) {
    std::uint64_t size = list.size();
    values(size);
    list.resize(size);
  }

  template <class List>
  void list(List& items) {
    size_of(items);
    bytes(std::as_writable_bytes(std::span(items)));
  }

  /// A vector of strings, or of vectors.
  template <class Lists>
  void lists(Lists& items) {
    size_of(items);
    for (auto& item : items) list(item);
  }
};

using Serialize = std::function<void(StateArchive&)>;

}  // namespace moonlet
