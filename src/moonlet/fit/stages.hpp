#pragma once

// The values that pass between the stages of `Model::fit`, whose order is in fit.cpp.

#include <memory>
#include <vector>

#include "moonlet/fit/continuation/rehearsal.hpp"
#include "moonlet/fit/roles.hpp"
#include "moonlet/fit/rows/problem.hpp"
#include "moonlet/fit/rows/rows.hpp"
#include "moonlet/fit/rows/stored_rows.hpp"
#include "moonlet/fit/splits/hold_out.hpp"

namespace moonlet {

/// What the caller asked for.
struct Job {
  FitOptions options;
  const FitContext& context;
  MemoryBound memory;

  bool has_validation() const { return context.validation || context.read_validation; }
};

/// What the table is taken to mean.
struct Decisions {
  Roles roles = {};
  std::vector<std::size_t> texts = {};  ///< The inputs that are free text.
  Decoder decoder = {};                 ///< The task and classes, with no scaling yet.
  std::vector<TargetBounds> bounds = {};
  Split split = {};
  std::string split_name = {};  ///< What it goes by, for the user.
  TrainingRecord record = {};   ///< What the user is told of these.
};

/// All that training and scoring need. It owns what a `Problem` points to.
struct Encoded {
  RecipePlan plan = {};
  Encoder encoder = {};
  Decoder decoder = {};

  // For each row in memory: see `Problem::inputs`.
  std::unique_ptr<float[]> features = {};
  TargetValues targets = {};
  std::vector<double> times = {};
  /// Empty unless rows of known groups are scored apart.
  std::vector<bool> is_of_known_group = {};

  std::vector<std::uint32_t> row_sketch = {};  ///< For the `TrainingRecord`.
  bool holds_out_ids = false;
  double largest_weight = 1;
  std::vector<Fold> folds = {};
  RowList learnable = {};
  std::unique_ptr<StoredRows> stored = {};
  Rehearsal rehearsal = {};
  Ranks* ranks = nullptr;
  Notes notes = {};
};

/// Finds the role of each column, the task, and the way to hold rows out. It makes `rows` skip
/// those with no target, and read ids as categories.
Decisions decide(Rows& rows, const Job& job);

/// Holds rows out, learns the encoder and the targets' scaling, and turns the rows into features.
Encoded encode(Rows rows, const Decisions& decided, const Job& job);

}  // namespace moonlet
