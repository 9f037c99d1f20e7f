#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include "moonlet/base/config.hpp"

namespace moonlet {

/// Floats in a cache line on a host. A device pads nothing.
inline constexpr size_t kAlignedFloats = MOONLET_PORTABLE ? 1 : 16;

/// Zeroed floats, either owned and aligned, or lent by the caller.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(size_t count);
  /// Zeroes `memory` and uses it. It must outlive the buffer.
  explicit Buffer(std::span<float> memory);
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer();

  float* data() const { return data_; }
  size_t size() const { return size_; }
  std::span<float> span() const { return {data_, size_}; }
  bool is_lent() const { return data_ && !allocation_; }

 private:
  void swap(Buffer& other) {
    std::swap(allocation_, other.allocation_);
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
  }

  void* allocation_ = nullptr;
  float* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace moonlet
