// The operators of the domain ai.onnx.ml that scikit-learn's pipelines put around a network.

#include <cmath>

#include "moonlet/base/error.hpp"
#include "moonlet/formats/onnx/call.hpp"
#include "moonlet/kernels/arithmetic.hpp"

namespace moonlet::onnx {
namespace {

using foreign::Numbers;
using foreign::Op;

Numbers list(const Call& call, const char* name) {
  return call.attribute(name) ? call.attribute(name)->numbers : Numbers();
}

const Constant& either(const Call& call, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const Constant* found = call.attribute(name)) return *found;
  }
  fail("it needs the attribute %s or %s", names.begin()[0], names.begin()[1]);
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

const Value& one_column(const Call& call) {
  if (call.width(call.rows(0)) != 1) fail("it must encode one column at a time");
  return call.rows(0);
}

Value one_hot(Call& call) {
  const Value& x = one_column(call);
  Value result = as_floats(x.with_step(
      call.trace.one_hot(x.step, texts_of(either(call, {"cats_strings", "cats_int64s"})))));
  result.dims.push_back(call.width(result));
  return result;
}

/// A table from categories to numbers, as in an OrdinalEncoder. skl2onnx's imputer of text also
/// uses one to find the gaps, and another to spell a constant.
Value label_encoder(Call& call) {
  const Constant& keys = either(call, {"keys_strings", "keys_int64s", "keys_floats"});
  const Constant& values = either(call, {"values_strings", "values_int64s", "values_floats"});
  if (keys.dims != values.dims) fail("its keys and its values differ in number");
  std::vector<std::string> categories = texts_of(keys);
  if (call.is_constant(0)) {
    if (categories.size() != 1 || texts_of(call.constant(0)) != categories) {
      fail("of constants, it can look up only its one key");
    }
    return Value::of(values);
  }
  if (values.type == Element::STRING) fail("it must turn categories into numbers, not into text");
  for (std::size_t i = 0; i < keys.numbers.size(); ++i) {
    if (std::isnan(keys.numbers[i])) {
      categories[i].clear();
    } else if (keys.numbers[i] != std::trunc(keys.numbers[i])) {
      fail("its categories must be texts or whole numbers");
    }
  }
  const double unknown =
      is_real(values.type) ? call.number("default_float", 0) : call.number("default_int64", -1);
  std::vector<float> weights;
  for (const double value : values.numbers) weights.push_back(static_cast<float>(value - unknown));
  if (!kernels::all_finite(weights)) fail("it must give numbers, but gives NaN");
  const Value& x = one_column(call);
  Value result =
      x.with_step(call.trace.dense(call.trace.one_hot(x.step, categories), weights, {unknown}));
  result.type = values.type;
  if (keys.texts.size() == 1 && unknown == 0 && weights.front() != 0) {
    result.text_test = {x.step, keys.texts.front()};
  }
  return result;
}

Value vectorizer(Call& call) {
  const Dims widths = call.integers("inputdimensions", call.inputs.size());
  std::vector<int> parts;
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    parts.push_back(call.rows(i).step);
    if (i >= widths.size() || widths[i] != call.width(call.rows(i))) fail("it pads or cuts a row");
  }
  const Value& first = call.rows(0);
  const Value joined = call.resized(first, call.trace.concatenate(std::move(parts)));
  return first.type == Element::STRING ? joined : as_floats(joined);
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
      std::make_shared<Constant>(either(call, {"classlabels_strings", "classlabels_int64s"}));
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
    {"LabelEncoder", label_encoder,
     "keys_strings keys_int64s keys_floats values_strings values_int64s values_floats "
     "default_string default_int64 default_float"},
    {"FeatureVectorizer", vectorizer, "inputdimensions"},
    {"ArrayFeatureExtractor", extract},
    {"ZipMap", zip_map, "classlabels_strings classlabels_int64s"},
    {"Binarizer", binarizer, "threshold"},
};

}  // namespace

std::span<const Operator> ml_operators() { return kOperators; }

}  // namespace moonlet::onnx
