// One network of dense layers on scaled and one-hot columns, which suits a microcontroller.

#include "moonlet/fit/recipes/single_network.hpp"
#include "moonlet/kernels/arithmetic.hpp"
#include "moonlet/nn/dense.hpp"
#include "moonlet/nn/mlp.hpp"

namespace moonlet {
namespace {

std::vector<int> default_hidden(const Problem& problem) {
  if (problem.outputs > 64) return {256, 256};
  const std::size_t rows = problem.count(Problem::kAllRows);
  if (rows < 500) return {32, 16};
  if (rows < 5000) return {64, 32};
  return {128, 64};
}

RecipePlan plan(const TableFacts& facts, const FitOptions& options) {
  RecipePlan plan = plan_single_network(facts);
  // A linear model is asked for to extrapolate.
  plan.encoding.limits = !options.hidden || !options.hidden->empty();
  plan.encoding.most_statistics = 0;
  plan.encoding.finds_text = false;
  return plan;
}

Trained train(const Problem& problem, const FitOptions& options, Monitor& monitor) {
  std::vector<int> sizes = options.hidden.value_or(default_hidden(problem));
  sizes.insert(sizes.begin(), problem.inputs.cols());
  sizes.push_back(problem.outputs);
  std::string shape = std::to_string(sizes.front());
  double weights = 0;
  double units = sizes.front();
  for (std::size_t i = 1; i < sizes.size(); ++i) {
    shape += "-" + std::to_string(sizes[i]);
    units += sizes[i];
    weights += (sizes[i - 1] + 1.0) * sizes[i];
  }
  problem.require_room(single_network_bytes(weights, units, problem, options),
                       "training a " + shape + " network",
                       "Give smaller sizes with " + option("hidden") + ".");

  const ActType activation = options.activation.value_or(ActType::RELU);
  const auto make = [&] {
    auto network = std::make_unique<MLP>(sizes, activation, /*use_softmax=*/false);
    network->initialize(options.seed);
    // A small last layer starts from the trivial prediction, with no noise to unlearn.
    const Matrix last = network->child(network->child_count() - 1).as_dense()->weights();
    kernels::scale(last, 0.1f, last);
    return network;
  };
  // A step moves a unit's input by the rate times the number of weights that feed it.
  const float rate = 0.007f / std::sqrt(std::max(1.0f, static_cast<float>(sizes.front()) / 50));
  Trained trained =
      train_single_network({make, rate, /*total_decay=*/300}, problem, options, monitor);
  trained.method = shape + (sizes.size() > 2 ? std::string(" ") + name_of(activation) : "") + ", " +
                   trained.method;
  return trained;
}

}  // namespace

const Recipe kPlainRecipe{"plain", plan, train};

}  // namespace moonlet
