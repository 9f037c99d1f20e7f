#pragma once

// The reader runs the graph once, on values that stand for whole batches. Constants and shapes are
// computed; what happens to the rows is recorded in a `Trace`.

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "moonlet/formats/foreign/trace.hpp"
#include "moonlet/formats/onnx/file.hpp"

namespace moonlet::onnx {

struct Value {
  enum Kind : std::uint8_t {
    CONSTANT,
    ROWS,       ///< The step's values for each row, one row after another, in the shape `dims`.
    CLASS,      ///< The position of the step's largest value, or that entry of `constant`.
    ABOVE,      ///< Whether each of the step's values exceeds `threshold`.
    UNREADABLE  ///< An extra output that only training needs, such as dropout's mask.
  };
  Kind kind = UNREADABLE;
  std::shared_ptr<const Constant> constant = {};  ///< For ROWS, the classes' names if it has them.
  int step = 0;
  Dims dims = {};
  Element type = Element::FLOAT;
  bool transposed = false;  ///< Whether the graph holds the transpose of this matrix.
  double threshold = 0;
  /// A step and a text, if these rows are nonzero just where that step's column holds that text.
  std::optional<std::pair<int, std::string>> text_test = {};

  static Value of(Constant constant);
  /// Other values in the same shape.
  Value with_step(int other) const;
};

/// One node, as its operator sees it. An `Error` from here is reported under the node's name.
struct Call {
  const Node& node;
  std::vector<const Value*> inputs;  ///< Null for one that is left out.
  std::int64_t opset;
  foreign::Trace& trace;
  double& allowance;  ///< How many more numbers may be made, so that a small file stays small.
  std::vector<Value> more_outputs = {};

  bool has(std::size_t input) const { return input < inputs.size() && inputs[input]; }
  const Value& value(std::size_t input) const;
  bool is_constant(std::size_t input) const { return value(input).kind == Value::CONSTANT; }
  const Constant& constant(std::size_t input) const;
  /// Numbers that do not depend on the batch.
  const Constant& weights(std::size_t input) const;
  double scalar(std::size_t input) const;
  const Value& rows(std::size_t input, bool may_be_transposed = false) const;
  int width(const Value& rows) const { return trace[rows.step].width; }

  const Constant* attribute(std::string_view name) const;
  double number(std::string_view name, std::optional<double> otherwise = {}) const;
  std::int64_t integer(std::string_view name, std::optional<double> otherwise = {}) const;
  /// A list that older opsets give as an attribute, and newer ones as an input. Empty if absent.
  Dims integers(std::string_view name, std::size_t input) const;

  /// Throws unless `axis` of the value runs along each row, and over all of it.
  void require_row_axis(const Value& rows, std::int64_t axis) const;
  /// The value that each column meets when `constant` is broadcast to the rows.
  foreign::Numbers per_column(const Value& rows, const Constant& constant) const;
  /// The rows at another step, whose width replaces their last dimension.
  Value resized(const Value& rows, int step) const;
  void spend(double numbers) const;
};

/// An axis that may count from the end, as a position below `rank`.
std::size_t axis_in(std::size_t rank, std::int64_t axis);
Dims integers_of(const Constant& constant);
/// A list of classes or categories, which may be numbers.
std::vector<std::string> texts_of(const Constant& constant);

struct Operator {
  const char* name;
  Value (*run)(Call&);
  const char* attributes = "";  ///< All that it understands, between spaces. Any other is refused.
};

// One file each.
std::span<const Operator> arithmetic_operators();
std::span<const Operator> layer_operators();
std::span<const Operator> shape_operators();
std::span<const Operator> ml_operators();

}  // namespace moonlet::onnx
