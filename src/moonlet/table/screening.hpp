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

/// Real keys have a few duplicates; a key of groups, such as a shop's, has many and is a feature.
inline bool hardly_repeats(std::size_t distinct, std::size_t count) {
  return distinct * 10 >= count * 9;
}

/// The empty, constant and identifier columns, in order. A column with one value and some gaps is
/// not constant. Pass the targets, and any column whose type the user gave, as `exempt`.
std::vector<UselessColumn> find_useless_columns(const Table& table,
                                                std::span<const std::size_t> exempt = {});

}  // namespace moonlet
