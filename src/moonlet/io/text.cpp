#include "moonlet/io/text.hpp"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "moonlet/base/error.hpp"
#include "moonlet/io/cell_text.hpp"

namespace moonlet {
namespace {

constexpr std::size_t kLongestQuote = 60;

const utf8proc_uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

struct Character {
  std::int32_t code;  // Negative for a byte that is not UTF-8.
  std::size_t size;
};

Character first_character(std::string_view text) {
  utf8proc_int32_t code = -1;
  const auto size = utf8proc_iterate(bytes_of(text), std::ssize(text), &code);
  return size > 0 ? Character{code, static_cast<std::size_t>(size)} : Character{-1, 1};
}

bool steers_terminal(std::int32_t code) {
  const bool separator_or_direction =
      (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return separator_or_direction || utf8proc_category(code) == UTF8PROC_CATEGORY_CC;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (const char c : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replace = diagonal + (c == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replace, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

std::string suggest(std::string_view name, const std::vector<std::string>& names) {
  const std::string wanted = fold_text(name).substr(0, kLongestQuote);
  const std::string* nearest = nullptr;
  std::size_t least = std::max<std::size_t>(wanted.size() / 2, 1) + 1;
  for (const std::string& candidate : names) {
    const std::string folded = fold_text(candidate).substr(0, kLongestQuote);
    std::size_t distance = edit_distance(wanted, folded);
    if (wanted.size() > 2 && folded.find(wanted) != std::string::npos) {
      distance = std::min<std::size_t>(distance, 1);
    }
    if (distance < least) {
      least = distance;
      nearest = &candidate;
    }
  }
  if (nearest != nullptr) return "Did you mean " + in_quotes(*nearest) + "?";

  constexpr std::size_t kListed = 8;
  std::string list = "The columns are";
  for (std::size_t i = 0; i < std::min(names.size(), kListed); ++i) {
    list += (i == 0 ? " " : ", ") + in_quotes(names[i]);
  }
  if (names.size() > kListed) list += fmt::format(" and {} more", names.size() - kListed);
  return list + ".";
}

}  // namespace

bool is_utf8(std::string_view text) {
  if (is_ascii(text)) return true;
  while (!text.empty()) {
    const Character character = first_character(text);
    if (character.code < 0) return false;
    text.remove_prefix(character.size);
  }
  return true;
}

std::string printable(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const Character character = first_character(text);
    if (character.code == '\n' || character.code == '\t') {
      result += character.code == '\n' ? "\\n" : "\\t";
    } else if (character.code >= 0 && !steers_terminal(character.code)) {
      result += text.substr(0, character.size);
    } else if (character.size == 1) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    } else {
      result += fmt::format("\\u{:04x}", character.code);
    }
    text.remove_prefix(character.size);
  }
  return result;
}

std::string in_quotes(std::string_view text) {
  std::size_t shown = 0;
  while (shown < std::min(text.size(), kLongestQuote)) {
    shown += first_character(text.substr(shown)).size;
  }
  return '"' + printable(text.substr(0, shown)) + (shown < text.size() ? "...\"" : "\"");
}

std::string spell_flag(const Message::Part& part) {
  // An import's `targets` are given by the same flag as training's `target`.
  const std::string name = part.option == "targets" ? "target" : part.option;
  const std::string flag = name == "output" ? "-o" : "--" + name;
  return part.value ? flag + " " + shell_word(*part.value) : flag;
}

std::string for_command(const Message& message) { return printable(message.text(spell_flag)); }

std::vector<std::string> for_command(const Notes& notes) {
  std::vector<std::string> lines;
  for (const Message& note : notes) lines.push_back(for_command(note));
  return lines;
}

std::string shell_word(const std::string& word) {
  const auto is_safe = [](unsigned char letter) {
    return std::isalnum(letter) ||
           std::string_view("./_-+=:,%").find(letter) != std::string_view::npos;
  };
  if (!word.empty() && std::all_of(word.begin(), word.end(), is_safe)) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    const Character character = first_character(text);
    width += character.code < 0 ? 1 : static_cast<std::size_t>(utf8proc_charwidth(character.code));
    text.remove_prefix(character.size);
  }
  return width;
}

std::string count_of(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

bool is_gap_marker(std::string_view text) {
  static constexpr std::array<std::string_view, 7> kMarkers = {"na", "n/a",  "nan", "null",
                                                               "?",  "#n/a", "-nan"};
  return text.size() <= 4 && std::any_of(kMarkers.begin(), kMarkers.end(), [&](auto marker) {
           return equals_in_any_case(text, marker);
         });
}

NameIndex::NameIndex(std::vector<std::string> names) : names_(std::move(names)) {
  exact_.reserve(names_.size());
  folded_.reserve(names_.size());
  for (std::size_t i = 0; i < names_.size(); ++i) {
    const auto position = static_cast<std::int32_t>(i);
    if (!exact_.emplace(names_[i], position).second) continue;
    const auto [entry, is_first] = folded_.emplace(fold_text(names_[i]), position);
    if (!is_first) entry->second = kNotFound;
  }
}

std::int32_t NameIndex::find(std::string_view name) const {
  if (const auto exact = exact_.find(std::string(name)); exact != exact_.end()) {
    return exact->second;
  }
  const auto folded = folded_.find(fold_text(name));
  return folded == folded_.end() ? kNotFound : folded->second;
}

std::int32_t NameIndex::find_category(std::string_view text) const {
  const std::int32_t found = find(text);
  return found == kNotFound && (text.empty() || is_gap_marker(text)) ? kGap : found;
}

std::size_t NameIndex::require(std::string_view name, std::string_view place) const {
  const std::int32_t found = find(name);
  if (found != kNotFound) return static_cast<std::size_t>(found);
  throw Error(fmt::format("{}{}there is no column {}. {}", printable(place),
                          place.empty() ? "" : ": ", in_quotes(name), suggest(name, names_)));
}

}  // namespace moonlet
