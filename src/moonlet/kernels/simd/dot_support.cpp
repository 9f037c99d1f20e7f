#include "moonlet/kernels/simd/dot_support.hpp"

#include <atomic>

#include "moonlet/kernels/narrow.hpp"

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#elif defined(__aarch64__) && defined(__APPLE__)
#include <sys/sysctl.h>
#endif

namespace moonlet::kernels {
namespace {

std::atomic<bool> dots_allowed{true};

// Highway has already checked that the system saves the registers, when it chose the target.
DotSupport ask_the_cpu() {
#if defined(__x86_64__) || defined(__i386__)
  struct Registers {
    unsigned a = 0, b = 0, c = 0, d = 0;
  } first, second;
  __get_cpuid_count(7, 0, &first.a, &first.b, &first.c, &first.d);
  if (first.a >= 1) __get_cpuid_count(7, 1, &second.a, &second.b, &second.c, &second.d);
  return {.int8 = (first.c & bit_AVX512VNNI) != 0,
          .int8_with_avx2 = (second.a & bit_AVXVNNI) != 0,
          .bfloat16 = (second.a & bit_AVX512BF16) != 0};
#elif defined(__aarch64__) && defined(__linux__)
  return {.int8 = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0,
          .bfloat16 = (getauxval(AT_HWCAP2) & 1U << 14) != 0};  // HWCAP2_BF16, from Linux 5.6.
#elif defined(__aarch64__) && defined(__APPLE__)
  const auto has = [](const char* feature) {
    int present = 0;
    size_t size = sizeof present;
    return sysctlbyname(feature, &present, &size, nullptr, 0) == 0 && present != 0;
  };
  return {.int8 = has("hw.optional.arm.FEAT_DotProd"),
          .bfloat16 = has("hw.optional.arm.FEAT_BF16")};
#else
  return {};
#endif
}

}  // namespace

void allow_dot_instructions(bool allowed) { dots_allowed = allowed; }

DotSupport dot_support() {
  static const DotSupport kFound = ask_the_cpu();
  return dots_allowed.load(std::memory_order_relaxed) ? kFound : DotSupport();
}

}  // namespace moonlet::kernels
