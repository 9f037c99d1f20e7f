#pragma once

#include <optional>
#include <span>

#include "moonlet/table/table.hpp"

namespace moonlet {

/// A column that looks like an id by its cells, whatever its name: it has many values that repeat,
/// and rows that share one are alike in their target, for no reason that the values show.
struct HiddenGroups {
  std::size_t column;
  /// The target hardly varies within a group, so a score on random rows would show only recall.
  /// Otherwise the column may as well be an honest input, such as a shop.
  bool is_certain;
};

std::optional<HiddenGroups> find_hidden_groups(const Table& table,
                                               std::span<const std::size_t> inputs,
                                               std::size_t target);

}  // namespace moonlet
