#pragma once

// Reads the columns that a model has, from files of any format.

#include <functional>
#include <string>
#include <vector>

#include "moonlet/model/model.hpp"
#include "moonlet/table/table_source.hpp"

namespace moonlet {

/// The columns of weights, groups or times that `options` names, and that are not among `inputs`.
std::vector<ColumnSchema> role_columns(const FitOptions& options,
                                       const std::vector<ColumnSchema>& inputs);

/// Asks for a model's `inputs`, then `others` such as its targets, and then `keep` as text.
ColumnRequest column_request(std::vector<ColumnSchema> inputs,
                             const std::vector<ColumnSchema>& others,
                             std::vector<std::string> keep = {});

/// Gives those columns a chunk at a time, in constant memory. Returns the reader's notes. For a
/// caller that `holds_all` the chunks, a file that is known to be too large is refused at once.
Notes for_each_chunk(const DataFiles& files, const ColumnRequest& request,
                     const std::function<void(const Table&)>& take, bool holds_all = false);

}  // namespace moonlet
