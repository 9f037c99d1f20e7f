#include "moonlet/table/numbers.hpp"

#include <fast_float/fast_float.h>
#include <utf8proc.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <string>

#include "moonlet/io/cell_text.hpp"

namespace moonlet {
namespace {

bool consume_space(std::string_view& text) {
  return consume(text, " ") || consume(text, "\u00A0") || consume(text, "\u202F");
}

/// Removes a sign, and returns it as 1 or -1, or 0 if there is none.
int consume_sign(std::string_view& text) {
  if (consume(text, "-") || consume(text, "\u2212")) return -1;
  return consume(text, "+") ? 1 : 0;
}

/// Accountants write a loss in brackets.
int consume_sign_or_brackets(std::string_view& text) {
  if (text.size() <= 2 || text.front() != '(' || text.back() != ')') return consume_sign(text);
  text = text.substr(1, text.size() - 2);
  return -1;
}

/// Currencies that spreadsheets write with letters. Any other word could make a name of a number,
/// as in "Zone 3".
std::string_view consume_currency_word(std::string_view& text) {
  static constexpr std::string_view kWords[] = {
      "R$",  "US$", "A$",  "C$",  "HK$", "NT$", "NZ$", "S$",  "USD",  "EUR", "GBP", "CHF",
      "JPY", "CNY", "CAD", "AUD", "INR", "BRL", "SEK", "NOK", "DKK",  "PLN", "CZK", "kr.",
      "kr",  "zł",  "Kč",  "Ft",  "lei", "Fr.", "Rs.", "Rp",  "руб.", "円",  "元"};
  for (const std::string_view word : kWords) {
    if (!text.starts_with(word)) continue;
    std::string_view rest = text.substr(word.size());
    // CAD123 is a code.
    if (!rest.empty() && is_digit(rest.front()) && word.back() != '$') break;
    const std::string_view unit = text.substr(0, word.size());
    text = rest;
    return unit;
  }
  return {};
}

bool is_unit_sign(utf8proc_int32_t code) {
  return code == '%' || utf8proc_category(code) == UTF8PROC_CATEGORY_SC;
}

/// The bytes of the sign that `text` starts with, or 0.
std::size_t unit_sign_size(std::string_view text) {
  utf8proc_int32_t code = 0;
  const auto size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                     std::ssize(text), &code);
  return size > 0 && is_unit_sign(code) ? static_cast<std::size_t>(size) : 0;
}

std::string_view consume_unit(std::string_view& text) {
  if (text.empty() || is_digit(text.front())) return {};
  if (const std::string_view word = consume_currency_word(text); !word.empty()) return word;
  const std::string_view unit = text.substr(0, unit_sign_size(text));
  text.remove_prefix(unit.size());
  return unit;
}

/// Copies the whole part to `digits`. Groups are of three, or of two before the last, as in India.
bool consume_whole_part(std::string_view& text, char decimal, std::string& digits) {
  digits = consume_digits(text);
  if (digits.empty() || digits.size() > 3 || digits.front() == '0') return true;
  const std::string_view other_mark = decimal == '.' ? "," : ".";
  std::size_t last_group = 3;
  for (std::string_view rest = text;; text = rest) {
    const bool may_be_indian = decimal == '.' && rest.starts_with(',');
    const bool has_mark = consume(rest, other_mark) || consume_space(rest) || consume(rest, "'") ||
                          consume(rest, "\u2019");
    const std::string_view group = consume_digits(rest);
    if (!has_mark || group.empty()) return last_group == 3;
    if (group.size() != 3 && !(group.size() == 2 && may_be_indian)) return false;
    digits += group;
    last_group = group.size();
  }
}

/// Reads an unsigned number that is followed by nothing, or by a unit if it has none yet.
std::optional<double> read_magnitude(std::string_view text, char decimal, std::string_view& unit) {
  std::string digits;
  if (!consume_whole_part(text, decimal, digits)) return std::nullopt;
  if (consume(text, {&decimal, 1})) (digits += '.') += consume_digits(text);
  if (consume(text, "e") || consume(text, "E")) {
    digits += consume_sign(text) < 0 ? "e-" : "e";
    digits += consume_digits(text);
  }
  double value = 0;
  const char* end = digits.data() + digits.size();
  if (digits.empty() || fast_float::from_chars(digits.data(), end, value).ptr != end) {
    return std::nullopt;
  }
  if (text.empty()) return value;
  consume_space(text);
  const std::string_view suffix = consume_unit(text);
  if (suffix.empty() || !text.empty() || (!unit.empty() && unit.data() != suffix.data())) {
    return std::nullopt;
  }
  unit = suffix;
  return value;
}

}  // namespace

NumberReadings read_number(std::string_view cell) {
  NumberReadings readings;
  int sign = consume_sign_or_brackets(cell);
  if (cell.empty() || (is_letter(cell.front()) && !is_digit(cell.back()) && cell.back() != ')')) {
    if (equals_in_any_case(cell, "inf") || equals_in_any_case(cell, "infinity")) {
      readings.with_point = readings.with_comma = std::numeric_limits<double>::infinity();
    }
    return readings;
  }
  readings.unit = consume_unit(cell);
  if (!readings.unit.empty()) consume_space(cell);
  if (sign == 0) sign = consume_sign_or_brackets(cell);
  if (!cell.empty() && is_letter(cell.front())) return {};
  const auto read = [&](char decimal) {
    const std::optional<double> magnitude = read_magnitude(cell, decimal, readings.unit);
    return magnitude && sign < 0 ? std::optional(-*magnitude) : magnitude;
  };
  readings.with_point = read('.');
  readings.with_comma = read(',');
  return readings;
}

bool has_unit_sign(std::string_view text) {
  constexpr char kLastAscii = 0x7F;
  for (char letter = 0; letter < kLastAscii; ++letter) {
    if (is_unit_sign(letter) && text.find(letter) != text.npos) return true;
  }
  // Any other sign starts with a byte whose top two bits are set. These are sought a word at a
  // time.
  static_assert(std::endian::native == std::endian::little);
  constexpr std::uint64_t kTopBits = 0x8080'8080'8080'8080;
  std::size_t at = 0;
  for (std::uint64_t word = 0; at + sizeof word <= text.size(); at += sizeof word) {
    std::memcpy(&word, text.data() + at, sizeof word);
    for (std::uint64_t starts = word & word << 1 & kTopBits; starts != 0; starts &= starts - 1) {
      if (unit_sign_size(text.substr(at + std::countr_zero(starts) / 8)) > 0) return true;
    }
  }
  for (; at < text.size(); ++at) {
    if (unit_sign_size(text.substr(at)) > 0) return true;
  }
  return false;
}

// Flattened, so that the options become constants.
[[gnu::flatten]] bool read_plain_number(std::string_view cell, char decimal, double& value) {
  const char* end = cell.data() + cell.size();
  // A digit is never looked at as a mark, so with one as the mark only whole numbers pass.
  const fast_float::parse_options options{fast_float::chars_format::general,
                                          decimal == 0 ? '0' : decimal};
  const auto result = fast_float::from_chars_advanced(cell.data(), end, value, options);
  return result.ec == std::errc() && result.ptr == end && std::isfinite(value);
}

}  // namespace moonlet
