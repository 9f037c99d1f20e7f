#include "moonlet/base/buffer.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "moonlet/base/error.hpp"
#include "moonlet/base/rounding.hpp"

#if defined(__linux__) && !MOONLET_PORTABLE
#include <sys/mman.h>
#endif

namespace moonlet {
namespace {

// Wide layers touch a new 4 KB page on every row of weights, which outruns the TLB.
void prefer_huge_pages([[maybe_unused]] float* data, [[maybe_unused]] size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr uintptr_t kHugePage = 2 << 20;
  const auto address = reinterpret_cast<uintptr_t>(data);
  const uintptr_t skipped = round_up(address, kHugePage) - address;
  if (bytes < skipped + kHugePage) return;
  madvise(reinterpret_cast<char*>(data) + skipped, (bytes - skipped) / kHugePage * kHugePage,
          MADV_HUGEPAGE);
#endif
}

}  // namespace

Buffer::Buffer(size_t count) : size_(count) {
  if (count == 0) return;
  // With calloc, pages that are never touched take no memory.
  if (count < SIZE_MAX / sizeof(float)) {
    allocation_ = std::calloc(count + kAlignedFloats - 1, sizeof(float));
  }
  if (!allocation_) {
    fail("out of memory for %lu KB of numbers. Use a smaller network or batch.",
         static_cast<unsigned long>(count / 256));
  }
  const uintptr_t position = reinterpret_cast<uintptr_t>(allocation_) / sizeof(float);
  data_ =
      static_cast<float*>(allocation_) + (round_up<uintptr_t>(position, kAlignedFloats) - position);
  prefer_huge_pages(data_, count * sizeof(float));
}

Buffer::Buffer(std::span<float> memory) : data_(memory.data()), size_(memory.size()) {
  std::fill(memory.begin(), memory.end(), 0.0f);
}

Buffer::~Buffer() { std::free(allocation_); }

}  // namespace moonlet
