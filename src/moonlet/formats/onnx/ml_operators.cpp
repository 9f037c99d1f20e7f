// The operators of the domain ai.onnx.ml that scikit-learn's pipelines put around a network.

#include <cmath>

#include "moonlet/base/error.hpp"
#include "moonlet/formats/onnx/call.hpp"

namespace moonlet::onnx {
namespace {

using foreign::Numbers;
using foreign::Op;

Numbers list(const Call& call, const char* name) {
  return call.attribute(name) ? call.attribute(name)->numbers : Numbers();
}

const Constant& either(const Call& call, const char* first, const char* second) {
  const Constant* found = call.attribute(first) ? call.attribute(first) : call.attribute(second);
  if (!found) fail("it needs the attribute %s or %s", first, second);
  return *found;
}

Value as_floats(Value value) {
  value.type = Element::FLOAT;
  return value;
}

Value scaler(Call& call) {
  const Value& x = call.rows(0);
  Numbers shift = list(call, "offset");
  for (double& value : shift) value = -value;
  const int centered = call.trace.affine(x.step, {}, std::move(shift));
  return as_floats(call.resized(x, call.trace.affine(centered, list(call, "scale"))));
}

Value imputer(Call& call) {
  const Value& x = call.rows(0);
  if (!std::isnan(call.number("replaced_value_float", 0))) fail("it can only replace NaN");
  return call.resized(x, call.trace.add({.op = Op::FILL_GAPS,
                                         .inputs = {x.step},
                                         .width = call.width(x),
                                         .shift = list(call, "imputed_value_floats")}));
}

Value one_hot(Call& call) {
  const Value& x = call.rows(0);
  if (call.width(x) != 1) fail("it must encode one column at a time");
  const foreign::Step& source = call.trace[x.step];
  foreign::Step step{Op::ONE_HOT, {source.op == Op::TRUNCATE ? source.inputs.front() : x.step}};
  step.categories = texts_of(either(call, "cats_strings", "cats_int64s"));
  step.width = static_cast<int>(step.categories.size());
  Value result = as_floats(x.with_step(call.trace.add(std::move(step))));
  result.dims.push_back(call.width(result));
  return result;
}

Value extract(Call& call) {
  if (call.is_constant(0) && call.value(1).kind == Value::CLASS && !call.value(1).constant) {
    Value label = call.value(1);
    label.constant = call.value(0).constant;
    return label;
  }
  const Value& x = call.rows(0);
  std::vector<int> columns;
  for (const std::int64_t at : integers_of(call.constant(1))) {
    columns.push_back(static_cast<int>(axis_in(call.width(x), at)));
  }
  return call.resized(x, call.trace.gather(x.step, std::move(columns)));
}

Value zip_map(Call& call) {
  Value named = call.rows(0);
  named.constant =
      std::make_shared<Constant>(either(call, "classlabels_strings", "classlabels_int64s"));
  return named;
}

Value binarizer(Call& call) {
  Value above = call.rows(0);
  above.kind = Value::ABOVE;
  above.threshold = call.number("threshold", 0);
  return above;
}

constexpr Operator kOperators[] = {
    {"Scaler", scaler, "offset scale"},
    {"Imputer", imputer, "imputed_value_floats replaced_value_float"},
    {"OneHotEncoder", one_hot, "cats_strings cats_int64s zeros"},
    {"ArrayFeatureExtractor", extract},
    {"ZipMap", zip_map, "classlabels_strings classlabels_int64s"},
    {"Binarizer", binarizer, "threshold"},
};

}  // namespace

std::span<const Operator> ml_operators() { return kOperators; }

}  // namespace moonlet::onnx
