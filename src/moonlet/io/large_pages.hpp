#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <vector>

namespace moonlet {

template <class T>
void reserve_in_large_pages(std::vector<T>& cells, std::size_t count) {
  cells.reserve(count);
#ifdef MADV_HUGEPAGE
  // Faulting a long column in by small pages takes as long as parsing it.
  constexpr std::size_t kHugePage = 2 << 20;
  void* start = cells.data();
  std::size_t size = count * sizeof(T);
  // Large pages are seldom ones that were just freed, so for a few they are the slower choice.
  if (size >= 8 * kHugePage && std::align(kHugePage, kHugePage, start, size) != nullptr) {
    ::madvise(start, size / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
#endif
}

/// Has the pages for `count` more cells mapped in one call, rather than by a fault each.
template <class T>
void map_ahead([[maybe_unused]] std::vector<T>& cells, [[maybe_unused]] std::size_t count) {
#ifdef MADV_POPULATE_WRITE
  constexpr std::size_t kPage = 4096;
  void* start = cells.data() + cells.size();
  std::size_t size = std::min(count, cells.capacity() - cells.size()) * sizeof(T);
  if (std::align(kPage, 4 * kPage, start, size) != nullptr) {
    ::madvise(start, size, MADV_POPULATE_WRITE);
  }
#endif
}

}  // namespace moonlet
