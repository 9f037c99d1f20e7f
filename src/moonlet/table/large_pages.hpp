#pragma once

#include <sys/mman.h>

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
  if (std::align(kHugePage, kHugePage, start, size) != nullptr) {
    ::madvise(start, size / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
#endif
}

}  // namespace moonlet
