#pragma once

// What a cell of text means, in every format and in a data frame.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "moonlet/base/message.hpp"
#include "moonlet/table/table.hpp"
#include "moonlet/table/type_votes.hpp"

namespace moonlet {

/// What words such as NA and ? mean in a column of categories.
enum class Markers : std::uint8_t {
  KEPT,         ///< They are text.
  GAPS,         ///< They are gaps: the other cells are codes in digits.
  GAPS_BUT_NA,  ///< They are gaps, but NA may be Namibia.
  NA_IS_ERROR,  ///< The same in a target, where a wrong guess would invent or lose a class.
  VERBATIM,     ///< No cell is changed at all.
};

/// How to read one column from one file.
struct ColumnPlan : ColumnSchema {
  std::size_t field = 0;
  Markers markers = Markers::KEPT;
  bool type_is_fixed = false;  ///< By a model, so that another type is no remedy.
};

/// Why a cell or its row cannot be read, and the remedy. The reader adds the place.
struct CellFault {
  Message message;
  bool is_the_rows_own = true;  ///< False if it is the whole file's, so that skipping is no cure.
};

/// What words such as NA mean in a training column of categories with these cells.
Markers markers_for(const TypeVotes& votes, const std::vector<std::string>& missing,
                    bool is_target);

/// Reads one cell of a column of numbers or dates. A gap is NaN.
std::optional<CellFault> parse_value(std::string_view cell, const ColumnPlan& column,
                                     double& value);

/// The category that a cell stands for, or nothing for a gap.
std::optional<std::string_view> category_of(std::string_view cell, const ColumnPlan& column);

/// The message for a cell that is not UTF-8.
Message not_utf8(std::string_view cell, const ColumnPlan& column);

/// Ends a remedy with the offer to skip such rows, and a full stop.
Message or_skip_bad_rows();

}  // namespace moonlet
