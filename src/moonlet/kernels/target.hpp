#pragma once

#include "moonlet/base/config.hpp"

#if !MOONLET_PORTABLE
#include <string>
#include <vector>
#endif

namespace moonlet {

#if MOONLET_PORTABLE
inline const char* simd_target() { return "portable"; }
#else
/// The instruction set that the kernels use: "AVX-512", "AVX2", "SSE4", "NEON" or "scalar". It is
/// the best that the CPU has, unless MOONLET_SIMD names another.
const char* simd_target();

/// All that this build can use on this CPU, best first.
std::vector<std::string> simd_targets();

/// Switches the whole process. No kernel may be running.
void use_simd_target(const std::string& name);
#endif

}  // namespace moonlet
