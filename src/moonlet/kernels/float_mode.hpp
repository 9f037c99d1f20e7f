#pragma once

#include <cstdint>

#if defined(__SSE2__)
#include <xmmintrin.h>
#endif

namespace moonlet::kernels {

#if defined(__SSE2__)
inline constexpr uint32_t kFlushDenormalBits = 0x8040;
inline uint32_t float_mode() { return _mm_getcsr(); }
inline void set_float_mode(uint32_t mode) { _mm_setcsr(mode); }
#elif defined(__aarch64__)
inline constexpr uint32_t kFlushDenormalBits = 1U << 24;
inline uint32_t float_mode() {
  uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return static_cast<uint32_t>(mode);
}
inline void set_float_mode(uint32_t mode) { asm volatile("msr fpcr, %0" : : "r"(uint64_t{mode})); }
#else
inline constexpr uint32_t kFlushDenormalBits = 0;
inline uint32_t float_mode() { return 0; }
inline void set_float_mode(uint32_t /*mode*/) {}
#endif

/// Sets the mode while it lives.
class FloatModeScope {
 public:
  explicit FloatModeScope(uint32_t mode) { set_float_mode(mode); }
  FloatModeScope(const FloatModeScope&) = delete;
  FloatModeScope& operator=(const FloatModeScope&) = delete;
  ~FloatModeScope() { set_float_mode(before_); }

  uint32_t before() const { return before_; }

 private:
  uint32_t before_ = float_mode();
};

/// Treats denormals as zero while it lives. The moments of an idle weight decay into that range,
/// where arithmetic is many times slower.
class FlushDenormals : public FloatModeScope {
 public:
  FlushDenormals() : FloatModeScope(float_mode() | kFlushDenormalBits) {}
};

}  // namespace moonlet::kernels
