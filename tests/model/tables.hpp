#pragma once

#include <functional>
#include <string>
#include <vector>

#include "moonlet/io/text.hpp"
#include "moonlet/model.hpp"
#include "tests/support/failure.hpp"

namespace moonlet::test {

inline Column numbers(std::string name, int rows, const std::function<double(int)>& value) {
  std::vector<double> values;
  for (int row = 0; row < rows; ++row) values.push_back(value(row));
  return Column::of_numbers(std::move(name), std::move(values));
}

/// Standard normal values, the same for the same seed.
inline Column noise(std::string name, int rows, int seed) {
  return numbers(std::move(name), rows, [seed](int row) { return Random(seed).normal(row); });
}

/// An empty text is a gap.
inline Column texts(std::string name, int rows, const std::function<std::string(int)>& value) {
  Column column = Column::of_categories(std::move(name), {}, {});
  for (int row = 0; row < rows; ++row) {
    const std::string text = value(row);
    const auto code = std::ranges::find(column.categories, text) - column.categories.begin();
    if (code == std::ssize(column.categories) && !text.empty()) column.categories.push_back(text);
    column.codes.push_back(text.empty() ? kGap : static_cast<std::int32_t>(code));
  }
  return column;
}

inline Table table_of(std::vector<Column> columns) { return {std::move(columns), {}}; }

/// The plain preset with a small network, and any further options by name.
inline FitOptions quick(const OptionValues& more = {}) {
  FitOptions options{.preset = "plain", .hidden = {{16}}, .epochs = 15};
  for (const auto& [name, value] : more) set_option(options, name, value);
  return options;
}

inline std::string notes_of(const Model& model) {
  std::string all;
  for (const Message& note : model.record().notes) all += for_command(note) + "\n";
  return all;
}

}  // namespace moonlet::test
