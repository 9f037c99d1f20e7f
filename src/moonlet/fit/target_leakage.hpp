#pragma once

#include <span>
#include <vector>

#include "moonlet/tasks/targets.hpp"

namespace moonlet {

/// The inputs from which alone the target can be read almost without error. Such a column is often
/// a copy or a consequence of the target, and will not be known when a prediction is needed.
std::vector<std::size_t> find_target_leakage(const Table& table,
                                             std::span<const std::size_t> inputs,
                                             const TargetValues& truth, int threads);

}  // namespace moonlet
