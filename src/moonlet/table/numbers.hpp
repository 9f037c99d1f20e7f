#pragma once

#include <optional>
#include <string_view>

namespace moonlet {

/// The ways in which a cell can be read as a number.
struct NumberReadings {
  std::optional<double> with_point;  ///< If the decimal mark is '.'
  std::optional<double> with_comma;  ///< If it is ','
  std::string_view unit;             ///< A currency sign or "%"

  bool any() const { return with_point || with_comma; }
  /// The value under `decimal`; for 0, the value on which both readings agree.
  std::optional<double> under(char decimal) const {
    if (decimal == 0) return with_point == with_comma ? with_point : std::nullopt;
    return decimal == '.' ? with_point : with_comma;
  }
};

/// Reads a sign or accountants' brackets, a unit on either side, groups of thousands, a fraction
/// and an exponent. Infinity counts as a number here, so that it is reported as what it is.
NumberReadings read_number(std::string_view cell);

/// Whether `text` has "%" or a currency sign anywhere. It is quick enough for a whole file.
bool has_unit_sign(std::string_view text);

/// The quick way for a finite number with no unit and no groups. A `decimal` of 0 allows no mark.
bool read_plain_number(std::string_view cell, char decimal, double& value);

}  // namespace moonlet
