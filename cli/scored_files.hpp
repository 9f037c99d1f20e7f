#pragma once

#include "cli/command.hpp"
#include "moonlet/assess/evaluator.hpp"

namespace moonlet::cli {

/// A model and rows whose targets are known: what `eval` and `report` both take.
struct ScoredFiles {
  std::string model_path;
  DataFiles data;
  EvaluateOptions options;

  /// They store into this object. `own` is the command's, and is listed among them.
  std::vector<Argument> arguments(Argument own);
  /// Reads the columns that scoring needs, a chunk at a time. Returns the reader's notes.
  Notes read(const Model& model, const std::function<void(const Table&)>& take);
};

}  // namespace moonlet::cli
