#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "moonlet/table/table.hpp"

namespace moonlet {

/// A column that a model should not learn from.
struct UselessColumn {
  enum class Reason : std::uint8_t { EMPTY, CONSTANT, IDENTIFIER };

  std::size_t index = 0;
  Reason reason = Reason::EMPTY;
  std::string why;  ///< For users, such as "an identifier: its text never repeats".
};

/// The empty, constant and identifier columns, in order. A column with one value and some gaps is
/// not constant. Pass the targets, and any column whose type the user gave, as `exempt`.
std::vector<UselessColumn> find_useless_columns(const Table& table,
                                                std::span<const std::size_t> exempt = {});

}  // namespace moonlet
