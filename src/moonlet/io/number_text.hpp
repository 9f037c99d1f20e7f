#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace moonlet {

/// The shortest text that reads back as `value`. Whole numbers have no point or exponent.
std::string number_text(double value);
/// For people: about this many significant digits, and every digit before the point.
std::string rounded_text(double value, int digits = 4);
/// The finite number that all of `text` spells, in any locale.
std::optional<double> parse_plain_number(std::string_view text);

}  // namespace moonlet
