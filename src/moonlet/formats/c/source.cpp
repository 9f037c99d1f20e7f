#include "moonlet/formats/c/source.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <cmath>

#include "moonlet/base/error.hpp"

namespace moonlet::c {
namespace {

constexpr std::size_t kPageWidth = 100;
/// C99 tells names apart by their first 63 characters.
constexpr std::size_t kLongestWords = 40;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_small(char c) { return c >= 'a' && c <= 'z'; }
bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }

std::string model_name(std::string_view text) {
  std::string name = identifier(text);
  // Names in other scripts lose their letters, but must still differ from each other.
  if (std::ranges::any_of(text, [](unsigned char c) { return c > 127; })) {
    const auto checksum = crc32_z(0, reinterpret_cast<const Bytef*>(text.data()), text.size());
    name += fmt::format("_{:04x}", checksum & 0xffff);
  }
  return identifier(name.empty() || name[0] == '_' || is_digit(name[0]) ? "model_" + name : name);
}

}  // namespace

Piece::Piece(float value) : text(fmt::format("{}", value)) {
  if (!std::isfinite(value)) {
    throw Error("the model holds a number that a float cannot. Rescale the data and train again.");
  }
  text += text.find_first_of(".e") == std::string::npos ? ".0f" : "f";
}

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    const char last = literal.back();
    const bool marks_comment = (c == '/' && last == '*') || (c == '*' && last == '/');
    if (c == '"' || c == '\\' || (c == '?' && last == '?')) {
      literal += {'\\', c};
    } else if (c < ' ' || c > '~' || marks_comment) {
      // Unlike a hexadecimal escape, this one cannot swallow the next character.
      literal += fmt::format("\\{:03o}", static_cast<unsigned char>(c));
    } else {
      literal += c;
    }
  }
  return literal + '"';
}

std::string identifier(std::string_view text) {
  std::string name;
  for (const char c : text) {
    if (is_capital(c)) {
      name += static_cast<char>(c - 'A' + 'a');
    } else if (is_small(c) || is_digit(c)) {
      name += c;
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
  }
  if (name.ends_with('_')) name.pop_back();
  return name;
}

std::string in_capitals(std::string text) {
  for (char& c : text) c = is_small(c) ? static_cast<char>(c - 'a' + 'A') : c;
  return text;
}

std::string at(const std::string& array, std::size_t offset) {
  return offset == 0 ? array : array + " + " + std::to_string(offset);
}

Source::Source(std::string_view name) : name_(model_name(name)), capitals_(in_capitals(name_)) {
  for (const char* taken :
       {"inputs", "outputs", "features", "parameters", "layer_sizes", "activation", "const",
        "function", "inline", "lanes", "block", "unroll", "unroll_inputs", "aligned", "usually"}) {
    constant_name(taken);
  }
}

std::string Source::fill(std::string_view pattern, std::span<const Piece> pieces) const {
  std::string text;
  auto piece = pieces.begin();
  for (const char c : pattern) {
    if (c == '$') {
      text += name_;
    } else if (c == '@') {
      text += capitals_;
    } else if (c == '`' && piece != pieces.end()) {
      text += piece++->text;
    } else {
      text += c;
    }
  }
  return text;
}

void Source::define(std::string_view pattern) {
  if (defined_.emplace(pattern).second) line(pattern);
}

std::string Source::constant_name(std::string_view words) {
  const std::string stem =
      in_capitals(identifier(name_ + "_" + identifier(words).substr(0, kLongestWords)));
  std::string name = stem;
  while (!constants_.emplace(name, 1).second) name = fmt::format("{}_{}", stem, ++constants_[stem]);
  return name;
}

void Source::element(const std::string& literal) {
  if (column_ + literal.size() + 2 > kPageWidth) end_elements();
  const std::string piece = (column_ == 0 ? "  " : " ") + literal + ",";
  text_ += piece;
  column_ += piece.size();
}

void Source::end_elements() {
  if (column_ > 0) text_ += '\n';
  column_ = 0;
}

}  // namespace moonlet::c
