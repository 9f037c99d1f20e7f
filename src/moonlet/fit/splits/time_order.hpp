#pragma once

#include <optional>
#include <span>
#include <vector>

#include "moonlet/table/table.hpp"

namespace moonlet {

/// The columns that tell a row's time: one, or several such as a year, a month and a day.
struct TimeColumns {
  struct Part {
    std::size_t column;
    double seconds = 1;  ///< In one of its units. Only the order of the sums matters.
    bool is_month_first = false;
  };
  std::vector<Part> parts;

  std::vector<std::size_t> columns() const;
  /// For each row, or NaN. A column may be text, as an ignored one is.
  std::vector<double> times(const Table& table) const;
};

TimeColumns time_in_column(const Table& table, std::size_t column);

/// The time in whose order the rows run, forwards or backwards, if some of `candidates` hold one.
std::optional<TimeColumns> find_time_order(const Table& table,
                                           std::span<const std::size_t> candidates);

}  // namespace moonlet
