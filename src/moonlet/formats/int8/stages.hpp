#pragma once

#include <vector>

#include "moonlet/graph/graph.hpp"
#include "moonlet/nn/tensor.hpp"
#include "moonlet/tasks/decoder.hpp"

namespace moonlet::int8 {

/// A dense layer and its element-wise activation: the one shape that has an integer form.
struct Stage {
  op::Dense dense;
  ActType activation = ActType::LINEAR;

  int outputs() const { return static_cast<int>(dense.bias.size()); }
  int inputs() const { return static_cast<int>(dense.weights.size() / dense.bias.size()); }
  float weight(int input, int output) const {
    return dense.weights[static_cast<std::size_t>(input) * outputs() + output];
  }
  /// What the activation takes.
  Tensor sums(const Tensor& in) const;
};

/// The network and the decoder's scaling, with every affine step folded into a dense layer. The
/// last stage is LINEAR. Throws, naming the layer, if one has no integer form.
std::vector<Stage> stages_of(const Graph& graph, const Decoder& decoder);

}  // namespace moonlet::int8
