#pragma once

#include <cstddef>
#include <cstdint>

namespace moonlet::kernels {

/// Text i lies between the offsets `bounds[i * stride]` and the next, and includes neither. The
/// first may be -1.
struct BoundedTexts {
  const char* base;
  const std::uint32_t* bounds;
  std::size_t stride;
  std::size_t count;
};

inline constexpr std::size_t kMostDecimals = 256;
/// How far `read_decimals` may load on each side of a text.
inline constexpr std::size_t kDecimalReach = 24;

/// Reads up to `kMostDecimals` texts such as -12.5, correctly rounded. `mark` is 0 if there may be
/// none. It gives NaN for any other text, for a whole number with leading zeros and for some hard
/// cases, and returns whether it read them all. Hosts only.
bool read_decimals(BoundedTexts texts, char mark, double* values);

}  // namespace moonlet::kernels
