#include "moonlet/formats/onnx/write.hpp"

#include "moonlet/io/number_text.hpp"
#include "moonlet/model/model_file.hpp"

namespace moonlet::onnx {
namespace {

std::vector<float> to_floats(std::span<const double> values) {
  return {values.begin(), values.end()};
}

/// Takes `value` through a decoder's operations.
struct DecodeWriter {
  Builder& builder;
  Name& value;

  void operator()(const op::Rescale& rescale) const {
    value = builder.affine(value, to_floats(rescale.scales), to_floats(rescale.offsets));
  }
  void operator()(const op::Softmax&) const { value = builder.node("Softmax", {value}); }
  void operator()(const op::Sigmoid&) const { value = builder.node("Sigmoid", {value}); }
  void operator()(const op::Exp&) const { value = write_finite_exp(builder, value); }
  void operator()(const op::Subtract& subtract) const {
    value = builder.affine(value, {}, {static_cast<float>(-subtract.amount)});
  }
  void operator()(const op::AtLeast& bound) const {
    value = bound.lows.empty()
                ? builder.node("Relu", {value})
                : builder.node("Max", {value, builder.floats(to_floats(bound.lows))});
  }
};

/// Follows `Decoder::choose`.
Name choose_class(Builder& builder, const Decoder& decoder, const Name& probabilities) {
  std::vector<float> penalties(decoder.width());
  if (decoder.threshold) penalties[decoder.positive] = -1e30f;
  const Name merits = builder.affine(probabilities, to_floats(decoder.class_weights), penalties);
  Name best = builder.node("ArgMax", {merits}, {{"axis", 1}});
  if (decoder.threshold) {
    const Name own = builder.columns(probabilities, decoder.width(), {decoder.positive});
    const Name reaches = builder.node(
        "GreaterOrEqual", {own, builder.scalar(static_cast<float>(*decoder.threshold))});
    best = builder.node("Where", {reaches, builder.integers({decoder.positive}), best});
  }
  return builder.node("Squeeze", {best, builder.integers({1})});
}

/// Empty unless every class is a whole number.
Dims classes_as_integers(const Decoder& decoder) {
  Dims integers;
  for (const std::string& name : decoder.classes) {
    const double value = parse_plain_number(name).value_or(0.5);
    if (value != std::floor(value) || std::abs(value) > 0x1p53 || number_text(value) != name) {
      return {};
    }
    integers.push_back(static_cast<std::int64_t>(value));
  }
  return integers;
}

/// Returns a line about the outputs.
std::string write_decoder(Builder& builder, const Decoder& decoder, const Name& outputs) {
  const int width = decoder.width();
  const std::string shape = " [rows, " + std::to_string(width) + "]";
  Name value = outputs;
  decoder.lower(DecodeWriter{builder, value});
  if (!decoder.gives_probabilities()) {
    builder.output("value", value, Element::FLOAT, width);
    return "value: float" + shape;
  }
  std::string label = "int64" + shape;
  if (decoder.has_labels()) {
    const Name threshold = builder.scalar(static_cast<float>(decoder.threshold.value_or(0.5)));
    const Name on = builder.node("GreaterOrEqual", {value, threshold});
    builder.output("label", builder.cast(on, Element::INT64), Element::INT64, width);
  } else {
    const Dims integers = classes_as_integers(decoder);
    const Name names =
        integers.empty() ? builder.texts(decoder.classes) : builder.integers(integers);
    builder.output("label", builder.node("Gather", {names, choose_class(builder, decoder, value)}),
                   integers.empty() ? Element::STRING : Element::INT64, 0);
    label = integers.empty() ? "string [rows]" : "int64 [rows]";
  }
  builder.output("probabilities", value, Element::FLOAT, width);
  return "label: " + label + ", probabilities: float" + shape;
}

}  // namespace

Exported write_model(const Model& model) {
  const bool gives_values = !model.decoder().gives_probabilities();
  Builder builder(gives_values ? Texts{"value"} : Texts{"label", "probabilities"});
  ExportReport report;
  const Name features = write_encoder(builder, model.encoder(), report);
  const Graph graph = lower(model.network().describe(), model.encoder().width());
  const Name outputs = write_network(builder, graph, features);
  report.usage.push_back("out  " + write_decoder(builder, model.decoder(), outputs));
  return {std::move(builder).finish({{kEndsKey, ends_json(model)}}), std::move(report)};
}

}  // namespace moonlet::onnx
