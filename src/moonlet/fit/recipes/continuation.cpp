// Goes on training a model's network, whichever preset or library made it.

#include "moonlet/fit/recipes/one_network.hpp"

namespace moonlet {
namespace {

/// Low, so that the new rows adjust what was learnt and do not wipe it out.
constexpr float kLearningRate = 0.002f;
/// With no rows to hold out, nothing else stops the network from learning a few rows by heart.
constexpr int kUnwatchedEpochs = 20;
/// New categories and classes start from nothing, and need the pace of a new network.
constexpr float kRateAfterGrowth = 0.01f;

void slow_last_layers(Layer& layer, float factor) {
  const int count = layer.child_count();
  if (count == 0) layer.for_each_parameter([&](Parameter& p) { p.rate_scale = factor; });
  const bool has_branches = std::string_view(layer.kind()) == "parallel";
  for (int i = has_branches ? 0 : std::max(count - 1, 0); i < count; ++i) {
    slow_last_layers(layer.child(i), factor);
  }
}

}  // namespace

RecipePlan plan_continuation(const TableFacts& facts, const FitOptions& /*options*/) {
  RecipePlan plan = plan_one_network(facts);
  plan.learns_from_every_row = true;
  return plan;
}

Trained continue_training(const Layer& start, const Problem& problem, const FitOptions& options,
                          Monitor& monitor) {
  const Description description = start.describe();
  // An ensemble's members all step the same way, and their steps add up.
  const auto members =
      static_cast<float>(description.kind == "parallel" ? description.children.size() : 1);
  const auto build = [&](int /*fold*/, Random /*random*/) {
    std::unique_ptr<Layer> network = build_layer(description);
    if (problem.has_grown) slow_last_layers(*network, 1 / members);
    return network;
  };
  const MemberConfig config{
      .name = "continued from an earlier model",
      .build = build,
      .weights = static_cast<double>(start.arena_floats()),
      .units = static_cast<double>(start.workspace_floats({1, true}, problem.inputs.cols())),
      .learning_rate = problem.has_grown ? kRateAfterGrowth : kLearningRate / members};
  FitOptions limited = options;
  if (!problem.can_hold_out()) limited.epochs = options.epochs.value_or(kUnwatchedEpochs);
  return train_one_network(config, /*total_decay=*/0, problem, limited, monitor);
}

}  // namespace moonlet
