#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string_view>

namespace moonlet {

/// The bytes from a cell's start that the functions here may load, and those before it.
inline constexpr std::size_t kShortNumberReach = 9;
inline constexpr std::size_t kLongFractionLead = 16;

inline constexpr std::uint64_t kOnes = 0x0101010101010101;

/// Eight bytes, in which digits have become 0 to 9.
inline std::uint64_t load_digits(const char* from) {
  std::uint64_t word = 0;
  std::memcpy(&word, from, sizeof word);
  return word ^ (kOnes * '0');
}

/// The top bit of each byte that was no digit.
constexpr std::uint64_t non_digits(std::uint64_t word) {
  return ((word + kOnes * 0x76) | word) & (kOnes * 0x80);
}

constexpr std::uint32_t value_of_digits(std::uint64_t word) {
  word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
  word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
  return static_cast<std::uint32_t>(word * 10000 + (word >> 32));
}

/// Reads a minus sign and up to eight digits and marks, as most cells are, in one word and with no
/// branch on their number. Both the digits and the power of ten are exact, so the result is
/// correctly rounded. It declines anything else, and whole numbers with leading zeros.
inline bool read_short_number(std::string_view cell, char decimal, double& value) {
  if constexpr (std::endian::native != std::endian::little) return false;
  static constexpr std::array<double, 16> kDivisors = {
      1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, -1, -1e1, -1e2, -1e3, -1e4, -1e5, -1e6, -1e7};
  const char* start = cell.data();
  const std::size_t minus = *start == '-' ? 1 : 0;
  const std::size_t size = cell.size() - minus;
  if (size - 1 >= 8) return false;

  std::uint64_t word = load_digits(start + minus) << (64 - 8 * size);  // Zeros come before them.
  const std::uint64_t others = non_digits(word);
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
  value = value_of_digits(word) / kDivisors[places + 8 * minus];
  return true;
}

/// The same for 8 to 19 digits with a mark among the first eight, as programs print a double. It
/// divides with 64 bits of precision, so it serves only where `long double` has exactly those.
inline bool read_long_fraction(std::string_view cell, char decimal, double& value) {
  if constexpr (std::numeric_limits<long double>::digits != 64) return false;
  static constexpr auto kPowers = [] {
    std::array<std::uint64_t, 19> powers{1};
    for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
    return powers;
  }();
  // For each number of places, the bytes that they take among the cell's last 24.
  static constexpr auto kMasks = [] {
    std::array<std::array<std::uint64_t, 3>, kPowers.size()> masks{};
    for (std::size_t places = 0; places < masks.size(); ++places) {
      for (std::size_t byte = 24 - places; byte < 24; ++byte) {
        masks[places][byte / 8] |= std::uint64_t{0xFF} << byte % 8 * 8;
      }
    }
    return masks;
  }();
  const std::size_t minus = *cell.data() == '-' ? 1 : 0;
  const char* start = cell.data() + minus;
  const std::size_t size = cell.size() - minus;
  if (size - 9 >= 12) return false;
  const std::uint64_t head = load_digits(start);
  const auto whole = static_cast<std::size_t>(std::countr_zero(non_digits(head)) / 8);
  if (whole - 1 >= 7 || start[whole] != decimal || decimal == 0) return false;

  const std::size_t places = size - whole - 1;
  std::uint64_t fraction = 0;
  std::uint64_t others = 0;
  for (std::size_t i = 0; i < 3; ++i) {
    const std::uint64_t word = load_digits(start + size - 8 * (3 - i)) & kMasks[places][i];
    others |= non_digits(word);
    fraction = fraction * 100'000'000 + value_of_digits(word);
  }
  const std::uint64_t digits =
      value_of_digits(head << (64 - 8 * whole)) * kPowers[places] + fraction;
  if (others != 0 || digits > INT64_MAX) return false;
  const auto power = static_cast<std::int64_t>(kPowers[places]);
  const long double quotient = static_cast<long double>(static_cast<std::int64_t>(digits)) / power;
  // Rounding a second time can only go wrong from halfway between two doubles.
  std::uint64_t significand = 0;
  std::memcpy(&significand, &quotient, sizeof significand);
  if ((significand & 0x7FF) == 0x400) return false;
  value = std::bit_cast<double>(std::bit_cast<std::uint64_t>(static_cast<double>(quotient)) |
                                std::uint64_t{minus} << 63);
  return true;
}

}  // namespace moonlet
