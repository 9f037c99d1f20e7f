#include "moonlet/io/number_text.hpp"

#include <fast_float/fast_float.h>

#include <array>
#include <charconv>
#include <cmath>

namespace moonlet {
namespace {

constexpr double kLargestPlain = 1e15;

template <class... Format>
std::string to_text(double value, Format... format) {
  std::array<char, 40> text{};
  // Adding zero turns -0 into 0.
  return {text.data(), std::to_chars(text.begin(), text.end(), value + 0.0, format...).ptr};
}

}  // namespace

std::string number_text(double value) {
  const bool whole = std::abs(value) < kLargestPlain && value == std::floor(value);
  return whole ? to_text(value, std::chars_format::fixed) : to_text(value);
}

std::string rounded_text(double value, int digits) {
  if (std::abs(value) >= std::pow(10, digits - 1) && std::abs(value) < kLargestPlain) {
    return number_text(std::round(value));
  }
  return to_text(value, std::chars_format::general, digits);
}

std::optional<double> parse_plain_number(std::string_view text) {
  double value = 0;
  const char* end = text.data() + text.size();
  const auto result = fast_float::from_chars(text.data(), end, value);
  if (result.ec != std::errc() || result.ptr != end || !std::isfinite(value)) return std::nullopt;
  return value;
}

}  // namespace moonlet
