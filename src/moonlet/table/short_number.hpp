#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace moonlet {

/// The bytes from a cell's start that `read_short_number` may load.
inline constexpr std::size_t kShortNumberReach = 9;

/// Reads a minus sign and up to eight digits and marks, as most cells are, in one word and with no
/// branch on their number. Both the digits and the power of ten are exact, so the result is
/// correctly rounded. It declines anything else, and whole numbers with leading zeros.
inline bool read_short_number(std::string_view cell, char decimal, double& value) {
  if constexpr (std::endian::native != std::endian::little) return false;
  static constexpr std::array<double, 16> kDivisors = {
      1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, -1, -1e1, -1e2, -1e3, -1e4, -1e5, -1e6, -1e7};
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  const char* start = cell.data();
  const std::size_t minus = *start == '-' ? 1 : 0;
  const std::size_t size = cell.size() - minus;
  if (size - 1 >= 8) return false;

  std::uint64_t word = 0;
  std::memcpy(&word, start + minus, sizeof word);
  word = (word ^ (kOnes * '0')) << (64 - 8 * size);  // Digits become 0-9, with zeros before them.
  const std::uint64_t others = ((word + kOnes * 0x76) | word) & (kOnes * 0x80);
  std::size_t places = 0;
  if (others != 0) {
    const int shift = std::countr_zero(others) - 7;
    const auto mark = static_cast<char>((word >> shift) ^ '0');
    if ((others & (others - 1)) != 0 || mark != decimal || decimal == 0 || size == 1) return false;
    const std::uint64_t before = (std::uint64_t{1} << shift) - 1;
    word = (word & before) << 8 | (word & (~before << 8));
    places = static_cast<std::size_t>(7 - shift / 8);
  } else if (start[minus] == '0' && size > 1) {
    return false;
  }
  word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
  word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
  const auto digits = static_cast<std::uint32_t>(word * 10000 + (word >> 32));
  value = digits / kDivisors[places + 8 * minus];
  return true;
}

}  // namespace moonlet
