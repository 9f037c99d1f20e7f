#include "moonlet/table/type_votes.hpp"

#include <algorithm>
#include <bit>
#include <optional>

#include "moonlet/io/cell_text.hpp"
#include "moonlet/io/text.hpp"
#include "moonlet/table/dates.hpp"
#include "moonlet/table/numbers.hpp"

namespace moonlet {
namespace {

std::uint64_t kind_bit(std::string_view cell) {
  const auto byte = [&](std::size_t i) { return std::size_t{static_cast<unsigned char>(cell[i])}; };
  return std::uint64_t{1} << (byte(0) * 11 + byte(cell.size() / 2) * 5 + byte(cell.size() - 1)) %
                                 64;
}

void vote(Votes& votes, std::optional<double> first, std::optional<double> second) {
  votes.first += second ? 0 : 1;
  votes.second += first ? 0 : 1;
  votes.in_doubt |= first && second && *first != *second;
}

void add_votes(Votes& sum, const Votes& more) {
  sum.first += more.first;
  sum.second += more.second;
  sum.in_doubt |= more.in_doubt;
}

/// Nearly every number is digits around at most one mark, and need not be converted to be judged.
bool observe_plain_number(std::string_view cell, TypeVotes& votes) {
  if (cell.front() == '-') cell.remove_prefix(1);
  const std::string_view whole = consume_digits(cell);
  if (whole.empty()) return false;
  if (cell.empty()) {
    votes.leading_zeros |= has_leading_zeros(whole);
    return true;
  }
  const char mark = cell.front();
  if (mark != '.' && mark != ',') return false;
  cell.remove_prefix(1);
  const std::size_t places = consume_digits(cell).size();
  if (cell.empty() && places == 3 && whole.size() <= 3 && whole.front() != '0') {
    votes.decimal.in_doubt = true;
    votes.doubtful_point |= mark == '.';
    return true;
  }
  if (!cell.empty()) {
    const bool exponent = places != 3 && cell.size() > 2 && to_lower(cell[0]) == 'e' &&
                          (cell[1] == '-' || cell[1] == '+') &&
                          std::all_of(cell.begin() + 2, cell.end(), is_digit);
    if (!exponent) return false;
  }
  ++(mark == '.' ? votes.decimal.first : votes.decimal.second);
  return true;
}

/// The column's own majority, or else the side on which all the other columns agree.
template <class T>
T choose(const Votes& own, const Votes& all, T first, T second, T neither) {
  if (own.first + own.second > 0) return own.first >= own.second ? first : second;
  if ((all.first > 0) == (all.second > 0)) return neither;
  return all.first > 0 ? first : second;
}

}  // namespace

void TypeVotes::observe(std::string_view cell) {
  if (observe_plain_number(cell, *this)) {
    ++numbers;
    number_kinds |= kind_bit(cell);
  } else if (is_gap_marker(cell)) {
    markers = true;
  } else if (const DateReadings date = read_date(cell); date.any()) {
    ++dates;
    vote(date_order, date.day_first, date.month_first);
  } else if (const NumberReadings number = read_number(cell); number.any()) {
    ++numbers;
    number_kinds |= kind_bit(cell);
    vote(decimal, number.with_point, number.with_comma);
    doubtful_point |= number.with_point && number.with_comma && cell.find('.') < cell.size();
    if (!number.unit.empty() && (with_unit++ == 0 || number.unit < unit)) unit = number.unit;
  } else {
    ++texts;
    text_kinds |= kind_bit(cell);
  }
}

void TypeVotes::merge(const TypeVotes& other) {
  if (other.with_unit > 0 && (with_unit == 0 || other.unit < unit)) unit = other.unit;
  numbers += other.numbers;
  dates += other.dates;
  texts += other.texts;
  with_unit += other.with_unit;
  add_votes(decimal, other.decimal);
  add_votes(date_order, other.date_order);
  number_kinds |= other.number_kinds;
  text_kinds |= other.text_kinds;
  leading_zeros |= other.leading_zeros;
  doubtful_point |= other.doubtful_point;
  markers |= other.markers;
}

ColumnType TypeVotes::likely_type() const {
  // One or two words among varied values, however frequent, are marks for a gap and not classes.
  const bool few_words = std::popcount(text_kinds) <= 2;
  constexpr int kVaried = 10;
  if (dates > numbers) {
    return dates >= texts || (few_words && dates >= kVaried) ? ColumnType::DATE
                                                             : ColumnType::CATEGORY;
  }
  const bool has_fractions = decimal.first + decimal.second > 0 || decimal.in_doubt;
  if (leading_zeros && !has_fractions) return ColumnType::CATEGORY;
  return numbers >= texts || (few_words && std::popcount(number_kinds) >= kVaried)
             ? ColumnType::NUMBER
             : ColumnType::CATEGORY;
}

void Conventions::add(const TypeVotes& votes, ColumnType type, bool comma_separated) {
  if (type == ColumnType::DATE) add_votes(date_order_, votes.date_order);
  if (type != ColumnType::NUMBER) return;
  // Only a column's majority counts, so that one stray cell casts no doubt on other columns.
  const Votes& own = votes.decimal;
  if (own.first + own.second > 0) ++(own.first >= own.second ? decimal_.first : decimal_.second);
  presume_point_ |= comma_separated && votes.doubtful_point;
}

void Conventions::complete(Notation& notation, ColumnType type, const TypeVotes& own) const {
  if (type == ColumnType::NUMBER && notation.decimal == 0) {
    notation.decimal = choose(own.decimal, decimal_, '.', ',', presume_point_ ? '.' : '\0');
  }
  if (type == ColumnType::NUMBER && own.with_unit * 2 > own.numbers) notation.unit = own.unit;
  if (type == ColumnType::DATE && notation.date_format.empty()) {
    notation.date_format = choose(own.date_order, date_order_, kDayFirst, kMonthFirst, {});
  }
}

void break_ties(Notation& notation, const Notation& trained) {
  if (notation.decimal == 0) notation.decimal = trained.decimal;
  if (notation.date_format.empty()) notation.date_format = trained.date_format;
  if (!notation.unit.empty() && !trained.unit.empty()) notation.unit = trained.unit;
}

bool is_marked_missing(std::string_view cell, std::span<const std::string> marks) {
  return std::any_of(marks.begin(), marks.end(), [&](const std::string& mark) {
    return cell == mark || without_zero_fraction(cell) == without_zero_fraction(mark);
  });
}

}  // namespace moonlet
