#include "moonlet/formats/int8/stages.hpp"

#include <algorithm>
#include <optional>

#include "moonlet/base/error.hpp"
#include "moonlet/nn/dense.hpp"

namespace moonlet::int8 {
namespace {

op::Affine identity(int width) { return {std::vector<float>(width, 1), std::vector<float>(width)}; }

op::Dense diagonal(int width) {
  op::Dense dense{std::vector<float>(static_cast<std::size_t>(width) * width),
                  std::vector<float>(width)};
  for (std::size_t j = 0; j < dense.bias.size(); ++j) dense.weights[j * width + j] = 1;
  return dense;
}

/// Makes a dense or affine step also apply `affine` to its outputs.
void follow_with(const op::Affine& affine, std::vector<float>& weights, std::vector<float>& bias) {
  for (std::size_t k = 0; k < weights.size(); ++k) weights[k] *= affine.scale[k % bias.size()];
  for (std::size_t j = 0; j < bias.size(); ++j) {
    bias[j] = bias[j] * affine.scale[j] + affine.shift[j];
  }
}

class Folder {
 public:
  explicit Folder(int width) : pending_(identity(width)) {}

  void add(op::Dense dense) {
    const std::size_t outputs = dense.bias.size();
    for (std::size_t k = 0; k < dense.weights.size(); ++k) {
      dense.bias[k % outputs] += pending_.shift[k / outputs] * dense.weights[k];
      dense.weights[k] *= pending_.scale[k / outputs];
    }
    stages_.push_back({std::move(dense)});
    pending_ = identity(static_cast<int>(outputs));
  }

  void add(const op::Affine& affine) { follow_with(affine, pending_.scale, pending_.shift); }

  /// Ends a stage, with all that is pending inside it.
  void activate(ActType function) {
    const int width = static_cast<int>(pending_.scale.size());
    if (stages_.empty() || stages_.back().activation != ActType::LINEAR) add(diagonal(width));
    follow_with(pending_, stages_.back().dense.weights, stages_.back().dense.bias);
    stages_.back().activation = function;
    pending_ = identity(width);
  }

  std::vector<Stage> finish() && {
    activate(ActType::LINEAR);
    return std::move(stages_);
  }

 private:
  std::vector<Stage> stages_;
  op::Affine pending_;  ///< What follows the last stage.
};

bool has_integer_form(const Graph::Node& node) {
  const auto* activation = node.as<op::Activation>();
  return node.as<op::Dense>() || node.as<op::Affine>() ||
         (activation && activation->function != ActType::SOFTMAX);
}

}  // namespace

Tensor Stage::sums(const Tensor& in) const {
  Dense layer(inputs(), outputs());
  std::ranges::copy(dense.weights, layer.weights().data());
  std::ranges::copy(dense.bias, layer.bias().data());
  return layer.predict(in);
}

std::vector<Stage> stages_of(const Graph& graph, const Decoder& decoder) {
  const auto nodes = std::span(graph.nodes).subspan(1);
  if (const auto other = std::ranges::find_if_not(nodes, has_integer_form); other != nodes.end()) {
    throw Error("the model's " + (other->as<op::Activation>() ? "inner softmax" : other->layer) +
                " layer has no integer form. Train with " + option("preset", "plain") +
                ", or export it without " + option("int8") + ".");
  }
  Folder folder(graph.nodes.front().width);
  for (const Graph::Node& node : nodes) {
    if (const auto* dense = node.as<op::Dense>()) folder.add(*dense);
    if (const auto* affine = node.as<op::Affine>()) folder.add(*affine);
    if (const auto* activation = node.as<op::Activation>()) folder.activate(activation->function);
  }
  folder.add(op::Affine{{decoder.scales.begin(), decoder.scales.end()},
                        {decoder.offsets.begin(), decoder.offsets.end()}});
  return std::move(folder).finish();
}

}  // namespace moonlet::int8
