#pragma once

// A network as a few kinds of operation on one row. Writers of other formats read only this.

#include <string>
#include <variant>
#include <vector>

#include "moonlet/kernels/activation.hpp"
#include "moonlet/nn/description.hpp"

namespace moonlet {
namespace op {

/// y = x × weights + bias, with the weights as [in][out].
struct Dense {
  std::vector<float> weights, bias;
};

/// Never LINEAR.
struct Activation {
  ActType function;
};

/// y[j] = x[j] × scale[j] + shift[j].
struct Affine {
  std::vector<float> scale, shift;
};

/// y = d / sqrt(mean(d²) + epsilon), where d is x less its mean if `centers`, and otherwise x.
struct Norm {
  bool centers;
  float epsilon;
};

/// y[j] = x[columns[j]].
struct Gather {
  std::vector<int> columns;
};

/// Each x[c] becomes row x[c] of its own table, which has `counts[c]` rows; any other value becomes
/// zeros. `vectors` holds the tables one after another.
struct Lookup {
  std::vector<int> counts;
  std::vector<float> vectors;
};

/// Of two inputs, value by value.
struct Add {};
struct Multiply {};

/// Any number of inputs, side by side.
struct Concatenate {};

}  // namespace op

struct Graph {
  /// The network's input, which comes first.
  struct Input {};
  using Operation = std::variant<Input, op::Dense, op::Activation, op::Affine, op::Norm, op::Gather,
                                 op::Lookup, op::Add, op::Multiply, op::Concatenate>;

  struct Node {
    Operation operation;
    std::vector<int> inputs;  ///< Positions of earlier nodes.
    int width;
    std::string layer;  ///< The kind of layer that it came from, for messages.

    template <class Kind>
    const Kind* as() const {
      return std::get_if<Kind>(&operation);
    }
  };

  /// In the order in which they run. The last one is the network's output.
  std::vector<Node> nodes;

  int in_width(const Node& node) const { return nodes[node.inputs.front()].width; }
};

/// What a network with `inputs` inputs computes when it predicts.
Graph lower(const Description& network, int inputs);

}  // namespace moonlet
