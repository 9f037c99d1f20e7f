#pragma once

// An ONNX file as plain data.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "moonlet/formats/onnx/fields.hpp"

namespace moonlet::onnx {

using Dims = std::vector<std::int64_t>;

/// The product of some dimensions. Throws if one is negative, or if it is absurdly large.
std::int64_t size_of(const Dims& dims, std::size_t first = 0);

/// A tensor, or the value of an attribute.
struct Constant {
  Element type = Element::UNDEFINED;
  Dims dims = {};
  std::vector<double> numbers = {};
  std::vector<std::string> texts = {};
  /// Whether it comes from a shape, and so may depend on the number of rows.
  bool from_shape = false;
};

struct Node {
  std::string name, op, domain;
  std::vector<std::string> inputs, outputs;  ///< An empty name is one that is left out.
  std::map<std::string, Constant, std::less<>> attributes;
};

struct Input {
  std::string name;
  Element type = Element::UNDEFINED;
  Dims dims;  ///< -1 for any size.
};

struct File {
  std::string producer;
  std::int64_t opset = 0;
  std::vector<Node> nodes;
  std::map<std::string, std::shared_ptr<const Constant>> initializers;
  std::vector<Input> inputs;
  std::vector<std::string> outputs;
};

/// Gives `length` bytes, from `offset` on, of a file that the model names.
using ExternalData = std::function<std::string(const std::string& location, std::uint64_t offset,
                                               std::uint64_t length)>;

File parse_file(std::string_view bytes, const ExternalData& external);

}  // namespace moonlet::onnx
