#include "moonlet/model/data_files.hpp"

#include <unordered_map>

#include "moonlet/model/column_names.hpp"
#include "moonlet/model/splits.hpp"

namespace moonlet {
namespace {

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

Table read_labels(const DataFiles& files, std::size_t rows) {
  if (files.labels.empty()) {
    throw Error(printable(files.paths.front()) +
                " is an array: give its targets with --labels FILE");
  }
  Table labels;
  if (is_array_file(files.labels)) {
    const DenseArray array = read_array(files.labels);
    labels = array.to_table(0, array.rows());
    for (std::size_t i = 0; i < labels.columns.size(); ++i) {
      labels.columns[i].name =
          labels.columns.size() > 1 ? "label" + std::to_string(i + 1) : "label";
    }
  } else {
    labels = read_table({files.labels}, files.options).table;
  }
  if (labels.rows() != rows) {
    throw Error(printable(files.paths.front()) + " has " + count_of(rows, "row") + ", but " +
                printable(files.labels) + " has " + std::to_string(labels.rows()));
  }
  return labels;
}

/// An array and its labels, which have no names of their own, under those that a model gives them.
Examples read_array_as(const DataFiles& files, const std::vector<ColumnSchema>& inputs,
                       const std::vector<ColumnSchema>& others) {
  DenseArray array = read_array(files.paths.front());
  if (array.columns() != inputs.size()) {
    throw Error(printable(files.paths.front()) + " has " + count_of(array.columns(), "column") +
                ", but the model takes " + std::to_string(inputs.size()));
  }
  if (others.empty()) return {std::move(array), Table()};
  Table labels = read_labels(files, array.rows());
  if (is_array_file(files.labels) && labels.columns.size() == others.size()) {
    for (std::size_t i = 0; i < others.size(); ++i) labels.columns[i].name = others[i].name;
  }
  return {std::move(array), std::move(labels)};
}

/// Some rows of a column.
Column slice(const Column& column, std::size_t first, std::size_t count) {
  Column part{static_cast<const ColumnSchema&>(column), {}, {}, column.categories};
  if (column.type == ColumnType::CATEGORY) {
    part.codes.assign(&column.codes[first], &column.codes[first] + count);
  } else {
    part.values.assign(&column.values[first], &column.values[first] + count);
  }
  return part;
}

/// Joins chunks, each of which numbers its categories in its own way.
class TableJoiner {
 public:
  void add(const Table& chunk) {
    table_.columns.resize(chunk.columns.size());
    codes_.resize(chunk.columns.size());
    table_.origins.append(chunk.origins, table_.rows());
    for (std::size_t i = 0; i < chunk.columns.size(); ++i) {
      const Column& from = chunk.columns[i];
      Column& to = table_.columns[i];
      static_cast<ColumnSchema&>(to) = static_cast<const ColumnSchema&>(from);
      to.values.insert(to.values.end(), from.values.begin(), from.values.end());
      std::vector<std::int32_t> renumbered{kGap};
      for (const std::string& text : from.categories) {
        const auto [entry, is_new] = codes_[i].try_emplace(text, to.categories.size());
        if (is_new) to.categories.push_back(text);
        renumbered.push_back(entry->second);
      }
      for (const std::int32_t code : from.codes) to.codes.push_back(renumbered[code + 1]);
    }
  }
  Table take() { return std::move(table_); }

 private:
  Table table_;
  std::vector<std::unordered_map<std::string, std::int32_t>> codes_;
};

}  // namespace

LoadedExamples read_examples(const DataFiles& files, FitOptions& options) {
  if (holds_an_array(files)) {
    DenseArray array = read_array(files.paths.front());
    Table labels = read_labels(files, array.rows());
    return {{std::move(array), std::move(labels)}};
  }
  // The reader knows nothing of patterns, which `Model::fit` settles.
  ColumnRoles roles;
  std::ranges::remove_copy_if(options.targets, std::back_inserter(roles.targets), is_pattern);
  ReadOptions read_options = files.options;
  const auto read_as_names = [&](const std::string& column) {
    if (std::ranges::count(read_options.types, column, &TypeOverride::column) > 0) return;
    read_options.types.push_back({column, ColumnType::CATEGORY, ""});
  };
  std::erase_if(options.ignore, [&](const std::string& name) {
    if (is_pattern(name) || name == options.weight) return false;
    if (options.split && name == options.split->column) return false;
    // An id or a time is no input, but it may still say which rows must be held out.
    if (!options.split && (names_an_individual(name) || names_a_time(name))) {
      read_as_names(name);
      return false;
    }
    roles.ignored.push_back(name);
    return true;
  });
  const bool has_groups = options.split && options.split->kind == SplitRule::GROUP;
  if (has_groups) read_as_names(options.split->column);
  roles.last_is_target = options.targets.empty();
  std::vector<std::string> others = options.ignore;
  if (options.weight) others.push_back(*options.weight);
  if (has_groups) others.push_back(options.split->column);
  roles.has_other_role = [&](const std::string& column) {
    return std::ranges::any_of(others, [&](const auto& name) { return refers_to(name, column); });
  };
  TrainingTable read = read_table(files.paths, read_options, roles);
  return {std::move(read.table), std::move(read.notes)};
}

std::vector<ColumnSchema> role_columns(const FitOptions& options,
                                       const std::vector<ColumnSchema>& inputs) {
  std::vector<ColumnSchema> columns;
  const auto add = [&](const std::string& name, ColumnType type) {
    if (std::ranges::count(inputs, name, &ColumnSchema::name) == 0)
      columns.push_back({name, type, {}});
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
  if (holds_an_array(files)) return {read_array_as(files, inputs, others)};
  TableJoiner joiner;
  auto notes = for_each_chunk(files, inputs, others, {}, [&](const Table& c) { joiner.add(c); });
  return {joiner.take(), std::move(notes)};
}

std::vector<std::string> for_each_chunk(const DataFiles& files,
                                        const std::vector<ColumnSchema>& inputs,
                                        const std::vector<ColumnSchema>& others,
                                        const std::vector<std::string>& keep,
                                        const std::function<void(const Table&)>& take) {
  if (!holds_an_array(files)) {
    ColumnRequest request{inputs, keep};
    request.columns.insert(request.columns.end(), others.begin(), others.end());
    TableReader reader(files.paths, files.options, std::move(request));
    for (Table chunk; reader.next(chunk);) take(chunk);
    return reader.notes();
  }
  if (!keep.empty()) throw Error("--keep is for tables: an array's columns have no names");
  const Examples examples = read_array_as(files, inputs, others);
  const DenseArray& array = *examples.array;
  const std::size_t piece = std::max<std::size_t>(256, (1 << 19) / array.columns());
  for (std::size_t first = 0; first < array.rows(); first += piece) {
    const std::size_t count = std::min(piece, array.rows() - first);
    Table chunk = array.to_table(first, count);
    for (std::size_t i = 0; i < inputs.size(); ++i) chunk.columns[i].name = inputs[i].name;
    for (const Column& column : examples.table.columns) {
      chunk.columns.push_back(slice(column, first, count));
    }
    chunk.origins.add(0, files.paths.front(), first + 1);
    take(chunk);
  }
  return {};
}

}  // namespace moonlet
