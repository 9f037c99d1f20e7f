#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace moonlet::c {

/// A number that may be too large for a signed literal.
struct Unsigned {
  std::uint64_t value;
};

/// Text that fills a gap in a pattern, just as it is.
struct Piece {
  // NOLINTBEGIN(google-explicit-constructor)
  Piece(std::string value) : text(std::move(value)) {}
  Piece(const char* value) : text(value) {}
  Piece(int value) : text(std::to_string(value)) {}
  Piece(std::size_t value) : text(std::to_string(value)) {}
  Piece(Unsigned number) : text(std::to_string(number.value) + "U") {}
  /// The shortest literal that has exactly this value.
  Piece(float value);
  // NOLINTEND(google-explicit-constructor)

  std::string text;
};

/// A string literal of printable ASCII that holds these bytes. It is also safe inside a comment.
std::string string_literal(std::string_view text);

/// The ASCII letters and digits of `text`, with one underscore for whatever lies between them.
std::string identifier(std::string_view text);

std::string in_capitals(std::string text);

/// `array + offset`, or `array`.
std::string at(const std::string& array, std::size_t offset);

/// A C header as it is written. In patterns, `$` is the model's name, `@` is the name in capitals,
/// and each backquote is the next piece.
class Source {
 public:
  /// `name` may be any text.
  explicit Source(std::string_view name);

  const std::string& text() const { return text_; }
  /// The bytes in the arrays that were written.
  std::size_t constant_bytes() const { return constant_bytes_; }

  std::string fill(std::string_view pattern, std::span<const Piece> pieces = {}) const;

  /// Writes one or more lines.
  template <class... Pieces>
  void line(std::string_view pattern, const Pieces&... pieces) {
    text_ += fill(pattern, std::vector<Piece>{Piece(pieces)...}) + '\n';
  }

  /// Writes a helper's definition, unless it is there already.
  void define(std::string_view pattern);

  /// A name for a constant that starts with the model's and is not yet taken.
  std::string constant_name(std::string_view words);

  /// Writes part of an initialiser, in lines that fit the page.
  template <class T>
  void elements(const std::vector<T>& values) {
    for (const T& value : values) element(Piece(value).text);
    end_elements();
    constant_bytes_ += values.size() * sizeof(T);
  }

  /// Writes a whole array. `declaration` is such as "float $_centers".
  template <class T>
  void array(std::string_view declaration, const std::vector<T>& values) {
    line("@_CONST `[`] = {", fill(declaration), values.size());
    elements(values);
    line("};");
  }

 private:
  void element(const std::string& literal);
  void end_elements();

  std::string name_;
  std::string capitals_;
  std::string text_;
  std::size_t column_ = 0;
  std::size_t constant_bytes_ = 0;
  std::set<std::string, std::less<>> defined_;
  std::unordered_map<std::string, int> constants_;  ///< How often each name was asked for.
};

}  // namespace moonlet::c
