#pragma once

// Features that are learnt from the target are learnt eight times side by side, in lanes. Each lane
// leaves out one fold, and gives that fold's rows their values. The last leaves out nothing, and
// goes into the model.

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "moonlet/tasks/targets.hpp"

namespace moonlet {

inline constexpr int kFeatureFolds = 6;
/// The fold of the rows that the model is scored on. Only the last lane learns from them.
inline constexpr int kHeldOutFold = kFeatureFolds;
inline constexpr int kModelLane = kHeldOutFold + 1;
inline constexpr int kFoldLanes = kModelLane + 1;

using Lanes = std::array<float, kFoldLanes>;

/// For each fold: 1 in the lanes that learn from it.
inline constexpr auto kLearnsFrom = [] {
  std::array<Lanes, kHeldOutFold + 1> masks = {};
  for (int fold = 0; fold < kFeatureFolds; ++fold) {
    for (int lane = 0; lane < kFoldLanes; ++lane) masks[fold][lane] = lane != fold;
  }
  masks[kHeldOutFold][kModelLane] = 1;
  return masks;
}();

/// What features are learnt from: a fold, a weight and a few targets for each row of a table.
struct FoldedTargets {
  /// Each class, or each target, is an output of its own if there are at most `most_outputs`.
  /// Otherwise an output is a random half of the classes, or the targets' sum with random signs.
  /// `row_folds` are at most `kHeldOutFold`.
  FoldedTargets(const TargetValues& targets, std::vector<std::uint8_t> row_folds, int most_outputs);

  std::size_t rows() const { return folds.size(); }

  std::vector<std::uint8_t> folds;
  std::vector<float> weights;  ///< With a mean of 1.
  /// For each output, its rows: 0 or 1 if `binary`, and otherwise of mean 0 and variance 1.
  std::vector<std::vector<float>> outputs;
  std::vector<Lanes> means;  ///< Of each output.
  Lanes total_weights = {};
  bool binary = false;
};

}  // namespace moonlet
