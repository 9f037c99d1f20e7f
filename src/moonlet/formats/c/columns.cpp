#include "moonlet/formats/c/columns.hpp"

#include <fmt/format.h>

#include <cmath>

namespace moonlet::c {
namespace {

/// Spells out the signs that tell such categories as "-1" and "1", or "A+" and "A-", apart.
std::string words_for(std::string_view category) {
  std::string words;
  for (const char& c : category) {
    const bool at_an_end = &c == &category.front() || &c == &category.back();
    words += c == '-' && at_an_end ? " minus "
             : c == '+'            ? " plus "
             : c == '<'            ? " lt "
             : c == '>'            ? " gt "
                                   : std::string(1, c);
  }
  return identifier(words).empty() ? "value" : words;
}

void write_categories(Source& source, const ColumnEncoding& column) {
  source.line("\n/* The values of `. */\nenum {", string_literal(column.name));
  const std::string stem = identifier(column.name).substr(0, 20) + " ";
  for (const std::string& category : column.categories) {
    source.line("  `, /* ` */", source.constant_name(stem + words_for(category)),
                string_literal(category));
  }
  source.line("  ` /* any value that is not above */\n};", source.constant_name(stem + "unlisted"));
}

}  // namespace

Notes write_column_names(Source& source, const Encoder& encoder) {
  source.line("\n/* The positions in in[]. Give NAN for a missing value. */\nenum {");
  for (const ColumnEncoding& column : encoder.columns()) {
    const char* hint = column.vocabulary      ? ": free text, whose values the text function fills"
                       : column.is_category() ? ": one of its values, below"
                       : column.kind().origin(column) ? ", LESS ITS ORIGIN, below"
                                                      : "";
    const std::size_t i = &column - encoder.columns().data();
    source.line("  ` = `` /* `` */", source.constant_name("in " + column.name),
                encoder.places()[i].first_raw, i + 1 == encoder.columns().size() ? "" : ",",
                string_literal(column.name), hint);
  }
  source.line("};");

  Notes notes;
  for (const ColumnEncoding& column : encoder.columns()) {
    if (column.is_category() && !column.vocabulary) write_categories(source, column);
    const std::optional<double> origin = column.kind().origin(column);
    if (!origin) continue;
    const std::string name =
        source.constant_name(identifier(column.name).substr(0, 30) + " origin");
    const bool whole = *origin == std::round(*origin) && std::abs(*origin) < 0x1p62;
    const char* unit = column.is_date() ? " as seconds since 1970 in UTC," : "";
    source.line("\n/* Give `` less this. Subtract before the value becomes a float. */",
                string_literal(column.name), unit);
    source.line("#define ` (`)", name,
                whole ? fmt::format("{:.0f}LL", *origin) : fmt::format("{}", *origin));
    notes.push_back(fmt::format("A float cannot hold {}: give it{} less {}.",
                                in_quotes(column.name), unit, name));
  }
  return notes;
}

}  // namespace moonlet::c
