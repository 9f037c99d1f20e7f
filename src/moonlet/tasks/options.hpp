#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "moonlet/kernels/loss.hpp"

namespace moonlet {

enum class Task : std::uint8_t { CLASSIFY, REGRESS, MULTILABEL };
inline constexpr const char* kTaskNames[] = {"classify", "regress", "multilabel"};
constexpr const char* name_of(Task task) { return kTaskNames[static_cast<int>(task)]; }

struct ClassWeight {
  std::string label;
  double weight = 1;
};

/// The fields of `FitOptions` that concern the targets.
struct TaskOptions {
  std::optional<Task> task = {};
  std::optional<LossOptions> loss = {};
  bool log_target = false;
  std::optional<std::string> positive = {};
  std::optional<double> threshold = {};
  bool balance_classes = false;
  std::vector<ClassWeight> class_weights = {};

  bool weighs_classes() const { return balance_classes || !class_weights.empty(); }
};

}  // namespace moonlet
