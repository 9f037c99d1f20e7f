#pragma once

// Reads the files that a model learns from or is applied to: tables, and .npy or IDX arrays.

#include <functional>
#include <string>
#include <vector>

#include "moonlet/base/message.hpp"
#include "moonlet/model/model.hpp"
#include "moonlet/table/reader.hpp"

namespace moonlet {

struct DataFiles {
  std::vector<std::string> paths;
  std::string labels = {};  ///< The targets of an array, as an array or a table.
  ReadOptions options = {};
};

struct LoadedExamples {
  Examples examples;
  Notes notes = {};
};

/// Throws on files that cannot go together.
bool holds_an_array(const DataFiles& files);

/// What a model expects of an array and of its labels. Both are null if there is no model yet.
struct ArrayRequest {
  const std::vector<ColumnSchema>* inputs = nullptr;
  const std::vector<ColumnSchema>* others = nullptr;  ///< If empty, no labels are read.
};

/// An array with its labels, some rows at a time.
void for_each_array_chunk(const DataFiles& files, const ArrayRequest& request,
                          const std::function<void(const Examples&)>& take);

/// The columns of weights, groups or times that `options` names, and that are not among `inputs`.
std::vector<ColumnSchema> role_columns(const FitOptions& options,
                                       const std::vector<ColumnSchema>& inputs);

/// Reads these columns, with these types: validation rows, or new rows for an existing model.
/// An array gives the `inputs`, and its labels give the `others`.
LoadedExamples read_examples_as(const DataFiles& files, const std::vector<ColumnSchema>& inputs,
                                const std::vector<ColumnSchema>& others);

/// The same a chunk at a time, in constant memory. Chunks hold `inputs`, `others`, and
/// then `keep` as text. Returns the reader's notes.
Notes for_each_chunk(const DataFiles& files, const std::vector<ColumnSchema>& inputs,
                     const std::vector<ColumnSchema>& others, const std::vector<std::string>& keep,
                     const std::function<void(const Table&)>& take);

}  // namespace moonlet
