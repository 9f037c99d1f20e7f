#pragma once

// Small rules about a cell's text that the readers and the writer share. None uses the locale.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace moonlet {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c; }
constexpr bool is_letter(char c) { return to_lower(c) >= 'a' && to_lower(c) <= 'z'; }
constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }

inline std::uint64_t load_word(const char* from) {
  std::uint64_t word = 0;
  std::memcpy(&word, from, sizeof word);
  return word;
}

inline bool is_ascii(std::string_view text) {
  std::uint64_t bits = 0;
  if (text.size() < 8) {
    for (const char c : text) bits |= static_cast<unsigned char>(c);
  } else {
    bits = load_word(&text[text.size() - 8]);
    for (std::size_t at = 0; at + 8 < text.size(); at += 8) bits |= load_word(&text[at]);
  }
  return (bits & 0x8080808080808080) == 0;
}

constexpr bool equals_in_any_case(std::string_view text, std::string_view lower) {
  return std::equal(text.begin(), text.end(), lower.begin(), lower.end(),
                    [](char a, char b) { return to_lower(a) == b; });
}

/// No-break, narrow no-break and ideographic spaces, which look like a plain one.
inline constexpr std::string_view kOtherSpaces[] = {"\u00A0", "\u202F", "\u3000"};

/// Whether a byte may be part of a space: it is no printable ASCII.
constexpr bool may_be_space(char c) { return static_cast<signed char>(c) <= ' '; }

constexpr std::string_view trim(std::string_view text) {
  for (std::size_t size = 0; size != text.size();) {
    while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
    while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
    if (text.empty() || !(may_be_space(text.front()) || may_be_space(text.back()))) break;
    size = text.size();
    for (const std::string_view space : kOtherSpaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

/// Removes `prefix` from the front of `text`, if it is there.
constexpr bool consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// Removes the digits at the front of `text`, and returns them.
constexpr std::string_view consume_digits(std::string_view& text) {
  std::size_t count = 0;
  while (count < text.size() && is_digit(text[count])) ++count;
  const std::string_view digits(text.data(), count);
  text.remove_prefix(count);
  return digits;
}

/// Whether `text` is a whole number such as 02134.
constexpr bool has_leading_zeros(std::string_view text) {
  text.remove_prefix(text.starts_with('-') ? 1 : 0);
  return text.size() > 1 && is_digit(text[1]) && text[0] == '0' &&
         std::all_of(text.begin(), text.end(), is_digit);
}

/// "12" for "12.0" or "12,00". Three zeros stay, since they may be thousands.
constexpr std::string_view without_zero_fraction(std::string_view text) {
  std::string_view rest = text;
  consume(rest, "-");
  if (consume_digits(rest).empty()) return text;
  const std::size_t whole = text.size() - rest.size();
  if (!consume(rest, ".") && !consume(rest, ",")) return text;
  const bool zeros = !rest.empty() && rest.find_first_not_of('0') == std::string_view::npos;
  return zeros && rest.size() != 3 ? text.substr(0, whole) : text;
}

/// Whether a spreadsheet could run `text`, once any leading apostrophes are gone.
constexpr bool looks_like_formula(std::string_view text) {
  while (text.starts_with('\'')) text.remove_prefix(1);
  while (!text.empty() && (is_blank(text[0]) || text[0] == '\r' || text[0] == '\n')) {
    text.remove_prefix(1);
  }
  if (text.size() < 2) return false;
  if (text[0] == '=' || text[0] == '@') return true;
  if (text[0] != '+' && text[0] != '-') return false;
  // Labels such as "-1" and "-1 year" compute nothing, and other programs must find them unchanged.
  return !is_digit(text[1]) || text.find_first_of("+-*/^&=<>(|!", 1) != std::string_view::npos;
}

/// Undoes the apostrophe that keeps a spreadsheet from running `text`.
constexpr std::string_view without_formula_guard(std::string_view text) {
  return text.starts_with('\'') && looks_like_formula(text) ? text.substr(1) : text;
}

/// The name of a column in a file that has no header.
inline std::string positional_name(std::size_t index) {
  return "column" + std::to_string(index + 1);
}

constexpr bool is_positional_name(std::string_view name) {
  return consume(name, "column") && !consume_digits(name).empty() && name.empty();
}

/// A column whose header cell is empty is named as pandas names it: this, then its index.
inline constexpr std::string_view kUnnamed = "Unnamed: ";

}  // namespace moonlet
