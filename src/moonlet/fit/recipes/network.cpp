#include "moonlet/fit/recipes/network.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "moonlet/fit/recipes/linear_terms.hpp"
#include "moonlet/kernels/arithmetic.hpp"
#include "moonlet/nn/activation_layer.hpp"
#include "moonlet/nn/affine.hpp"
#include "moonlet/nn/dense.hpp"
#include "moonlet/nn/dropout.hpp"
#include "moonlet/nn/parallel.hpp"
#include "moonlet/nn/sequential.hpp"

namespace moonlet {
namespace {

enum Stream : std::uint32_t { kFeatureStream, kWeightStream };

constexpr float kHiddenGain = 1.41f;
/// Small, so that a member starts from the trivial prediction, with no noise to unlearn.
constexpr float kLastGain = 0.1f;
constexpr float kBiasDeviation = 0.5f;

std::unique_ptr<Dense> make_dense(int inputs, int outputs, float gain, float bias_deviation,
                                  Random random) {
  auto dense = std::make_unique<Dense>(inputs, outputs);
  const float limit = gain * std::sqrt(3.0f / static_cast<float>(inputs));
  float* weights = dense->weights().data();
  const std::size_t count = static_cast<std::size_t>(inputs) * outputs;
  for (std::size_t i = 0; i < count; ++i) {
    weights[i] = limit * (2 * random.uniform(static_cast<std::uint32_t>(i)) - 1);
  }
  for (int i = 0; i < outputs; ++i) {
    dense->bias().at(0, i) = bias_deviation * random.stream(0).normal(i);
  }
  dense->for_each_parameter([&](Parameter& p) { p.decays = p.data() == weights; });
  return dense;
}

/// The scales decay, so that a feature that does not earn its place fades away. A parameter's decay
/// follows its rate, so a fixed gain makes up the rest of theirs.
void add_scales(const NetworkConfig& config, std::span<const float> starts, Sequential& network) {
  const float gain = config.scale_rate / config.scale_decay;
  auto fixed = std::make_unique<Affine>(std::ssize(starts), /*use_shift=*/false);
  auto learnt = std::make_unique<Affine>(std::ssize(starts), /*use_shift=*/false);
  std::fill_n(fixed->scale().data(), starts.size(), gain);
  fixed->freeze();
  std::ranges::transform(starts, learnt->scale().data(), [&](float start) { return start / gain; });
  learnt->for_each_parameter([&](Parameter& p) {
    p.rate_scale = config.scale_decay;
    p.decays = true;
  });
  network.add(std::move(fixed)).add(std::move(learnt));
}

/// Folds the scales into the first dense layer.
std::unique_ptr<Layer> for_prediction(Description body) {
  std::vector<ConstMatrix> scales;
  for (const Description& layer : body.children) {
    if (layer.kind == "affine") scales.push_back(layer.tensor("scale"));
  }
  std::erase_if(body.children, [](const Description& layer) {
    return layer.kind == "dropout" || layer.kind == "affine";
  });
  std::unique_ptr<Layer> network = build_layer(body);
  for (const ConstMatrix& scale : scales) {
    const Matrix first = network->child(1).as_dense()->weights();
    for (int r = 0; r < first.rows(); ++r) {
      kernels::scale(first.slice_rows(r, 1), scale.at(0, r), first.slice_rows(r, 1));
    }
  }
  return network;
}

}  // namespace

std::unique_ptr<Layer> make_network(const NetworkConfig& config, const Problem& problem, int fold,
                                    Random random) {
  Features features =
      make_features(config.features, problem, problem.sample(fold), random.stream(kFeatureStream));
  auto body = std::make_unique<Sequential>();
  body->add(std::move(features.layer));
  add_scales(config, features.scales, *body);
  int width = static_cast<int>(features.scales.size());
  random = random.stream(kWeightStream);
  for (const int units : config.hidden) {
    body->add(make_dense(std::exchange(width, units), units, kHiddenGain, kBiasDeviation, random));
    body->add(new ActivationLayer(config.activation));
    if (config.dropout > 0) body->add(new Dropout(config.dropout));
    random = random.stream(1);
  }
  body->add(make_dense(width, problem.outputs, kLastGain, 0, random));

  auto sum = std::make_unique<Parallel>(Merge::SUM);
  sum->add(std::move(body));
  if (config.starts_linear) {
    if (auto line = make_linear_logits(problem, problem.sample(fold))) sum->add(std::move(line));
  }
  if (auto trend = make_trend(problem, problem.sample(fold))) sum->add(std::move(trend));
  return sum;
}

std::unique_ptr<Layer> as_term(const Layer& network, float weight) {
  if (std::string_view(network.kind()) == "parallel") {
    auto sum = std::make_unique<Parallel>(Merge::SUM);
    for (int i = 0; i < network.child_count(); ++i) sum->add(as_term(network.child(i), weight));
    return sum;
  }
  std::unique_ptr<Layer> term = for_prediction(network.describe());
  Dense& last = *term->child(term->child_count() - 1).as_dense();
  kernels::scale(last.weights(), weight, last.weights());
  kernels::scale(last.bias(), weight, last.bias());
  return term;
}

}  // namespace moonlet
