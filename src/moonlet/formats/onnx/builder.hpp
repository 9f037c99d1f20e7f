#pragma once

// Writes an ONNX graph a node at a time. A value is known by its name.

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "moonlet/formats/onnx/file.hpp"

namespace moonlet::onnx {

using Name = std::string;
using Texts = std::vector<std::string>;

class Builder {
 public:
  using Attribute = std::variant<std::int64_t, float, std::string, Dims, Texts, std::vector<float>>;
  using Attributes = std::map<std::string, Attribute>;

  /// No other value will have one of the outputs' names.
  explicit Builder(const Texts& outputs) : taken_(outputs.begin(), outputs.end()) {}

  /// [rows, width]. The name gains underscores if it is taken.
  Name input(std::string name, Element type, int width);
  /// [rows, width], or [rows] for a width of 0.
  void output(const std::string& name, const Name& value, Element type, int width);

  // A list, unless `dims` gives another shape.
  Name floats(const std::vector<float>& values, const Dims& dims = {});
  Name doubles(const std::vector<double>& values);
  Name integers(const Dims& values);
  Name texts(const Texts& values);
  Name scalar(float value);

  Name node(const char* op, const std::vector<Name>& inputs, const Attributes& attributes = {},
            const char* domain = "");
  Name cast(const Name& value, Element type);
  /// These columns of a value that has `width`.
  Name columns(const Name& value, int width, const Dims& picked);
  Name side_by_side(const std::vector<Name>& parts);
  Name affine(Name value, const std::vector<float>& scale, const std::vector<float>& shift);

  std::string finish(const std::map<std::string, std::string>& metadata) &&;

 private:
  Name unique(std::string name);
  Name fresh(const char* stem) { return unique(stem + ("_" + std::to_string(taken_.size()))); }
  Name tensor(Element type, const Dims& dims, std::string_view raw, const Texts& strings = {});
  void add_node(const char* op, const std::vector<Name>& inputs, const Name& output,
                const Attributes& attributes, const char* domain);
  void declare(GraphField field, const Name& name, Element type, int width);

  std::string graph_;
  std::set<std::string> taken_;
  std::set<std::string> domains_;
};

}  // namespace moonlet::onnx
