#pragma once

// Reads the files that a model learns from, within `FitOptions::memory`. With ranks, every rank
// must call these with the same files, and each parses its part.

#include <memory>

#include "moonlet/fit/data_files.hpp"
#include "moonlet/fit/rows/row_store.hpp"

namespace moonlet {

/// Rows from files, with what the reader has to say about them.
struct TrainingRows {
  Examples examples;  ///< All the rows, or with a store, only their columns.
  std::unique_ptr<RowStore> store = {};
  Notes notes = {};
  std::vector<std::string> unread = {};  ///< Columns of `FitOptions::ignore` that the rows lack.
};

/// A model's columns as one table, with no bound on memory.
TrainingRows read_rows_as(const DataFiles& files, const ColumnRequest& request);

TrainingRows read_training_files(const DataFiles& files, const FitOptions& options,
                                 const FitContext& context = {});

/// For `FitContext::read_validation`. If the rows do not fit, it gives a sample of them.
TrainingRows read_validation_files(const DataFiles& files, const std::vector<ColumnSchema>& inputs,
                                   const Decoder& decoder, const FitOptions& options,
                                   const FitContext& context);

/// `Model::fit`, for rows that may be on disk.
Model fit_rows(TrainingRows rows, const FitOptions& options, const FitContext& context = {});

/// The ranks between which stored rows are divided, or null if each needs them all.
Ranks* dividing_ranks(const FitOptions& options, const FitContext& context);

}  // namespace moonlet
