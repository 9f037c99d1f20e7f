// A new kind of layer gets a line in `Lowering::add_layer`.

#include "moonlet/graph/graph.hpp"

#include <cmath>
#include <utility>

#include "moonlet/base/error.hpp"
#include "moonlet/io/text.hpp"

namespace moonlet {
namespace {

std::vector<float> values_of(const ConstMatrix& tensor) {
  std::vector<float> values;
  for (int r = 0; r < tensor.rows(); ++r) {
    values.insert(values.end(), tensor.row(r), tensor.row(r) + tensor.cols());
  }
  return values;
}

std::vector<float> values_or_zeros(const Description& layer, std::string_view name, int width) {
  return layer.has_tensor(name) ? values_of(layer.tensor(name)) : std::vector<float>(width);
}

op::Affine affine_of(const Description& layer) {
  const ConstMatrix& scale = layer.tensor("scale");
  return {values_of(scale), values_or_zeros(layer, "shift", scale.cols())};
}

op::Affine affine_of_batch_norm(const Description& layer) {
  op::Affine affine = affine_of(layer);
  const float* means = layer.tensor("mean").row(0);
  const float* variances = layer.tensor("variance").row(0);
  for (std::size_t j = 0; j < affine.scale.size(); ++j) {
    const double scale = affine.scale[j] / std::sqrt(variances[j] + layer.number("epsilon"));
    affine.scale[j] = static_cast<float>(scale);
    affine.shift[j] = static_cast<float>(affine.shift[j] - means[j] * scale);
  }
  return affine;
}

class Lowering {
 public:
  explicit Lowering(int inputs) { graph_.nodes.push_back({Graph::Input{}, {}, inputs, "input"}); }

  Graph finish() && { return std::move(graph_); }

  /// Returns the node that holds the layer's output.
  int add_layer(const Description& layer, int in) {
    const std::string& kind = layer.kind;
    const int width = width_of(in);
    if (kind == "sequential") {
      for (const Description& child : layer.children) in = add_layer(child, in);
      return in;
    }
    if (kind == "dense") {
      const ConstMatrix& weights = layer.tensor("weight");
      const int outputs = weights.cols();
      return add(layer, op::Dense{values_of(weights), values_or_zeros(layer, "bias", outputs)},
                 {in}, outputs);
    }
    if (kind == "activation") {
      const ActType function = activation_named(layer.text("function"));
      return function == ActType::LINEAR ? in : add(layer, op::Activation{function}, {in}, width);
    }
    if (kind == "dropout") return in;
    if (kind == "affine") return add(layer, affine_of(layer), {in}, width);
    if (kind == "batch_norm") return add(layer, affine_of_batch_norm(layer), {in}, width);
    if (kind == "layer_norm" || kind == "rms_norm") {
      const op::Norm norm{kind == "layer_norm", static_cast<float>(layer.number("epsilon"))};
      return add(layer, affine_of(layer), {add(layer, norm, {in}, width)}, width);
    }
    if (kind == "gather") {
      const std::vector<int>& columns = layer.integers("columns");
      return add(layer, op::Gather{columns}, {in}, static_cast<int>(columns.size()));
    }
    if (kind == "category_embedding") {
      const ConstMatrix& vectors = layer.tensor("vectors");
      return add(layer, op::Lookup{layer.integers("categories"), values_of(vectors)}, {in},
                 width * vectors.cols());
    }
    if (kind == "residual") {
      return add(layer, op::Add{}, {in, add_layer(layer.children.at(0), in)}, width);
    }
    if (kind == "parallel") {
      return layer.text("merge") == "concat" ? concatenate(layer, in) : combine(layer, in);
    }
    throw Error("a layer of the kind " + in_quotes(kind) +
                " cannot be exported. Describe it in terms of the built-in layers.");
  }

 private:
  int width_of(int node) const { return graph_.nodes[node].width; }

  int add(const Description& layer, Graph::Operation operation, std::vector<int> in, int width) {
    graph_.nodes.push_back({std::move(operation), std::move(in), width, layer.kind});
    return static_cast<int>(graph_.nodes.size()) - 1;
  }

  int concatenate(const Description& parallel, int in) {
    std::vector<int> branches;
    int width = 0;
    for (const Description& child : parallel.children) {
      branches.push_back(add_layer(child, in));
      width += width_of(branches.back());
    }
    return add(parallel, op::Concatenate{}, std::move(branches), width);
  }

  /// Each branch joins as it ends, so that an ensemble needs the memory of one member.
  int combine(const Description& parallel, int in) {
    const std::string& merge = parallel.text("merge");
    if (merge != "sum" && merge != "mean" && merge != "product") {
      throw Error("branches that merge by " + in_quotes(merge) + " cannot be exported");
    }
    const std::size_t count = parallel.children.size();
    int total = add_layer(parallel.children.at(0), in);
    const int width = width_of(total);
    for (std::size_t i = 1; i < count; ++i) {
      const std::vector<int> pair = {total, add_layer(parallel.children[i], in)};
      total = merge == "product" ? add(parallel, op::Multiply{}, pair, width)
                                 : add(parallel, op::Add{}, pair, width);
    }
    if (merge != "mean" || count == 1) return total;
    const std::vector<float> share(width, 1.0f / static_cast<float>(count));
    return add(parallel, op::Affine{share, std::vector<float>(width)}, {total}, width);
  }

  Graph graph_;
};

}  // namespace

Graph lower(const Description& network, int inputs) {
  Lowering lowering(inputs);
  lowering.add_layer(network, 0);
  return std::move(lowering).finish();
}

}  // namespace moonlet
