#pragma once

#include <gtest/gtest.h>

#include "moonlet/kernels/target.hpp"

namespace moonlet::test {

/// Runs `check` once on each instruction set that this CPU has.
template <class Check>
void on_every_target(const Check& check) {
#if MOONLET_PORTABLE
  check();
#else
  const std::string before = simd_target();
  for (const std::string& target : simd_targets()) {
    SCOPED_TRACE(target);
    use_simd_target(target);
    check();
  }
  use_simd_target(before);
#endif
}

}  // namespace moonlet::test
