// One network of dense layers on scaled and one-hot columns, which suits a microcontroller.

#include <algorithm>
#include <cmath>

#include "moonlet/fit/recipes/one_network.hpp"
#include "moonlet/kernels/arithmetic.hpp"
#include "moonlet/nn/dense.hpp"
#include "moonlet/nn/mlp.hpp"

namespace moonlet {
namespace {

std::vector<int> default_hidden(const Problem& problem) {
  if (problem.outputs > 64) return {256, 256};
  const std::size_t rows = problem.count(Problem::kAllRows);
  if (rows < 500) return {32, 16};
  return rows < 5000 ? std::vector{64, 32} : std::vector{128, 64};
}

RecipePlan plan(const TableFacts& facts, const FitOptions& options) {
  RecipePlan plan = plan_one_network(facts);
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
  const ActType activation = options.activation.value_or(ActType::RELU);
  MemberConfig config = MemberConfig::of_sizes(sizes);
  config.name =
      sizes_text(sizes) + (sizes.size() > 2 ? std::string(" ") + name_of(activation) : "");
  config.build = [&](int /*fold*/, Random /*random*/) {
    auto network = std::make_unique<MLP>(sizes, activation, /*use_softmax=*/false);
    network->initialize(options.seed);
    // A small last layer starts from the trivial prediction, with no noise to unlearn.
    const Matrix last = network->child(network->child_count() - 1).as_dense()->weights();
    kernels::scale(last, 0.1f, last);
    return network;
  };
  // A step moves a unit's input by the rate times the number of weights that feed it.
  config.learning_rate = 0.007f / std::sqrt(std::max(1.0f, static_cast<float>(sizes.front()) / 50));
  return train_one_network(config, /*total_decay=*/300, problem, options, monitor);
}

}  // namespace

const Recipe kPlainRecipe{"plain", plan, train};

}  // namespace moonlet
