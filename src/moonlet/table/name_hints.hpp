#pragma once

#include <cstdint>
#include <string_view>

namespace moonlet {

/// Twelve months of 31 days, so that no sum of smaller units reaches it.
inline constexpr double kSecondsInLongestYear = 12 * 31 * 86'400.0;

/// What a column's name says that it holds. Its cells must bear that out.
struct NameHint {
  enum Kind : std::uint8_t {
    NONE,
    KEY,             ///< "row", "order_no": it numbers the rows, or else is a plain number.
    ID,              ///< "store_id", "patient": it tells rows or individuals apart.
    CODE,            ///< "zip", "area_code", "store": its digits are no quantity.
    TIME,            ///< "timestamp", "month": when the row came about.
    ATTRIBUTE_DATE,  ///< "date_of_birth": a fact about the row's subject.
  };
  Kind kind = NONE;
  double unit_seconds = 0;  ///< For a TIME that is one unit of a date, such as its month.
};

NameHint hint_of(std::string_view name);

}  // namespace moonlet
