#include "moonlet/table/read_options.hpp"

#include <charconv>

#include "moonlet/base/error.hpp"
#include "moonlet/io/cell_text.hpp"
#include "moonlet/io/text.hpp"

namespace moonlet {

TypeOverride parse_type_option(std::string_view argument) {
  // A column's name may itself hold "=".
  const std::size_t equals = argument.rfind('=');
  if (equals != std::string_view::npos) {
    const std::string column(argument.substr(0, equals));
    std::string_view type = argument.substr(equals + 1);
    for (const ColumnType known : {ColumnType::NUMBER, ColumnType::DATE, ColumnType::CATEGORY}) {
      if (type == type_name(known)) return {column, known, {}};
    }
    if (type == "text") return {column, ColumnType::CATEGORY, {}, true};
    if (consume(type, "date:") && type.find('%') != std::string_view::npos) {
      return {column, ColumnType::DATE, std::string(type)};
    }
  }
  throw Error(
      "expected COL=number, COL=category, COL=text or COL=date:FORMAT (such as %d/%m/%Y), but "
      "got " +
      in_quotes(argument));
}

std::size_t parse_header_option(std::string_view argument) {
  if (argument == "none") return ReadOptions::kNoHeader;
  std::size_t line = 0;
  const char* end = argument.data() + argument.size();
  if (std::from_chars(argument.data(), end, line).ptr == end && line > 0) return line;
  throw Error("expected a line number from 1, or none, but got " + in_quotes(argument));
}

char parse_decimal_option(std::string_view argument) {
  if (argument == "." || argument == ",") return argument.front();
  throw Error("expected . or , but got " + in_quotes(argument));
}

}  // namespace moonlet
