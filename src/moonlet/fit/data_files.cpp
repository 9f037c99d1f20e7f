#include "moonlet/fit/data_files.hpp"

#include <algorithm>

#include "moonlet/table/sources/open_source.hpp"

namespace moonlet {

std::vector<ColumnSchema> role_columns(const FitOptions& options,
                                       const std::vector<ColumnSchema>& inputs) {
  std::vector<ColumnSchema> columns;
  const auto add = [&](const std::string& name, ColumnType type) {
    if (std::ranges::count(inputs, name, &ColumnSchema::name) == 0) {
      columns.push_back({name, type, {}});
    }
  };
  if (options.weight) add(*options.weight, ColumnType::NUMBER);
  if (options.split && options.split->kind != SplitRule::RANDOM) {
    add(options.split->column,
        options.split->kind == SplitRule::GROUP ? ColumnType::CATEGORY : ColumnType::DATE);
  }
  return columns;
}

ColumnRequest column_request(std::vector<ColumnSchema> inputs,
                             const std::vector<ColumnSchema>& others,
                             std::vector<std::string> keep) {
  inputs.insert(inputs.end(), others.begin(), others.end());
  return {std::move(inputs), std::move(keep), others.size()};
}

Notes for_each_chunk(const DataFiles& files, const ColumnRequest& request,
                     const std::function<void(const Table&)>& take, bool holds_all) {
  std::size_t rows = 0;
  const auto take_as_table = [&](Examples& chunk, std::size_t file) {
    if (!chunk.array) return take(chunk.table);
    Table table = chunk.array->to_table(0, chunk.array->rows());
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
      table.columns[i].name = request.columns[i].name;
    }
    std::ranges::move(chunk.table.columns, std::back_inserter(table.columns));
    table.origins.add(0, files.paths[file], rows + 1);
    rows += table.rows();
    take(table);
  };
  ReadRequest reading{.model = request};
  if (holds_all) reading.streaming.reset();
  return open_source(files)->read(reading, take_as_table).notes;
}

}  // namespace moonlet
