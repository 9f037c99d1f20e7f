#pragma once

#include <type_traits>

// The portable build needs no exceptions, RTTI, threads, files or other library. Its classes have
// other layouts, so the choice is the library's: no flag of a file that includes us may change it.
#if __has_include("moonlet/base/build_config.hpp")
#include "moonlet/base/build_config.hpp"
#elif !defined(MOONLET_PORTABLE)
// Sources that are built without our CMake are portable wherever there is no operating system.
#if !defined(__wasm__) && (defined(__unix__) || defined(__APPLE__) || defined(_WIN32))
#define MOONLET_PORTABLE 0
#else
#define MOONLET_PORTABLE 1
#endif
#endif

namespace moonlet {

/// Sums over many values. A device has no fast double.
using Total = std::conditional_t<MOONLET_PORTABLE, float, double>;

}  // namespace moonlet
