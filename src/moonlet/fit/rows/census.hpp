#pragma once

#include <array>
#include <vector>

#include "moonlet/fit/encoded_rows.hpp"
#include "moonlet/fit/rows/hold_out.hpp"
#include "moonlet/fit/rows/row_store.hpp"
#include "moonlet/tasks/target_outliers.hpp"

namespace moonlet {

/// Stored rows are learnt from, or held out. The value indexes arrays.
enum Pile : std::uint8_t { TRAINING, HELD_OUT };
using PileSizes = std::array<std::size_t, 2>;

/// What one pass over every stored row finds. All is for all ranks, unless it says otherwise.
struct Census {
  PileSizes rows = {};
  PileSizes own_rows = {};
  double largest_weight = 0;
  /// For each of the encoder's columns, whether this rank's cells are all whole, from 0 to 255.
  std::vector<bool> holds_bytes = {};
  UnusualRows unusual = {};
  UnusualRows::Count target_outliers = {};
};

struct CensusRequest {
  const HoldOut& hold_out;
  bool learns_from_held_out;
  std::vector<std::size_t> input_columns;  ///< In a piece's table, or in its array.
  std::optional<std::string> weight;
  std::span<const TargetBounds> bounds;
  /// One of the two is set: the encoder is to be learnt, or it comes from an earlier model.
  EncoderLearner* learner;
  const Encoder* earlier;
};

/// Checks every target and weight, and sets the decoder's baseline and, if it is new, its scaling.
Census take_census(const RowStore& store, const CensusRequest& request, Decoder& decoder);

}  // namespace moonlet
