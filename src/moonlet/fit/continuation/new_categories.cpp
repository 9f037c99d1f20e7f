#include "moonlet/fit/continuation/new_categories.hpp"

#include "moonlet/tasks/labels.hpp"

namespace moonlet {

NewCategories::NewCategories(const Encoder& earlier, const Table& shape,
                             std::span<const std::size_t> columns, std::size_t most_bytes)
    : earlier_(earlier) {
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const ColumnEncoding& column = earlier.columns()[i];
    if (!column.is_category() || !shape.columns[columns[i]].is_category()) continue;
    if (column.vocabulary) continue;  // A new text is known by its words.
    // The frequent ones are taken, so that a column of ids cannot swell the network.
    EncodingRules rules;
    rules.most_categories = std::max<int>(rules.most_categories, 2 * std::ssize(column.categories));
    learners_.emplace_back(i,
                           EncoderLearner(rules, {columns[i]}, 0, 1, most_bytes / columns.size()));
  }
  add(shape, {});  // A rank that has no rows must meet the columns too.
}

void NewCategories::add(const Table& chunk, std::span<const std::uint32_t> rows) {
  for (auto& [i, learner] : learners_) learner.add(chunk, rows);
}

void NewCategories::merge(Ranks& ranks) {
  for (auto& [i, learner] : learners_) learner.merge(ranks);
}

Encoder NewCategories::finish(UnusualRows& unusual, Notes& notes) {
  std::vector<ColumnEncoding> columns = earlier_.columns();
  for (auto& [i, learner] : learners_) {
    std::vector<std::string> found = learner.finish().columns()[0].categories;
    std::erase_if(found, [&known = earlier_.category_index(i)](const std::string& text) {
      return known.find_category(text) != NameIndex::kNotFound;
    });
    if (found.empty()) continue;
    notes.emplace_back("New categories of " + in_quotes(columns[i].name) + ": " + listed(found) +
                       ".");
    columns[i].categories.insert(columns[i].categories.end(), found.begin(), found.end());
    columns[i].without_slots = 0;  // Slots go by position, and the new ones come last.
    unusual.unseen_categories = {};
  }
  return Encoder(std::move(columns), {earlier_.lookups().begin(), earlier_.lookups().end()});
}

}  // namespace moonlet
