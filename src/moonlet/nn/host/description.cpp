#include "moonlet/nn/description.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <typeinfo>

#include "moonlet/base/error.hpp"
#include "moonlet/nn/layer.hpp"

namespace moonlet {
namespace {

template <class T>
const T& attribute(const Description& description, std::string_view name) {
  const auto found = description.attributes.find(name);
  const T* value = found == description.attributes.end() ? nullptr : std::get_if<T>(&found->second);
  if (!value) {
    fail("a %s layer has no usable \"%s\".", description.kind.c_str(), std::string(name).c_str());
  }
  return *value;
}

}  // namespace

double Description::number(std::string_view name) const { return attribute<double>(*this, name); }

const std::string& Description::text(std::string_view name) const {
  return attribute<std::string>(*this, name);
}

const std::vector<int>& Description::integers(std::string_view name) const {
  return attribute<std::vector<int>>(*this, name);
}

bool Description::has_tensor(std::string_view name) const {
  return std::ranges::any_of(tensors, [&](const NamedTensor& t) { return t.name == name; });
}

const ConstMatrix& Description::tensor(std::string_view name) const {
  for (const NamedTensor& candidate : tensors) {
    if (candidate.name == name) return candidate.values;
  }
  fail("a %s layer has no tensor \"%s\".", kind.c_str(), std::string(name).c_str());
}

Description Layer::describe() const {
  const std::unique_ptr<char, decltype(&std::free)> name(
      abi::__cxa_demangle(typeid(*this).name(), nullptr, nullptr, nullptr), std::free);
  fail(
      "the layer %s has no description, so it cannot be saved or exported. Override describe() in "
      "terms of the built-in layers, or save parameters() yourself.",
      name ? name.get() : kind());
}

Description Layer::describe_structure() const {
  prepare();
  Description description = {kind()};
  for (const Parameter* parameter = first_parameter_; parameter; parameter = parameter->next_) {
    description.tensors.push_back({parameter->name(), parameter->values()});
  }
  for (const Layer* child = first_child(); child; child = next_sibling(child)) {
    description.children.push_back(child->describe());
  }
  return description;
}

}  // namespace moonlet
