#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "moonlet/io/text.hpp"

namespace moonlet {

inline bool is_pattern(std::string_view name) { return name.find('*') != std::string_view::npos; }

/// Whether a name or a pattern could stand for this column.
bool refers_to(std::string_view name, std::string_view column);

/// The columns that these names, or patterns in which `*` stands for any text, pick: each once, in
/// the order asked for. A column's own name wins over a pattern. Throws if one picks nothing.
std::vector<std::size_t> pick_columns(const NameIndex& columns,
                                      const std::vector<std::string>& wanted);

}  // namespace moonlet
