#pragma once

#include <span>
#include <utility>

#include "moonlet/base/buffer.hpp"

namespace moonlet {

inline constexpr size_t kMostStackFloats = 1024;

/// Calls `use(std::span<float>)` with uninitialised memory: on the stack if it is small, and
/// otherwise in a buffer, which on a host the thread keeps for next time.
template <class Use>
void with_temporary(size_t floats, const Use& use) {
  if (floats <= kMostStackFloats) {
    constexpr size_t kAlignmentBits = kAlignedFloats * sizeof(float) * 8;
    void* stack = __builtin_alloca_with_align(floats * sizeof(float) + 1, kAlignmentBits);
    return use(std::span(static_cast<float*>(stack), floats));
  }
#if MOONLET_PORTABLE
  use(Buffer(floats).span());
#else
  thread_local Buffer spare;
  Buffer memory = std::move(spare);  // Taken while in use, so that `use` may come here again.
  if (memory.size() < floats) memory = Buffer(floats);
  use(memory.span().first(floats));
  spare = std::move(memory);
#endif
}

}  // namespace moonlet
