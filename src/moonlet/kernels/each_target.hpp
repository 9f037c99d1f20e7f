// Compiles the source file named by MOONLET_KERNEL_FILE once for each SIMD target, or once over
// plain floats in the portable build. Such a file has this form (see arithmetic.cpp):
//
//   #define MOONLET_KERNEL_FILE "moonlet/kernels/NAME.cpp"
//   #include "moonlet/kernels/each_target.hpp"
//   MOONLET_TARGET_BEGIN  …code over `Vec`…  MOONLET_TARGET_END
//   #if MOONLET_ONCE  …MOONLET_EXPORT(f); and a function that calls MOONLET_DISPATCH(f)…  #endif
//
// This header and those named *-inl.hpp have no include guard, since each pass needs them again.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "moonlet/base/config.hpp"
#include "moonlet/base/matrix.hpp"
#include "moonlet/base/random.hpp"

#define MOONLET_INLINE inline __attribute__((always_inline))
#define MOONLET_UNROLL _Pragma("GCC unroll 16")

#if MOONLET_PORTABLE

#define MOONLET_TARGET_BEGIN namespace moonlet::kernels::portable {
#define MOONLET_TARGET_END }
#define MOONLET_LAMBDA __attribute__((always_inline))
#define MOONLET_ONCE 1
#define MOONLET_EXPORT(function) static_assert(true)
#define MOONLET_DISPATCH(function) portable::function
#include "moonlet/kernels/portable/vec-inl.hpp"

#else

// clang-format off
#include "moonlet/kernels/simd/highway_targets.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE MOONLET_KERNEL_FILE
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>

#define MOONLET_TARGET_BEGIN HWY_BEFORE_NAMESPACE(); namespace moonlet::kernels::HWY_NAMESPACE {
#define MOONLET_TARGET_END } HWY_AFTER_NAMESPACE();
// clang-format on
#define MOONLET_LAMBDA HWY_ATTR __attribute__((always_inline))
#define MOONLET_ONCE HWY_ONCE
#define MOONLET_EXPORT(function) HWY_EXPORT(function)
#if (HWY_TARGETS & (HWY_TARGETS - 1)) == 0
#define MOONLET_DISPATCH(function) HWY_DISPATCH_TABLE(function)[0]
#else
#define MOONLET_DISPATCH(function) HWY_DISPATCH_TABLE(function)[table_index()]
#endif

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
#include "moonlet/kernels/portable/vec-inl.hpp"
#else
#include "moonlet/kernels/simd/vec-inl.hpp"
#endif

#endif

MOONLET_TARGET_BEGIN

/// Calls `body(column, lanes)` for each vector of a row, where `lanes` loads and stores it.
template <class Body>
MOONLET_INLINE void for_each_vector(int count, const Body& body) {
  const FirstLanes tail(static_cast<unsigned>(count) % kLanes);  // Here, outer loops can hoist it.
  int column = 0;
  for (; column + kLanes <= count; column += kLanes) body(column, AllLanes());
  if constexpr (kLanes > 1) {
    if (column < count) body(column, tail);
  }
}

/// Bit i is set where value i of up to 64 is not zero.
MOONLET_INLINE uint64_t nonzero_bits(const float* values, int count) {
  uint64_t bits = 0;
  const auto add = [&](int i, auto lanes)
                       MOONLET_LAMBDA { bits |= nonzero_bits(lanes.load(values + i)) << i; };
  count == 64 ? for_each_vector(64, add) : for_each_vector(count, add);
  return bits;
}

MOONLET_TARGET_END
