#include "moonlet/table/csv/header_row.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <set>

#include "moonlet/io/text.hpp"
#include "moonlet/table/dates.hpp"
#include "moonlet/table/numbers.hpp"

namespace moonlet {
namespace {

using Rows = std::span<const SampleRow>;

/// A few columns at each end tell as much as thousands would.
constexpr std::size_t kColumnsAtEachEnd = 24;

std::optional<double> value_of(std::string_view cell) {
  double plain = 0;
  if (read_plain_number(cell, '.', plain)) return plain;
  const NumberReadings number = read_number(cell);
  if (number.any()) return number.with_point ? number.with_point : number.with_comma;
  const DateReadings date = read_date(cell);
  return date.day_first ? date.day_first : date.month_first;
}

bool is_gap(std::string_view cell) { return cell.empty() || is_gap_marker(cell); }
bool is_word(std::string_view cell) { return !is_gap(cell) && !value_of(cell); }

std::size_t count_filled(const SampleRow& row) {
  return row.cells.size() -
         static_cast<std::size_t>(std::count(row.cells.begin(), row.cells.end(), ""));
}

/// What the cells of one column look like.
struct Profile {
  std::size_t column = 0;
  std::size_t values = 0;
  std::size_t words = 0;
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();
  std::set<std::string_view> distinct_words;

  bool holds_values() const { return values > 0 && values >= words; }
  bool holds_classes() const { return words >= 3 * distinct_words.size() && words > values; }
  bool is_far_from(double value) const {
    return values >= 3 && (value < low - (high - low) || value > high + (high - low));
  }
};

/// Profiles the rows of `width` cells, but for repeats of `except`.
std::vector<Profile> profile_columns(Rows rows, std::size_t width, const SampleRow* except) {
  std::vector<Profile> profiles;
  for (std::size_t column = 0; column < width; ++column) {
    if (column >= kColumnsAtEachEnd && column + kColumnsAtEachEnd < width) continue;
    profiles.emplace_back().column = column;
  }
  for (const SampleRow& row : rows) {
    if (row.cells.size() != width || (except != nullptr && row.cells == except->cells)) continue;
    for (Profile& profile : profiles) {
      const std::string_view cell = row.cells[profile.column];
      if (is_gap(cell)) continue;
      if (const auto value = value_of(cell)) {
        ++profile.values;
        profile.low = std::min(profile.low, *value);
        profile.high = std::max(profile.high, *value);
      } else {
        ++profile.words;
        profile.distinct_words.insert(cell);
      }
    }
  }
  return profiles;
}

/// How one row compares with the columns.
struct Comparison {
  std::vector<double> values;   // Where the columns hold values.
  std::size_t far_values = 0;   // Those of them that are far outside their column's range.
  std::size_t names = 0;        // Words where the columns hold values.
  std::size_t known_words = 0;  // Words that recur in their column.
  std::size_t new_words = 0;    // Words that do not.
  std::size_t new_classes = 0;  // Those of them in a column whose other words do recur.
  std::size_t value_columns = 0;

  Comparison(const SampleRow& row, const std::vector<Profile>& profiles) {
    for (const Profile& profile : profiles) {
      if (profile.column >= row.cells.size()) break;
      const std::string_view cell = row.cells[profile.column];
      value_columns += profile.holds_values() ? 1 : 0;
      if (is_gap(cell)) continue;
      const auto value = value_of(cell);
      if (!profile.holds_values()) {
        const bool known = profile.distinct_words.contains(cell);
        ++(known ? known_words : new_words);
        new_classes += !known && profile.holds_classes() ? 1 : 0;
      } else if (value) {
        values.push_back(*value);
        far_values += profile.is_far_from(*value) ? 1 : 0;
      } else {
        ++names;
      }
    }
  }

  bool is_all_names() const { return names > 0 && values.empty(); }
  bool is_like_data() const { return names == 0 && !values.empty(); }
};

/// Whether values run as labels do: wavelengths, years, or 0, 1, 2.
bool is_orderly(std::span<const double> values) {
  if (values.size() < 3) return false;
  const auto never = [&](auto order) {
    return std::adjacent_find(values.begin(), values.end(), order) == values.end();
  };
  if (!never(std::greater_equal<>()) && !never(std::less_equal<>())) return false;
  constexpr std::size_t kTooManyForChance = 8;
  const double step = values[1] - values[0];
  return values.size() >= kTooManyForChance ||
         never([&](double a, double b) { return std::abs(b - a - step) > 1e-6 * std::abs(step); });
}

/// Whether the cells are 0, 1, 2, ..., as pandas names the columns of an array.
bool counts_from_zero(const SampleRow& row) {
  for (std::size_t i = 0; i < row.cells.size(); ++i) {
    if (row.cells[i] != std::to_string(i)) return false;
  }
  return row.cells.size() > 1;
}

RowKind judge_first_row(Rows rows, std::size_t width) {
  const SampleRow& first = rows.front();
  if (rows.size() == 1) {
    return std::any_of(first.cells.begin(), first.cells.end(), value_of) ? RowKind::DATA
                                                                         : RowKind::HEADER;
  }
  // Joined files repeat their header now and then; data may repeat a row all the time.
  const auto copies = std::count_if(
      rows.begin(), rows.end(), [&](const SampleRow& other) { return other.cells == first.cells; });
  if (copies * 2 > std::ssize(rows)) return RowKind::DATA;
  const std::vector<Profile> profiles = profile_columns(rows.subspan(1), width, &first);
  const Comparison row(first, profiles);
  if (row.is_all_names()) return RowKind::HEADER;
  if (counts_from_zero(first)) {
    const bool is_alien = width > 4 || row.far_values + row.new_words > 0 ||
                          std::any_of(profiles.begin(), profiles.end(), [](const Profile& p) {
                            return p.low != std::floor(p.low) || p.high != std::floor(p.high);
                          });
    return is_alien ? RowKind::HEADER : RowKind::UNCLEAR;
  }
  if (row.values.empty()) {
    if (row.known_words > 0) {
      return row.known_words >= row.new_words ? RowKind::DATA : RowKind::UNCLEAR;
    }
    if (std::any_of(first.cells.begin(), first.cells.end(), is_word)) return RowKind::HEADER;
    return RowKind::DATA;
  }

  const bool orderly = is_orderly(row.values) && !is_orderly(Comparison(rows[1], profiles).values);
  const bool far = row.far_values * 2 > row.values.size();
  if (row.names > 0) {
    const bool named = orderly || far || row.names + row.new_classes > row.values.size();
    return named && row.known_words == 0 ? RowKind::HEADER : RowKind::UNCLEAR;
  }
  if (row.known_words > 0) return RowKind::DATA;
  const bool new_class = row.new_classes > 0;
  if (orderly ? far || new_class : far && new_class) return RowKind::HEADER;
  return orderly || far || new_class ? RowKind::UNCLEAR : RowKind::DATA;
}

/// The first row with a cell for each column in use. The first cell may be empty, above row names.
std::size_t first_full_row(Rows rows, std::size_t width, const std::vector<Profile>& profiles) {
  const auto is_full = [&](const SampleRow& row) {
    return std::all_of(profiles.begin(), profiles.end(), [&](const Profile& profile) {
      return profile.column == 0 || profile.values + profile.words == 0 ||
             (profile.column < row.cells.size() && !row.cells[profile.column].empty());
    });
  };
  auto found = std::find_if(rows.begin(), rows.end(), is_full);
  if (found == rows.end()) {
    found = std::find_if(rows.begin(), rows.end(),
                         [&](const SampleRow& row) { return row.cells.size() == width; });
  }
  return static_cast<std::size_t>(found - rows.begin());
}

/// Details such as "Exported,2024-01-31" can fill a narrow table's row. An empty line ends them.
std::size_t skip_full_details(Rows rows, std::size_t start, const std::vector<Profile>& profiles) {
  constexpr std::size_t kMostDetails = 12;
  for (std::size_t i = start + 1; i + 1 < rows.size() && i <= start + kMostDetails; ++i) {
    const Comparison above(rows[i - 1], profiles);
    const bool may_be_detail = is_word(rows[i - 1].cells.front()) &&
                               (count_filled(rows[i - 1]) <= 2 || !above.is_like_data());
    if (!may_be_detail || rows[i].cells == rows[start].cells) break;
    const Comparison row(rows[i], profiles);
    if (rows[i].line > rows[i - 1].next_line && row.is_all_names() &&
        row.names == row.value_columns) {
      return i;
    }
  }
  return start;
}

}  // namespace

std::size_t usual_width(Rows rows) {
  std::map<std::size_t, std::size_t> counts;
  std::size_t usual = 0;
  for (const SampleRow& row : rows) {
    const std::size_t count = ++counts[row.cells.size()];
    if (count >= counts[usual]) usual = row.cells.size();
  }
  return usual;
}

TableStart find_table_start(Rows rows) {
  const std::size_t width = usual_width(rows);
  const std::vector<Profile> profiles =
      profile_columns(rows.subspan(rows.size() / 2), width, nullptr);
  std::size_t start = skip_full_details(rows, first_full_row(rows, width, profiles), profiles);
  const RowKind kind = judge_first_row(rows.subspan(start), width);
  if (kind == RowKind::HEADER) return {start, kind};

  // The full row may be data. Then so are the rows with gaps above it, up to a header that lacks
  // some names, or a title.
  const std::size_t full_row = start;
  for (; start > 0; --start) {
    const SampleRow& above = rows[start - 1];
    const Comparison row(above, profiles);
    const bool is_data = above.cells.size() == width
                             ? row.is_like_data() || row.known_words > 0
                             : std::none_of(above.cells.begin(), above.cells.end(), is_word);
    if (is_data && row.names == 0) continue;
    if (count_filled(above) * 2 > count_filled(rows[full_row])) {
      return {start - 1, row.values.empty() ? RowKind::HEADER : RowKind::UNCLEAR};
    }
    break;
  }
  return {start, start == full_row ? kind : RowKind::DATA};
}

}  // namespace moonlet
