#pragma once

// What a `Serialize` shows, as plain bytes.

#include <span>
#include <string>
#include <string_view>

#include "moonlet/base/error.hpp"
#include "moonlet/train/run_state.hpp"

namespace moonlet {

/// Calls `visit(std::span<char>)` on each piece that is not empty.
template <class Visit>
void for_each_piece(const Serialize& list, const Visit& visit) {
  struct Archive final : StateArchive {
    explicit Archive(const Visit& to) : take(to) {}
    void bytes(std::span<std::byte> piece) override {
      if (!piece.empty()) take(std::span(reinterpret_cast<char*>(piece.data()), piece.size()));
    }
    const Visit& take;
  } archive(visit);
  list(archive);
}

inline std::string pack_state(const Serialize& list) {
  std::string bytes;
  for_each_piece(list, [&](std::span<char> piece) { bytes.append(piece.data(), piece.size()); });
  return bytes;
}

/// Throws `misfit` unless the bytes fit exactly.
inline void unpack_state(std::string_view bytes, const Serialize& list,
                         const std::string& misfit =
                             "a state has another size here. Use the same network and settings.") {
  for_each_piece(list, [&](std::span<char> piece) {
    if (piece.size() > bytes.size()) fail("%s", misfit.c_str());
    bytes.remove_prefix(bytes.copy(piece.data(), piece.size()));
  });
  if (!bytes.empty()) fail("%s", misfit.c_str());
}

}  // namespace moonlet
