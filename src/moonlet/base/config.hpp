#pragma once

#include <type_traits>

// The portable build needs no exceptions, RTTI, threads, files or other library. It is the default
// wherever exceptions are off or there is no operating system.
#ifndef MOONLET_PORTABLE
#if defined(__cpp_exceptions) && !defined(__wasm__) && \
    (defined(__unix__) || defined(__APPLE__) || defined(_WIN32))
#define MOONLET_PORTABLE 0
#else
#define MOONLET_PORTABLE 1
#endif
#endif

namespace moonlet {

/// Sums over many values. A device has no fast double.
using Total = std::conditional_t<MOONLET_PORTABLE, float, double>;

}  // namespace moonlet
