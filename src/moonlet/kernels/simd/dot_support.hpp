#pragma once

namespace moonlet::kernels {

/// The dot-product instructions that this CPU has.
struct DotSupport {
  bool int8 = false;  ///< AVX-512 VNNI, or Arm's SDOT.
  bool int8_with_avx2 = false;
  bool bfloat16 = false;  ///< AVX-512 BF16, or Arm's BFDOT.
};

/// None while `allow_dot_instructions(false)` holds.
DotSupport dot_support();

}  // namespace moonlet::kernels
