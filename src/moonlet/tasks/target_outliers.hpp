#pragma once

// One mistyped target, such as 1e9 among values near 100, would decide the whole squared error.

#include <cmath>
#include <string>
#include <vector>

#include "moonlet/columns/encoder.hpp"
#include "moonlet/tasks/targets.hpp"

namespace moonlet {

/// Where a target's values end, but for a few that lie far beyond a gap.
struct TargetBounds {
  double low = -HUGE_VAL;
  double high = HUGE_VAL;
};

/// One for each target. There are none unless the task is REGRESS, nor with --loss mse.
std::vector<TargetBounds> find_target_bounds(const Decoder& decoder, const TargetValues& truth,
                                             const TaskOptions& options);

/// Moves the values beyond their bounds onto them, and adds them to `found`. Scores are of
/// `truth.as_given()`.
void clip_target_outliers(std::span<const TargetBounds> bounds, const Decoder& decoder,
                          const Table& table, TargetValues& truth, UnusualRows::Count& found);
/// It names the first.
Message target_outliers_note(const UnusualRows::Count& found);

}  // namespace moonlet
