#include "moonlet/tasks/labels.hpp"

#include <algorithm>
#include <unordered_map>

namespace moonlet {

std::string listed(std::span<const std::string> names) {
  const std::size_t shown = std::min<std::size_t>(names.size(), 5);
  std::string text;
  for (std::size_t k = 0; k < shown; ++k) {
    text += (k == 0 ? "" : k + 1 == names.size() ? " and " : ", ") + in_quotes(names[k]);
  }
  if (shown < names.size()) text += " and " + std::to_string(names.size() - shown) + " more";
  return text;
}

void note_near_duplicates(const std::string& column, std::span<const std::string> names,
                          Notes& notes) {
  std::unordered_map<std::string, const std::string*> spellings;
  for (const std::string& name : names) {
    const auto [entry, is_new] = spellings.emplace(fold_text(name), &name);
    if (is_new) continue;
    notes.emplace_back(in_quotes(*entry->second) + " and " + in_quotes(name) +
                       " count as different values of " + in_quotes(column) +
                       ". If they are the same, spell them alike.");
    return;
  }
}

void note_respelt_label(const Decoder& decoder, const Table& table, Notes& notes) {
  if (!decoder.has_classes()) return;
  const NameIndex classes(decoder.classes);
  for (const std::string& label :
       table.columns[table.index_of(decoder.targets[0].name)].categories) {
    const std::int32_t found = classes.find(label);
    if (found < 0 || decoder.classes[found] == label) continue;
    notes.emplace_back("The label " + in_quotes(label) + " counts as the class " +
                       in_quotes(decoder.classes[found]) + ".");
    return;
  }
}

}  // namespace moonlet
