#pragma once

#include <cstdio>
#include <cstdlib>

/// Prints what a lesson teaches, and ends the program if its own numbers disagree.
inline void claim(bool holds, const char* text) {
  std::printf("%s %s\n", holds ? "So:" : "NOT SHOWN:", text);
  if (!holds) std::exit(EXIT_FAILURE);
}
