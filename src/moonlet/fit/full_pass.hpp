#pragma once

#include "moonlet/fit/stages.hpp"

namespace moonlet {

/// What one pass over every row finds, on all ranks.
struct Totals {
  Encoder encoder = {};  ///< A new one, or the earlier model's.
  Decoder decoder = {};  ///< With its baseline and, if it is new, its scaling.
  StoredRows::Counts counts = {};
  UnusualRows unusual = {};  ///< To an earlier model.
  UnusualRows::Count target_outliers = {};
  Notes notes = {};
};

/// Checks every target and weight, and learns from the rows that `plan` allows. `columns` are the
/// inputs, in a chunk's table or in its array.
Totals full_pass(const Rows& rows, const SidesOf& sides_of, const RecipePlan& plan,
                 const std::vector<std::size_t>& columns, const Decisions& decided, const Job& job);

}  // namespace moonlet
