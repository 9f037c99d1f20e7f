#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace moonlet {

inline constexpr std::string_view kDayFirst = "%d/%m/%Y";
inline constexpr std::string_view kMonthFirst = "%m/%d/%Y";

/// The ways in which a cell can be read as a date, in seconds since 1970.
struct DateReadings {
  std::optional<double> day_first;
  std::optional<double> month_first;

  bool any() const { return day_first || month_first; }
};

/// Reads the common forms of a date, with or without a time and a zone. The two readings differ
/// only for a form such as 1/2/2024.
DateReadings read_date(std::string_view cell);

/// Reads a date in `format`, or else in a common form that is not in doubt. A format that starts
/// with a day and a month settles their order in the common forms too.
std::optional<double> read_date_as(std::string_view cell, const std::string& format);

/// "2024-01-31", followed by the time, to the microsecond, unless it is midnight.
std::string format_date(double seconds);

}  // namespace moonlet
