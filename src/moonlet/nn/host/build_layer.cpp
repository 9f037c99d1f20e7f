// From a description back to layers. A new kind of layer gets a line in `build_structure`.

#include "moonlet/nn/description.hpp"

#include <algorithm>
#include <limits>
#include <span>

#include "moonlet/base/error.hpp"
#include "moonlet/kernels/arithmetic.hpp"
#include "moonlet/nn/activation_layer.hpp"
#include "moonlet/nn/affine.hpp"
#include "moonlet/nn/dense.hpp"
#include "moonlet/nn/dropout.hpp"
#include "moonlet/nn/embedding.hpp"
#include "moonlet/nn/gather.hpp"
#include "moonlet/nn/norm.hpp"
#include "moonlet/nn/parallel.hpp"
#include "moonlet/nn/residual.hpp"
#include "moonlet/nn/sequential.hpp"

namespace moonlet {
namespace {

constexpr int kMostDepth = 32;
constexpr size_t kMostChildren = 4096;

template <class Enum>
Enum named(std::span<const char* const> names, std::string_view name, const char* what) {
  std::string known;
  for (size_t i = 0; i < names.size(); ++i) {
    if (name == names[i]) return static_cast<Enum>(i);
    known += (i > 0 ? ", " : "") + std::string(names[i]);
  }
  fail("there is no %s \"%.40s\". Use one of: %s.", what, std::string(name).c_str(), known.c_str());
}

float float_attribute(const Description& from, const char* name) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  return static_cast<float>(std::clamp(from.number(name), -kLargest, kLargest));
}

int width_attribute(const Description& from, const char* name) {
  const double width = from.number(name);
  if (!(width >= 1 && width <= std::numeric_limits<int>::max())) {
    fail("a %.40s layer cannot have %g %s.", from.kind.c_str(), width, name);
  }
  return static_cast<int>(width);
}

std::unique_ptr<Layer> build_structure(const Description& from, int depth) {
  if (depth > kMostDepth || from.children.size() > kMostChildren) {
    fail("a network may nest %d deep, with %zu layers in a container.", kMostDepth, kMostChildren);
  }
  const auto with_children = [&](auto container) {
    for (const Description& child : from.children) {
      container->add(build_structure(child, depth + 1));
    }
    return container;
  };
  if (from.kind == "dense") {
    const ConstMatrix& weights = from.tensor("weight");
    return std::make_unique<Dense>(weights.rows(), weights.cols(), from.has_tensor("bias"));
  }
  if (from.kind == "activation") {
    return std::make_unique<ActivationLayer>(activation_named(from.text("function")));
  }
  if (from.kind == "dropout") return std::make_unique<Dropout>(float_attribute(from, "rate"));
  if (from.kind == "affine") {
    return std::make_unique<Affine>(from.tensor("scale").cols(), from.has_tensor("shift"));
  }
  if (from.kind == "layer_norm" || from.kind == "rms_norm") {
    const auto form = from.kind == "rms_norm" ? LayerNorm::RMS : LayerNorm::STANDARD;
    return std::make_unique<LayerNorm>(from.tensor("scale").cols(), form,
                                       float_attribute(from, "epsilon"));
  }
  if (from.kind == "batch_norm") {
    return std::make_unique<BatchNorm>(from.tensor("scale").cols(),
                                       float_attribute(from, "epsilon"),
                                       float_attribute(from, "momentum"));
  }
  if (from.kind == "gather") {
    return std::make_unique<Gather>(width_attribute(from, "inputs"), from.integers("columns"));
  }
  if (from.kind == "category_embedding") {
    return std::make_unique<CategoryEmbedding>(from.integers("categories"),
                                               from.tensor("vectors").cols());
  }
  if (from.kind == "sequential") return with_children(std::make_unique<Sequential>());
  if (from.kind == "parallel") {
    return with_children(
        std::make_unique<Parallel>(named<Merge>(kMergeNames, from.text("merge"), "merge")));
  }
  if (from.kind == "residual") {
    if (from.children.size() != 1) fail("a residual layer needs exactly one body.");
    return std::make_unique<Residual>(build_structure(from.children[0], depth + 1));
  }
  fail("there is no kind of layer \"%.40s\". It may come from a newer moonlet.", from.kind.c_str());
}

/// Calls `visit(parameter, tensor)` once each pair's shapes are known to agree.
template <class Visit>
void match_tensors(const Layer& layer, const Description& from, const Visit& visit) {
  if (layer.child_count() != static_cast<int>(from.children.size())) {
    fail("a %s layer cannot hold other layers.", layer.kind());
  }
  size_t matched = 0;
  layer.for_each_own_parameter([&](const Parameter& parameter) {
    const ConstMatrix& tensor = from.tensor(parameter.name());
    if (tensor.rows() != parameter.rows() || tensor.cols() != parameter.cols()) {
      fail("the %s of a %s layer is %d x %d, but should be %d x %d.", parameter.name(),
           layer.kind(), tensor.rows(), tensor.cols(), parameter.rows(), parameter.cols());
    }
    visit(parameter, tensor);
    ++matched;
  });
  if (matched != from.tensors.size()) {
    fail("a %s layer has a tensor that it cannot use.", layer.kind());
  }
  for (int i = 0; i < layer.child_count(); ++i) {
    match_tensors(layer.child(i), from.children[i], visit);
  }
}

}  // namespace

ActType activation_named(std::string_view name) {
  return named<ActType>(kActivationNames, name, "activation");
}

WeightType weight_type_named(std::string_view name) {
  return named<WeightType>(kWeightTypeNames, name, "type of weights");
}

std::unique_ptr<Layer> build_layer(const Description& description) {
  std::unique_ptr<Layer> network = build_structure(description, 0);
  match_tensors(*network, description, [](auto&, auto&) {});  // Before any memory is taken.
  network->prepare();
  match_tensors(*network, description, [](const Parameter& parameter, const ConstMatrix& tensor) {
    kernels::copy(tensor, parameter.values());
  });
  return network;
}

}  // namespace moonlet
