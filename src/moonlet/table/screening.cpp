#include "moonlet/table/screening.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <string_view>
#include <utility>

#include "moonlet/io/cell_text.hpp"
#include "moonlet/table/name_hints.hpp"

namespace moonlet {
namespace {

using Reason = UselessColumn::Reason;

/// Fewer values than this are all different too easily.
constexpr std::size_t kFewestIdentifiers = 5;
/// From here on, text that hardly repeats is a remark or a name, and no category.
constexpr std::size_t kFewestFreeTexts = 100;

bool is_id_like(std::string_view name) {
  const NameHint::Kind kind = hint_of(name).kind;
  return kind == NameHint::ID || kind == NameHint::KEY;
}

bool numbers_identify(const Column& column, std::size_t index) {
  const bool unnamed = column.name.empty() || column.name.starts_with(kUnnamed);
  const bool positional = is_positional_name(column.name);
  if (!unnamed && !positional && !is_id_like(column.name)) return false;
  const auto is_whole = [](double value) { return value == std::floor(value); };
  std::vector<double> values;
  for (const double value : column.values) {
    if (std::isnan(value)) continue;
    if (!is_whole(value)) return false;
    values.push_back(value);
  }
  const std::size_t count = values.size();
  if (count < kFewestIdentifiers) return false;
  // The row numbers of several files repeat, so an unnamed first column need not be distinct.
  if (unnamed && index == 0) return true;

  const bool rising = std::is_sorted(values.begin(), values.end());
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
  if (!positional) return hardly_repeats(values.size(), count);
  // Without a header no column has a name, so ask for more than being distinct.
  const bool counts_rows = values.back() - values.front() < 2.0 * static_cast<double>(count);
  return values.size() == count && (index == 0 ? rising || counts_rows : rising && counts_rows);
}

std::optional<UselessColumn> screen_categories(const Column& column, std::size_t index) {
  std::vector<bool> seen(column.categories.size());
  std::size_t count = 0;
  for (const std::int32_t code : column.codes) {
    if (code == kGap) continue;
    seen[static_cast<std::size_t>(code)] = true;
    ++count;
  }
  const auto distinct = static_cast<std::size_t>(std::count(seen.begin(), seen.end(), true));
  if (count == 0) return UselessColumn{index, Reason::EMPTY, "empty"};
  if (distinct == 1 && count == column.size()) {
    return UselessColumn{index, Reason::CONSTANT, "constant"};
  }
  if (count < kFewestIdentifiers) return std::nullopt;
  if (distinct == count) {
    return UselessColumn{index, Reason::IDENTIFIER, "an identifier: its text never repeats"};
  }
  if ((is_id_like(column.name) || count >= kFewestFreeTexts) && hardly_repeats(distinct, count)) {
    return UselessColumn{index, Reason::IDENTIFIER, "an identifier: its text hardly repeats"};
  }
  return std::nullopt;
}

std::optional<UselessColumn> screen_values(const Column& column, std::size_t index) {
  const std::vector<double>& values = column.values;
  if (std::all_of(values.begin(), values.end(), [](double value) { return std::isnan(value); })) {
    return UselessColumn{index, Reason::EMPTY, "empty"};
  }
  if (std::adjacent_find(values.begin(), values.end(), std::not_equal_to<>()) == values.end()) {
    return UselessColumn{index, Reason::CONSTANT, "constant"};
  }
  if (column.is_number() && numbers_identify(column, index)) {
    return UselessColumn{index, Reason::IDENTIFIER, "an identifier: it numbers the rows"};
  }
  return std::nullopt;
}

}  // namespace

std::vector<UselessColumn> find_useless_columns(const Table& table,
                                                std::span<const std::size_t> exempt) {
  std::vector<bool> is_exempt(table.columns.size());
  for (const std::size_t index : exempt) is_exempt.at(index) = true;
  std::vector<UselessColumn> useless;
  for (std::size_t index = 0; index < table.columns.size(); ++index) {
    if (is_exempt[index]) continue;
    const Column& column = table.columns[index];
    auto found =
        column.is_category() ? screen_categories(column, index) : screen_values(column, index);
    if (found) useless.push_back(std::move(*found));
  }
  return useless;
}

}  // namespace moonlet
