#pragma once

#include "moonlet/base/config.hpp"

#if !MOONLET_PORTABLE
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "moonlet/base/matrix.hpp"
#include "moonlet/kernels/activation.hpp"
#include "moonlet/kernels/narrow.hpp"

namespace moonlet {

class Layer;

/// A network as plain data: what a model file stores, and what exporters read.
struct Description {
  using Attribute = std::variant<double, std::string, std::vector<int>>;
  struct NamedTensor {
    std::string name;
    ConstMatrix values;  ///< A view into the network or the file.
  };

  std::string kind;
  std::map<std::string, Attribute, std::less<>> attributes = {};
  std::vector<NamedTensor> tensors = {};
  std::vector<Description> children = {};

  // Each fails, naming the layer, if the item is absent or of another type.
  double number(std::string_view name) const;
  const std::string& text(std::string_view name) const;
  const std::vector<int>& integers(std::string_view name) const;
  const ConstMatrix& tensor(std::string_view name) const;
  bool has_tensor(std::string_view name) const;
};

/// The network that was described, with its own copy of the tensors. The description may come
/// from a file: anything inconsistent is an `Error`, and sizes come from the tensors that it holds.
std::unique_ptr<Layer> build_layer(const Description& description);

/// Fails with the list of names if there is none such.
ActType activation_named(std::string_view name);
WeightType weight_type_named(std::string_view name);

}  // namespace moonlet
#endif
