#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>
#include "moonlet/base/message.hpp"

namespace moonlet {

/// The code of a missing category.
inline constexpr std::int32_t kGap = -1;

bool is_utf8(std::string_view text);

/// The form in which names and categories are compared when no exact match exists: without
/// surrounding spaces, letter case or differences of Unicode form, and with "12.0" as "12".
std::string fold_text(std::string_view text);

/// `text` for a terminal: control characters, direction overrides and bytes that are not UTF-8
/// become visible escapes.
std::string printable(std::string_view text);

/// `printable(text)` in double quotes, cut short if it is long: for messages.
std::string in_quotes(std::string_view text);

/// An option as the command spells it: `--split random`.
std::string spell_flag(const Message::Part& part);
/// `message` for a terminal, in that spelling.
std::string for_command(const Message& message);
std::vector<std::string> for_command(const Notes& notes);

/// `word` as a shell needs it, for commands that we suggest.
std::string shell_word(const std::string& word);

/// The terminal cells that printable `text` takes, for lining up columns.
std::size_t display_width(std::string_view text);

/// "1 row", "2 rows".
std::string count_of(std::size_t count, std::string_view noun);

/// Whether `text` is NA, N/A, NaN, null, ? or #N/A, in any letter case.
bool is_gap_marker(std::string_view text);

/// Finds column names or categories: an exact match first, then the only one that folds alike.
/// Many threads may use one index.
class NameIndex {
 public:
  static constexpr std::int32_t kNotFound = -2;

  NameIndex() = default;
  explicit NameIndex(std::vector<std::string> names);

  const std::vector<std::string>& names() const { return names_; }

  /// The position of `name`, or `kNotFound`.
  std::int32_t find(std::string_view name) const;

  /// Like `find`, but a gap marker that is not a known category gives `kGap`. Pass each of a
  /// chunk's `categories` through this to get a model's codes.
  std::int32_t find_category(std::string_view text) const;

  /// Like `find`, but throws `PLACE: there is no column "x". Did you mean "y"?`.
  std::size_t require(std::string_view name, std::string_view place = {}) const;

 private:
  std::vector<std::string> names_;
  std::unordered_map<std::string, std::int32_t> exact_;
  std::unordered_map<std::string, std::int32_t> folded_;
};

}  // namespace moonlet
