// Operators that make constants, or move values without changing them.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "moonlet/base/error.hpp"
#include "moonlet/formats/onnx/call.hpp"

namespace moonlet::onnx {
namespace {

Value constant(Call& call) {
  if (call.node.attributes.size() != 1) fail("it needs exactly one value");
  return Value::of(call.node.attributes.begin()->second);
}

Value cast_to(Call& call, Element type) {
  Value value = call.value(0);
  if (value.type == type) return value;
  if (value.type == Element::STRING || type == Element::STRING) {
    if (value.kind == Value::CLASS) return value;
    fail("it converts between numbers and text");
  }
  if (value.kind == Value::CONSTANT) {
    Constant result = *value.constant;
    result.type = type;
    for (double& number : result.numbers) {
      if (!is_real(type)) number = type == Element::BOOL ? number != 0 : std::trunc(number);
    }
    return Value::of(std::move(result));
  }
  if (value.text_test && type == Element::BOOL) {
    value.step = call.trace.apply(foreign::Op::TRUNCATE, value.step);  // Only `Where` can use it.
  } else if (value.kind == Value::ROWS && !is_real(type)) {
    if (type != Element::INT64 && type != Element::INT32) fail("it narrows the rows' values");
    if (is_real(value.type)) value.step = call.trace.apply(foreign::Op::TRUNCATE, value.step);
  }
  value.type = type;
  return value;
}

/// Rows stay one after another in any shape, so only the operators that use it need to check it.
Value reshaped(const Call& call, Dims dims) {
  Value value = call.value(0);
  if (value.kind == Value::CLASS) return value;
  if (value.transposed) fail("its input is transposed");
  if (size_of(dims) != size_of(value.dims)) fail("its new shape holds another number of values");
  if (value.kind == Value::CONSTANT) {
    Constant result = *value.constant;
    result.dims = std::move(dims);
    return Value::of(std::move(result));
  }
  value.dims = std::move(dims);
  return value;
}

Value reshape(Call& call) {
  const Value& value = call.value(0);
  if (value.kind == Value::CLASS) return value;
  Dims dims = integers_of(call.constant(1));
  for (std::size_t i = 0; i < std::min(dims.size(), value.dims.size()); ++i) {
    if (dims[i] == 0 && call.integer("allowzero", 0) == 0) dims[i] = value.dims[i];
  }
  if (const auto open = std::ranges::find(dims, -1); open != dims.end()) {
    *open = 1;
    *open = size_of(value.dims) / std::max<std::int64_t>(1, size_of(dims));
  }
  return reshaped(call, std::move(dims));
}

Value flatten(Call& call) {
  const Dims& dims = call.value(0).dims;
  const std::int64_t axis = call.integer("axis", 1);
  const std::int64_t inner =
      axis == std::ssize(dims) ? 1 : size_of(dims, axis_in(dims.size(), axis));
  return reshaped(call, {size_of(dims) / std::max<std::int64_t>(inner, 1), inner});
}

Value squeeze(Call& call) {
  if (call.value(0).kind == Value::CLASS) return call.value(0);
  Dims dims = call.value(0).dims;
  const Dims axes = call.integers("axes", 1);
  for (const std::int64_t axis : axes) dims[axis_in(dims.size(), axis)] = -1;
  std::erase(dims, axes.empty() ? 1 : -1);
  return reshaped(call, std::move(dims));
}

Value unsqueeze(Call& call) {
  const Dims& old = call.value(0).dims;
  const Dims axes = call.integers("axes", 1);
  Dims dims(old.size() + axes.size(), -1);
  for (const std::int64_t axis : axes) dims[axis_in(dims.size(), axis)] = 1;
  for (const std::int64_t size : old) *std::ranges::find(dims, -1) = size;
  return reshaped(call, std::move(dims));
}

Value transpose(Call& call) {
  Value value = call.value(0);
  const Dims order = call.integers("perm", 1);
  if (value.dims.size() < 2 || (!order.empty() && std::ranges::is_sorted(order))) return value;
  if (value.dims.size() != 2) fail("only a matrix can be transposed");
  if (value.kind != Value::CONSTANT) {
    value.transposed = !call.rows(0, true).transposed;
    return value;
  }
  const auto values = foreign::transposed<double>(call.weights(0).numbers, value.dims[0]);
  return Value::of({value.type, {value.dims[1], value.dims[0]}, {values.begin(), values.end()}});
}

Value shape(Call& call) {
  Dims dims = call.is_constant(0) ? call.value(0).dims : call.rows(0).dims;
  const auto bound = [rank = std::ssize(dims)](std::int64_t axis) {
    return std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const std::int64_t first = bound(call.integer("start", 0));
  const std::int64_t end = std::max(first, bound(call.integer("end", INT32_MAX)));
  return Value::of({.type = Element::INT64,
                    .dims = {end - first},
                    .numbers = {dims.begin() + first, dims.begin() + end},
                    .from_shape = !call.is_constant(0)});
}

Value filled(const Call& call, Constant one, Dims dims) {
  if (one.numbers.size() != 1) fail("only a single number can be repeated");
  call.spend(static_cast<double>(size_of(dims)));
  one.numbers.resize(size_of(dims), one.numbers.front());
  one.dims = std::move(dims);
  return Value::of(std::move(one));
}

Value constant_of_shape(Call& call) {
  const Constant* value = call.attribute("value");
  return filled(call, value ? *value : Constant{Element::FLOAT, {}, {0}},
                integers_of(call.constant(0)));
}

/// Some entries of a constant list, or some columns of the rows.
Value picked(Call& call, std::int64_t axis, const Dims& positions) {
  const Value& value = call.value(0);
  call.spend(static_cast<double>(positions.size()));
  if (value.kind != Value::CONSTANT) {
    call.require_row_axis(call.rows(0), axis);
    call.require_row_axis(value, -1);
    std::vector<int> columns;
    for (const std::int64_t at : positions) {
      columns.push_back(static_cast<int>(axis_in(call.width(value), at)));
    }
    return call.resized(value, call.trace.gather(value.step, std::move(columns)));
  }
  const Constant& list = *value.constant;
  if (list.dims.size() != 1) fail("of constants, it can pick only from a list of numbers");
  Constant result{
      .type = list.type, .dims = {std::ssize(positions)}, .from_shape = list.from_shape};
  for (const std::int64_t at : positions) {
    result.numbers.push_back(list.numbers[axis_in(list.numbers.size(), at)]);
  }
  return Value::of(std::move(result));
}

Value gather(Call& call) {
  if (call.value(1).kind == Value::CLASS && !call.value(1).constant) {
    Value label = call.value(1);
    call.constant(0);
    label.constant = call.value(0).constant;
    return label;
  }
  if (!call.is_constant(1)) fail("it looks values up by an input, as an embedding does");
  const Constant& positions = call.constant(1);
  const Value list = picked(call, call.integer("axis", 0), integers_of(positions));
  Dims dims(list.dims.begin(), list.dims.end() - 1);
  dims.insert(dims.end(), positions.dims.begin(), positions.dims.end());
  return reshaped({call.node, {&list}, call.opset, call.trace, call.allowance}, std::move(dims));
}

Value slice(Call& call) {
  const Dims& dims = call.value(0).dims;
  const Dims starts = call.integers("starts", 1), ends = call.integers("ends", 2);
  const Dims axes = call.integers("axes", 3), strides = call.integers("", 4);
  if (starts.size() != 1 || ends.size() != 1) fail("it must cut along one axis");
  const std::int64_t axis = axes.empty() ? 0 : axes.front();
  const std::int64_t stride = strides.empty() ? 1 : strides.front();
  if (stride < 1) fail("its step must be positive");
  const std::int64_t size = dims[axis_in(dims.size(), axis)];
  const auto bound = [&](std::int64_t at) {
    return std::clamp<std::int64_t>(at < 0 ? at + size : at, 0, size);
  };
  if (starts.front() == 0 && ends.front() >= INT32_MAX && stride == 1) return call.value(0);
  if (!call.is_constant(0)) call.require_row_axis(call.rows(0), axis);
  call.spend(static_cast<double>(size));
  Dims positions;
  for (std::int64_t at = bound(starts.front()); at < bound(ends.front()); at += stride) {
    positions.push_back(at);
  }
  return picked(call, axis, positions);
}

Value split(Call& call) {
  const std::int64_t width = call.width(call.rows(0));
  const std::int64_t parts = std::ssize(call.node.outputs);
  Dims sizes = call.integers("split", 1);
  if (sizes.empty()) sizes.assign(parts, (width + parts - 1) / parts);
  std::int64_t first = 0;
  for (const std::int64_t size : sizes) {
    Dims positions(std::clamp<std::int64_t>(size, 0, width - first));
    std::iota(positions.begin(), positions.end(), first);
    first += std::ssize(positions);
    call.more_outputs.push_back(picked(call, call.integer("axis", 0), positions));
  }
  Value head = call.more_outputs.front();
  call.more_outputs.erase(call.more_outputs.begin());
  return head;
}

Value concatenate(Call& call) {
  if (call.is_constant(0)) {
    Constant list{call.value(0).type};
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      const Constant& part = call.constant(i);
      if (part.dims.size() != 1) fail("of constants, it can join only lists");
      call.spend(static_cast<double>(part.numbers.size()));
      list.numbers.insert(list.numbers.end(), part.numbers.begin(), part.numbers.end());
      list.from_shape |= part.from_shape;
    }
    list.dims = {std::ssize(list.numbers)};
    return Value::of(std::move(list));
  }
  // Parts lie side by side in a row if the axes before the chosen one only count the rows.
  Value result = call.rows(0);
  const std::size_t axis = axis_in(result.dims.size(), call.integer("axis"));
  std::vector<int> parts;
  std::int64_t length = 0;
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    const Value& part = call.rows(i);
    Dims others = part.dims;
    if (others.size() == result.dims.size()) others[axis] = result.dims[axis];
    if (others != result.dims || size_of(part.dims, axis) != call.width(part)) {
      fail("it must join the parts of a row, side by side");
    }
    parts.push_back(part.step);
    length += part.dims[axis];
  }
  result.dims[axis] = length;
  return result.with_step(call.trace.concatenate(std::move(parts)));
}

constexpr Operator kOperators[] = {
    {"Constant", constant,
     "value value_float value_floats value_int value_ints value_string value_strings"},
    {"ConstantOfShape", constant_of_shape, "value"},
    {"Expand",
     [](Call& call) { return filled(call, call.constant(0), integers_of(call.constant(1))); }},
    {"Identity", [](Call& call) { return call.value(0); }},
    {"Cast", [](Call& call) { return cast_to(call, static_cast<Element>(call.integer("to"))); },
     "to saturate round_mode"},
    {"CastLike", [](Call& call) { return cast_to(call, call.value(1).type); },
     "saturate round_mode"},
    {"Reshape", reshape, "allowzero"},
    {"Flatten", flatten, "axis"},
    {"Squeeze", squeeze, "axes"},
    {"Unsqueeze", unsqueeze, "axes"},
    {"Transpose", transpose, "perm"},
    {"Shape", shape, "start end"},
    {"Gather", gather, "axis"},
    {"Slice", slice, "starts ends axes"},
    {"Split", split, "axis split num_outputs"},
    {"Concat", concatenate, "axis"},
};

}  // namespace

std::span<const Operator> shape_operators() { return kOperators; }

}  // namespace moonlet::onnx
