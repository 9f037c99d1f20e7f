#pragma once

// The step of encoding that learns from the target: statistics of levels, and vocabularies.

#include "moonlet/fit/stages.hpp"

namespace moonlet {

/// About the most features that `learn_features` adds.
std::size_t most_learnt_features(const Table& table, const EncodingRules& rules,
                                 const Decisions& decided);

struct LearntValues {
  OutOfFold for_training = {};
  /// For scoring the groups that are held out whole, if training also takes their rows with values
  /// that know the group. Otherwise empty.
  OutOfFold as_new_groups = {};
};

/// Adds lookup tables and vocabularies to `encoded.encoder`. It learns from all the rows, or from
/// as many of those on disk as fit in memory. An earlier model keeps its own, unless these rows
/// include those that it learnt from.
LearntValues learn_features(const Rows& rows, const HoldOut& hold_out, const Decisions& decided,
                            const Job& job, Encoded& encoded);

}  // namespace moonlet
