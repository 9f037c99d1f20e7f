#include "moonlet/fit/data_files.hpp"

#include "moonlet/fit/rows/piece.hpp"

namespace moonlet {
namespace {

void check_width(const DataFiles& files, std::size_t columns, const ArrayRequest& request) {
  if (!request.inputs || columns == request.inputs->size()) return;
  throw Error(printable(files.paths.front()) + " has " + count_of(columns, "column") +
              ", but the model takes " + std::to_string(request.inputs->size()));
}

/// An array's columns have no names of their own, so they take those that a model gives them.
void name_labels(Table& labels, const ArrayRequest& request) {
  const std::size_t count = labels.columns.size();
  for (std::size_t i = 0; i < count; ++i) {
    labels.columns[i].name = request.others && request.others->size() == count
                                 ? (*request.others)[i].name
                             : count > 1 ? "label" + std::to_string(i + 1)
                                         : "label";
  }
}

/// Gives `rows` rows in all, or throws.
void for_each_label_chunk(const DataFiles& files, std::size_t rows, const ArrayRequest& request,
                          const std::function<void(const Examples&)>& take) {
  if (files.labels.empty()) {
    throw Error(printable(files.paths.front()) +
                " is an array: give its targets with --labels FILE");
  }
  std::size_t met = 0;
  if (is_array_file(files.labels)) {
    constexpr std::size_t kCellsAtOnce = 1 << 17;
    ArrayFile array(files.labels);
    met = array.rows();
    for (std::size_t first = 0; met == rows && first < rows;) {
      const DenseArray part = array.next(kCellsAtOnce / array.columns());
      Table labels = part.to_table(0, part.rows());
      name_labels(labels, request);
      labels.origins = {};
      labels.origins.add(0, "", first + 1);
      first += part.rows();
      take(std::move(labels));
    }
  } else {
    TableReader reader({files.labels}, files.options, ColumnRoles(), {.most_held = 1 << 20});
    for (Table labels; reader.next(labels);) {
      met += labels.rows();
      if (met <= rows) take(std::exchange(labels, {}));
    }
  }
  if (met == rows) return;
  throw Error(printable(files.paths.front()) + " has " + count_of(rows, "row") + ", but " +
              printable(files.labels) + " has " + std::to_string(met));
}

Examples read_array_as(const DataFiles& files, const ArrayRequest& request) {
  DenseArray array = read_array(files.paths.front());
  check_width(files, array.columns(), request);
  PieceJoiner labels;
  if (!request.others->empty()) {
    for_each_label_chunk(files, array.rows(), request, [&](const Examples& chunk) {
      labels.add(chunk, first_rows(chunk.table.rows()));
    });
  }
  return {std::move(array), labels.take().examples.table};
}

}  // namespace

bool holds_an_array(const DataFiles& files) {
  if (files.paths.empty()) throw Error("there is no file to read");
  const bool is_array = is_array_file(files.paths.front());
  if (is_array && files.paths.size() > 1) throw Error("give one array file, not several");
  if (!is_array && !files.labels.empty()) {
    read_table(files.paths, files.options);  // A file that cannot be read is the likelier fault.
    throw Error("--labels is for .npy and IDX inputs. Name a table's target with --target.");
  }
  return is_array;
}

void for_each_array_chunk(const DataFiles& files, const ArrayRequest& request,
                          const std::function<void(const Examples&)>& take) {
  constexpr std::size_t kCellsAtOnce = 1 << 19;
  ArrayFile array(files.paths.front());
  check_width(files, array.columns(), request);
  const std::size_t most = std::max<std::size_t>(16, kCellsAtOnce / (array.columns() + 8));
  if (request.others && request.others->empty()) {
    for (DenseArray part; (part = array.next(most)).rows() > 0;) take({std::move(part), Table()});
    return;
  }
  for_each_label_chunk(files, array.rows(), request, [&](const Examples& labels) {
    const std::vector<std::uint32_t> rows = first_rows(labels.table.rows());
    for (std::size_t first = 0; first < rows.size(); first += most) {
      PieceJoiner part;
      part.add(labels, std::span(rows).subspan(first, std::min(most, rows.size() - first)));
      DenseArray inputs = array.next(part.rows());
      take({std::move(inputs), part.take().examples.table});
    }
  });
}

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

LoadedExamples read_examples_as(const DataFiles& files, const std::vector<ColumnSchema>& inputs,
                                const std::vector<ColumnSchema>& others) {
  if (holds_an_array(files)) return {read_array_as(files, {&inputs, &others})};
  PieceJoiner joiner;
  auto notes = for_each_chunk(files, inputs, others, {}, [&](const Table& chunk) {
    joiner.add(chunk, first_rows(chunk.rows()));
  });
  return {joiner.take().examples, std::move(notes)};
}

Notes for_each_chunk(const DataFiles& files, const std::vector<ColumnSchema>& inputs,
                     const std::vector<ColumnSchema>& others, const std::vector<std::string>& keep,
                     const std::function<void(const Table&)>& take) {
  if (!holds_an_array(files)) {
    ColumnRequest request{inputs, keep};
    request.columns.insert(request.columns.end(), others.begin(), others.end());
    TableReader reader(files.paths, files.options, std::move(request));
    for (Table chunk; reader.next(chunk);) take(chunk);
    return reader.notes();
  }
  if (!keep.empty()) throw Error("--keep is for tables: an array's columns have no names");
  std::size_t first = 0;
  for_each_array_chunk(files, {&inputs, &others}, [&](const Examples& part) {
    Table chunk = part.array->to_table(0, part.array->rows());
    for (std::size_t i = 0; i < inputs.size(); ++i) chunk.columns[i].name = inputs[i].name;
    chunk.columns.insert(chunk.columns.end(), part.table.columns.begin(), part.table.columns.end());
    chunk.origins.add(0, files.paths.front(), first + 1);
    first += chunk.rows();
    take(chunk);
  });
  return {};
}

}  // namespace moonlet
