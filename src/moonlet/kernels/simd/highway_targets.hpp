#pragma once

// Which of Highway's targets we compile. SVE and RVV vectors cannot sit in arrays, so those CPUs
// use NEON or scalar code; the others left out would add code and no speed.
#include <hwy/detect_compiler_arch.h>

#if HWY_ARCH_X86 && MOONLET_FEW_TARGETS
#define MOONLET_WANTED_TARGETS (HWY_AVX3 | HWY_AVX2)
#elif HWY_ARCH_X86
#define MOONLET_WANTED_TARGETS (HWY_AVX3 | HWY_AVX2 | HWY_SSE4)
#elif defined(__aarch64__) && __has_include(<hwy/timer.h>)
#define MOONLET_WANTED_TARGETS (HWY_NEON | HWY_NEON_WITHOUT_AES)
#elif defined(__aarch64__)
#define MOONLET_WANTED_TARGETS HWY_NEON
#else
#define MOONLET_WANTED_TARGETS 0
#endif
#define HWY_DISABLED_TARGETS (~(MOONLET_WANTED_TARGETS | HWY_SCALAR | HWY_EMU128))

#include <hwy/targets.h>

#include <atomic>
#include <cstddef>

namespace moonlet::kernels {

/// The active target's place in Highway's dispatch tables, or 0 before the first use. Reading it
/// here saves each kernel a call into Highway's shared library.
extern std::atomic<size_t> chosen_table_index;
size_t choose_table_index();

inline size_t table_index() {
  const size_t index = chosen_table_index.load(std::memory_order_relaxed);
  return index != 0 ? index : choose_table_index();
}

}  // namespace moonlet::kernels
