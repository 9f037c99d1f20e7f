// The ways to multiply words of narrow weights by words of inputs, and add the products to a lane.
//
// A method takes `kSteps` steps over each word: one with a dot-product instruction, and otherwise
// two, each on half of the word. Those instructions are inline assembly because Highway 1.0 lacks
// them, and so that they need no targets of their own, which every other kernel would pay for.

#include "moonlet/kernels/narrow.hpp"

// Arm's assembler refuses instructions beyond the build's architecture, unless it is told this.
#if defined(__ARM_FEATURE_DOTPROD) && defined(__ARM_FEATURE_BF16_VECTOR_ARITHMETIC)
#define MOONLET_ALLOW_ARM_DOTS ""
#else
#define MOONLET_ALLOW_ARM_DOTS ".arch armv8.6-a\n"
#endif

MOONLET_TARGET_BEGIN

using Words = uint32_t __attribute__((vector_size(4 * kLanes)));
using Integers = int32_t __attribute__((vector_size(4 * kLanes)));
using Floats = float __attribute__((vector_size(4 * kLanes)));

MOONLET_INLINE Words load_words(const void* from) {
  Words words;
  __builtin_memcpy(&words, from, sizeof words);
  return words;
}
MOONLET_INLINE Words splat_word(uint32_t word) { return Words{} + word; }

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
MOONLET_INLINE Vec as_vec(Words words) { return std::bit_cast<float>(words[0]); }
MOONLET_INLINE Words as_words(Vec value) { return Words{std::bit_cast<uint32_t>(value)}; }
#else
MOONLET_INLINE Vec as_vec(Words words) { return Vec{reinterpret_cast<decltype(Vec::raw)>(words)}; }
MOONLET_INLINE Words as_words(Vec value) { return reinterpret_cast<Words>(value.raw); }
#endif

MOONLET_INLINE Vec integers_to_floats(Words words) {
  return as_vec(
      reinterpret_cast<Words>(__builtin_convertvector(reinterpret_cast<Integers>(words), Floats)));
}

/// The low or the high bfloat16 of each word, as a float.
MOONLET_INLINE Words widen_bfloat16(Words words, int half) {
  return half == 0 ? words << 16 : words & 0xffff0000;
}

struct PlainBfloat16 {
  static constexpr WeightType kType = WeightType::BFLOAT16;
  static constexpr int kSteps = 2;

  static MOONLET_INLINE Words weights(Words stored, int step) {
    return widen_bfloat16(stored, step);
  }
  static MOONLET_INLINE Words inputs(Words words, int step) { return widen_bfloat16(words, step); }
  static MOONLET_INLINE Words add(Words sum, Words w, Words x) {
    return as_words(mul_add(as_vec(w), as_vec(x), as_vec(sum)));
  }
};

/// Bytes become pairs of int16, since x86's older product of bytes saturates.
struct PlainInt8 {
  static constexpr WeightType kType = WeightType::INT8;
  static constexpr int kSteps = 2;
  static constexpr int kWeightOffset = 128;
  using Unsigned = uint16_t __attribute__((vector_size(4 * kLanes)));
  using Signed = int16_t __attribute__((vector_size(4 * kLanes)));

  static MOONLET_INLINE Words weights(Words stored, int step) {
    const auto pairs = reinterpret_cast<Unsigned>(stored);
    return reinterpret_cast<Words>(step == 0 ? pairs & 0xff : pairs >> 8);
  }
  static MOONLET_INLINE Words inputs(Words words, int step) {
    return reinterpret_cast<Words>(reinterpret_cast<Signed>(step == 0 ? words << 8 : words) >> 8);
  }
  static MOONLET_INLINE Words add(Words sum, Words w, Words x) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
    Words products;  // As one statement, or GCC reorders the sums and spills them.
    asm("vpmaddwd %3, %2, %1; vpaddd %1, %0, %0" : "+v"(sum), "=&v"(products) : "v"(w), "v"(x));
    return sum;
#else
    // A product of 255 and ±127 fits 16 bits, but a sum of two does not.
    const auto products =
        reinterpret_cast<Words>(reinterpret_cast<Unsigned>(w) * reinterpret_cast<Unsigned>(x));
    return sum + reinterpret_cast<Words>((reinterpret_cast<Integers>(products << 16) >> 16) +
                                         (reinterpret_cast<Integers>(products) >> 16));
#endif
  }
};

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2 || \
    (HWY_ARCH_ARM_A64 && !(HWY_TARGET & (HWY_SCALAR | HWY_EMU128)))
struct DotInt8 {
  static constexpr WeightType kType = WeightType::INT8;
  static constexpr int kSteps = 1;
  static constexpr int kWeightOffset = HWY_ARCH_X86 ? 128 : 0;

  static MOONLET_INLINE Words weights(Words stored, int /*step*/) {
    return HWY_ARCH_X86 ? stored : stored ^ 0x80808080;
  }
  static MOONLET_INLINE Words add(Words sum, Words w, Words x) {
#if HWY_TARGET == HWY_AVX3
    asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(w), "v"(x));
#elif HWY_TARGET == HWY_AVX2
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(w), "x"(x));
#else
    asm(MOONLET_ALLOW_ARM_DOTS "sdot %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(w), "w"(x));
#endif
    return sum;
  }
};
#else
using DotInt8 = PlainInt8;
#endif

#if HWY_TARGET == HWY_AVX3 || (HWY_ARCH_ARM_A64 && !(HWY_TARGET & (HWY_SCALAR | HWY_EMU128)))
struct DotBfloat16 {
  static constexpr WeightType kType = WeightType::BFLOAT16;
  static constexpr int kSteps = 1;

  static MOONLET_INLINE Words weights(Words stored, int /*step*/) { return stored; }
  static MOONLET_INLINE Words add(Words sum, Words w, Words x) {
#if HWY_TARGET == HWY_AVX3
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(w), "v"(x));
#else
    asm(MOONLET_ALLOW_ARM_DOTS "bfdot %0.4s, %1.8h, %2.8h" : "+w"(sum) : "w"(w), "w"(x));
#endif
    return sum;
  }
};
#else
using DotBfloat16 = PlainBfloat16;
#endif

MOONLET_TARGET_END
