// GCC warns of a path in date::from_stream that read_with_format never lets it take.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

#include "moonlet/table/dates.hpp"

#include <date/date.h>
#include <fmt/core.h>

#include <array>
#include <chrono>
#include <cmath>
#include <locale>
#include <sstream>

#include "moonlet/io/cell_text.hpp"

namespace moonlet {
namespace {

constexpr int kDaySeconds = 86'400;
using Instant = date::sys_time<std::chrono::microseconds>;

/// One of the three parts of a date: up to four digits, or a month's name.
struct Part {
  int value = 0;
  std::size_t digits = 0;  // 0 for a name

  bool is_name() const { return digits == 0; }
  bool is_short() const { return digits == 1 || digits == 2; }
};

std::optional<Part> consume_number(std::string_view& text) {
  const std::string_view digits = consume_digits(text);
  if (digits.empty() || digits.size() > 4) return std::nullopt;
  Part part{0, digits.size()};
  for (const char c : digits) part.value = part.value * 10 + (c - '0');
  return part;
}

std::optional<Part> consume_part(std::string_view& text) {
  static constexpr std::array<std::string_view, 12> kMonths = {
      "january", "february", "march",     "april",   "may",      "june",
      "july",    "august",   "september", "october", "november", "december"};
  std::size_t letters = 0;
  while (letters < text.size() && letters < 10 && is_letter(text[letters])) ++letters;
  if (letters < 3) return consume_number(text);
  for (std::size_t month = 0; month < kMonths.size(); ++month) {
    if (equals_in_any_case(text.substr(0, letters), kMonths[month].substr(0, letters))) {
      text.remove_prefix(letters);
      return Part{static_cast<int>(month) + 1, 0};
    }
  }
  return std::nullopt;
}

/// Removes the mark between two parts, with a space after it, and returns it; or returns 0.
char consume_mark(std::string_view& text) {
  const char mark = text.empty() ? '\0' : text.front();
  if (mark != '-' && mark != '/' && mark != '.' && mark != ',' && mark != ' ') return 0;
  text.remove_prefix(1);
  consume(text, " ");
  return mark;
}

std::optional<int> consume_sixtieths(std::string_view& text) {
  const auto part = consume_number(text);
  return part && part->digits == 2 && part->value <= 60 ? std::optional(part->value) : std::nullopt;
}

/// The seconds by which a zone such as "Z", "+01" or "-05:30" is ahead of UTC.
std::optional<int> read_zone(std::string_view text) {
  if (!consume(text, "Z") && !consume(text, "UTC")) consume(text, "GMT");
  if (text.empty()) return 0;
  const int sign = text.front() == '-' ? -1 : 1;
  if (!consume(text, "+") && !consume(text, "-")) return std::nullopt;
  const auto first = consume_number(text);
  if (!first) return std::nullopt;
  const int hours = first->is_short() ? first->value : first->value / 100;
  std::optional<int> minutes = first->is_short() ? 0 : first->value % 100;
  if (consume(text, ":")) minutes = consume_sixtieths(text);
  if (!minutes || hours > 14 || !text.empty()) return std::nullopt;
  return sign * (hours * 3600 + *minutes * 60);
}

/// The seconds that the text after a date adds to its midnight in UTC.
std::optional<double> read_time(std::string_view text) {
  if (text.empty()) return 0.0;
  if (!consume(text, "T") && !consume(text, ", ") && !consume(text, " ")) return std::nullopt;
  text = trim(text);
  const auto hour_part = consume_number(text);
  if (!hour_part || hour_part->value > 24 || !consume(text, ":")) return std::nullopt;
  const auto minute = consume_sixtieths(text);
  const auto second = consume(text, ":") ? consume_sixtieths(text) : 0;
  if (!minute || !second) return std::nullopt;
  double fraction = 0;
  if (consume(text, ".") || consume(text, ",")) {
    double scale = 1;
    for (const char c : consume_digits(text).substr(0, 9)) {
      fraction = fraction * 10 + (c - '0');
      scale *= 10;
    }
    fraction /= scale;
  }
  if (!consume(text, " ")) consume(text, "\u202F");
  int hour = hour_part->value;
  const bool afternoon = equals_in_any_case(text.substr(0, 2), "pm");
  if (afternoon || equals_in_any_case(text.substr(0, 2), "am")) {
    if (hour > 12) return std::nullopt;
    hour = hour % 12 + (afternoon ? 12 : 0);
    text = trim(text.substr(2));
  }
  const auto zone = read_zone(text);
  if (!zone) return std::nullopt;
  return hour * 3600 + *minute * 60 + *second - *zone + fraction;
}

std::optional<double> instant(Part year, Part month, Part day, double time) {
  if ((year.digits != 2 && year.digits != 4) || month.digits > 2 || !day.is_short()) {
    return std::nullopt;
  }
  if (year.digits == 2) year.value += year.value < 69 ? 2000 : 1900;  // As POSIX reads them.
  const date::year_month_day civil = date::year(year.value) / month.value / day.value;
  if (!civil.ok()) return std::nullopt;
  return static_cast<double>(date::sys_days(civil).time_since_epoch().count()) * kDaySeconds + time;
}

std::optional<double> read_with_format(std::string_view cell, const std::string& format) {
  std::istringstream stream{std::string(cell)};
  stream.imbue(std::locale::classic());
  // Left to run on after a mismatch, the library computes with seconds that it never read.
  stream.exceptions(std::ios::failbit);
  Instant time;
  try {
    date::from_stream(stream, format.c_str(), time);
  } catch (const std::exception&) {
    return std::nullopt;
  }
  if (stream.rdbuf()->in_avail() > 0) return std::nullopt;
  return std::chrono::duration<double>(time.time_since_epoch()).count();
}

/// Whether `format` starts as `order` does, with any marks between the parts.
bool starts_in_order(std::string_view format, std::string_view order) {
  return format.size() >= order.size() && format.substr(0, 2) == order.substr(0, 2) &&
         format.substr(3, 2) == order.substr(3, 2);
}

}  // namespace

DateReadings read_date(std::string_view cell) {
  constexpr std::size_t kShortest = 6;
  if (cell.size() < kShortest || (!is_digit(cell.front()) && !is_digit(cell.back()) &&
                                  to_lower(cell.back()) != 'm' && cell.back() != 'C')) {
    return {};
  }
  const auto a = consume_part(cell);
  const char mark = a ? consume_mark(cell) : '\0';
  const auto b = mark != 0 ? consume_part(cell) : std::nullopt;
  const char second_mark = b ? consume_mark(cell) : '\0';
  const auto c = second_mark != 0 ? consume_number(cell) : std::nullopt;
  const auto time = c ? read_time(cell) : std::nullopt;
  if (!a || !b || !c || !time) return {};

  const auto certain = [](std::optional<double> seconds) { return DateReadings{seconds, seconds}; };
  if (a->is_name()) return certain(instant(*c, *a, *b, *time));
  if (!b->is_name() && (mark != second_mark || mark == ' ' || mark == ',')) return {};
  if (a->digits == 4) return certain(instant(*a, *b, *c, *time));
  if (b->is_name()) return certain(instant(*c, *b, *a, *time));
  // With a short year, 1.2.10 is more likely a version, and 10-11-12 could start with the year.
  if (c->digits == 2 && (mark == '-' || (mark == '.' && a->digits + b->digits < 4))) return {};
  if (mark == '.') return certain(instant(*c, *b, *a, *time));
  return {instant(*c, *b, *a, *time), instant(*c, *a, *b, *time)};
}

std::optional<double> read_date_as(std::string_view cell, const std::string& format) {
  if (!format.empty() && format != kDayFirst && format != kMonthFirst) {
    if (const auto seconds = read_with_format(cell, format)) return seconds;
  }
  const DateReadings readings = read_date(cell);
  if (starts_in_order(format, kDayFirst)) return readings.day_first;
  if (starts_in_order(format, kMonthFirst)) return readings.month_first;
  return readings.day_first == readings.month_first ? readings.day_first : std::nullopt;
}

std::string format_date(double seconds) {
  constexpr double kFarthest = 9e11;  // The calendar's years end near here.
  if (!(std::abs(seconds) < kFarthest)) return fmt::format("{}", seconds);
  const double whole = std::floor(seconds);
  const Instant time{std::chrono::seconds(std::llround(whole)) +
                     std::chrono::microseconds(std::llround((seconds - whole) * 1e6))};
  const auto midnight = date::floor<date::days>(time);
  const date::year_month_day day(midnight);
  std::string text =
      fmt::format("{:04}-{:02}-{:02}", static_cast<int>(day.year()),
                  static_cast<unsigned>(day.month()), static_cast<unsigned>(day.day()));
  if (time == midnight) return text;
  const auto clock = date::make_time(time - midnight);
  text += fmt::format(" {:02}:{:02}:{:02}", clock.hours().count(), clock.minutes().count(),
                      clock.seconds().count());
  if (clock.subseconds().count() != 0) text += fmt::format(".{:06}", clock.subseconds().count());
  return text;
}

}  // namespace moonlet
