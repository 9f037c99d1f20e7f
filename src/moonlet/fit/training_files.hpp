#pragma once

// Reads the files that a model learns from, within `FitOptions::memory`. With ranks, every rank
// must call these with the same files, and each parses its share.

#include <memory>

#include "moonlet/base/message.hpp"
#include "moonlet/fit/data_files.hpp"
#include "moonlet/fit/rows/row_store.hpp"

namespace moonlet {

struct TrainingRows {
  Examples examples;  ///< All the rows, or with a store, only their columns.
  std::unique_ptr<RowStore> store = {};
  Notes notes = {};
};

/// It takes out of `options.ignore` the columns that it skipped.
TrainingRows read_training_files(const DataFiles& files, FitOptions& options,
                                 const FitContext& context = {});

/// For `FitContext::read_validation`. If the rows do not fit, it gives a sample of them.
LoadedExamples read_validation_files(const DataFiles& files,
                                     const std::vector<ColumnSchema>& inputs,
                                     const Decoder& decoder, const FitOptions& options,
                                     const FitContext& context);

/// `Model::fit`, for rows that may be on disk.
Model fit_rows(TrainingRows rows, const FitOptions& options, const FitContext& context = {});

/// The ranks between which stored rows are divided, or null if each needs them all.
Ranks* dividing_ranks(const FitOptions& options, const FitContext& context);

}  // namespace moonlet
