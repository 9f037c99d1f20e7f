#include "moonlet/table/column_names.hpp"

#include "moonlet/base/error.hpp"

namespace moonlet {
namespace {

bool matches(std::string_view pattern, std::string_view name) {
  std::size_t star = pattern.find('*');
  if (!name.starts_with(pattern.substr(0, star))) return false;
  name.remove_prefix(star);
  pattern.remove_prefix(star + 1);
  while ((star = pattern.find('*')) != std::string_view::npos) {
    const std::size_t at = name.find(pattern.substr(0, star));
    if (at == std::string_view::npos) return false;
    name.remove_prefix(at + star);
    pattern.remove_prefix(star + 1);
  }
  return name.ends_with(pattern);
}

}  // namespace

bool refers_to(std::string_view name, std::string_view column) {
  return is_pattern(name) ? matches(name, column) : fold_text(name) == fold_text(column);
}

std::vector<std::size_t> pick_columns(const NameIndex& columns,
                                      const std::vector<std::string>& wanted) {
  std::vector<std::size_t> picked;
  std::vector<bool> is_picked(columns.names().size());
  const auto pick = [&](std::size_t index) {
    if (!is_picked[index]) picked.push_back(index);
    is_picked[index] = true;
  };
  for (const std::string& name : wanted) {
    if (!is_pattern(name) || columns.find(name) >= 0) {
      pick(columns.require(name));
      continue;
    }
    bool found = false;
    for (std::size_t i = 0; i < is_picked.size(); ++i) {
      if (!matches(name, columns.names()[i])) continue;
      pick(i);
      found = true;
    }
    if (!found) throw Error("no column's name matches " + in_quotes(name));
  }
  return picked;
}

}  // namespace moonlet
