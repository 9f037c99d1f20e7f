#include <numbers>
#include <utility>

#include "moonlet/formats/onnx/write.hpp"

namespace moonlet::onnx {
namespace {

/// Writes one node of the graph, whose first input is `x`.
struct NodeWriter {
  Builder& builder;
  std::vector<Name> inputs;
  Name x;
  int in_width, width;

  Name times(const Name& a, float factor) const {
    return builder.node("Mul", {a, builder.scalar(factor)});
  }
  Name plus(const Name& a, float term) const {
    return builder.node("Add", {a, builder.scalar(term)});
  }
  /// x × (1 + gate) / 2.
  Name gated(const Name& gate) const {
    return times(builder.node("Mul", {x, plus(gate, 1)}), 0.5f);
  }

  Name operator()(const Graph::Input&) const { return x; }

  Name operator()(const op::Dense& dense) const {
    return builder.node(
        "Gemm", {x, builder.floats(dense.weights, {in_width, width}), builder.floats(dense.bias)});
  }

  Name operator()(const op::Activation& activation) const {
    switch (activation.function) {
      case ActType::LINEAR:
        return x;
      case ActType::RELU:
        return builder.node("Relu", {x});
      case ActType::LEAKY_RELU:
        return builder.node("LeakyRelu", {x}, {{"alpha", kLeakySlope}});
      case ActType::SIGMOID:
        return builder.node("Sigmoid", {x});
      case ActType::TANH:
        return builder.node("Tanh", {x});
      case ActType::SOFTMAX:
        return builder.node("Softmax", {x});
      case ActType::ELU:
        return builder.node("Elu", {x});
      case ActType::SOFTPLUS:
        return builder.node("Softplus", {x});
      case ActType::COS:
        return builder.node("Cos", {x});
      case ActType::EXP:
        return write_finite_exp(builder, x);
      case ActType::SILU:
        return builder.node("Mul", {x, builder.node("Sigmoid", {x})});
      case ActType::SOFT_CLIP:
        return write_soft_clip(builder, x, builder.scalar(1.0f / 3));
      case ActType::GELU:
        return gated(builder.node(
            "Erf", {builder.node("Div", {x, builder.scalar(std::numbers::sqrt2_v<float>)})}));
      case ActType::GELU_TANH: {
        const Name bend = plus(times(builder.node("Mul", {x, x}), 0.044715f), 1);
        return gated(builder.node("Tanh", {times(builder.node("Mul", {x, bend}), 0.7978845608f)}));
      }
    }
    return x;
  }

  Name operator()(const op::Affine& affine) const {
    return builder.affine(x, affine.scale, affine.shift);
  }

  /// The RMS form is spelled out, since its own operator would need opset 23.
  Name operator()(const op::Norm& norm) const {
    if (norm.centers) {
      return builder.node("LayerNormalization", {x, builder.floats(std::vector<float>(width, 1))},
                          {{"epsilon", norm.epsilon}});
    }
    const Name mean =
        builder.node("ReduceMean", {builder.node("Mul", {x, x})}, {{"axes", Dims{1}}});
    return builder.node("Div", {x, builder.node("Sqrt", {plus(mean, norm.epsilon)})});
  }

  Name operator()(const op::Gather& gather) const {
    return builder.columns(x, in_width, {gather.columns.begin(), gather.columns.end()});
  }

  /// A value that names no row gets one of zeros, which is added after the tables.
  Name operator()(const op::Lookup& lookup) const {
    std::vector<float> lasts;
    Dims firsts;
    std::int64_t rows = 0;
    for (const int count : lookup.counts) {
      lasts.push_back(static_cast<float>(count - 1));
      firsts.push_back(std::exchange(rows, rows + count));
    }
    const int length = width / in_width;
    std::vector<float> vectors = lookup.vectors;
    vectors.resize(vectors.size() + length);
    const Name nearest = builder.node(
        "Floor", {builder.node("Min", {builder.node("Relu", {x}), builder.floats(lasts)})});
    const Name own =
        builder.node("Add", {builder.cast(nearest, Element::INT64), builder.integers(firsts)});
    const Name row =
        builder.node("Where", {builder.node("Equal", {nearest, x}), own, builder.integers({rows})});
    return builder.node(
        "Flatten", {builder.node("Gather", {builder.floats(vectors, {rows + 1, length}), row})});
  }

  Name operator()(const op::Add&) const { return builder.node("Add", inputs); }
  Name operator()(const op::Multiply&) const { return builder.node("Mul", inputs); }
  Name operator()(const op::Concatenate&) const { return builder.side_by_side(inputs); }
};

}  // namespace

Name write_soft_clip(Builder& builder, const Name& x, const Name& softness) {
  const Name soft = builder.node("Mul", {x, softness});
  const Name sum = builder.node("Add", {builder.node("Mul", {soft, soft}), builder.scalar(1)});
  return builder.node("Div", {x, builder.node("Sqrt", {sum})});
}

Name write_finite_exp(Builder& builder, const Name& x) {
  return builder.node("Exp", {builder.node("Min", {x, builder.scalar(88)})});
}

Name write_network(Builder& builder, const Graph& graph, const Name& features) {
  std::vector<Name> values = {features};
  for (const Graph::Node& node : std::span(graph.nodes).subspan(1)) {
    std::vector<Name> inputs;
    for (const int input : node.inputs) inputs.push_back(values[input]);
    const NodeWriter writer{builder, inputs, inputs.front(), graph.in_width(node), node.width};
    values.push_back(std::visit(writer, node.operation));
  }
  return values.back();
}

}  // namespace moonlet::onnx
