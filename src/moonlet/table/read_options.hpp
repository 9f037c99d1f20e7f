#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "moonlet/table/table.hpp"

namespace moonlet {

/// One `--type COL=number|category|text|date[:FORMAT]`.
struct TypeOverride {
  std::string column;
  ColumnType type = ColumnType::NUMBER;
  std::string date_format;
  bool is_text = false;  ///< Free text is read as categories.
};

/// The options that apply wherever a table is read.
struct ReadOptions {
  static constexpr std::size_t kNoHeader = 0;

  std::vector<TypeOverride> types;
  std::optional<std::size_t> header;  ///< The header's line, from 1, or `kNoHeader`.
  char decimal = 0;                   ///< '.' or ','; 0 lets the cells decide.
  std::vector<std::string> missing;   ///< More marks for a gap. "" keeps NA and the like as text.
  std::string encoding;               ///< A name that iconv knows; empty for UTF-8.
  bool skip_bad_rows = false;
  int threads = 0;  ///< 0 for the default. The result does not depend on it.
};

/// Each parses an option's argument, and throws if it is malformed.
TypeOverride parse_type_option(std::string_view argument);
std::size_t parse_header_option(std::string_view argument);
char parse_decimal_option(std::string_view argument);

}  // namespace moonlet
