#include "moonlet/formats/c/outputs.hpp"

#include <algorithm>

#include "moonlet/formats/c/float_kernels.hpp"

namespace moonlet::c {
namespace {

constexpr const char* kAbove = R"(
@_INLINE float $_above(float x, float base) { return x < base ? 0.0f : x - base; })";

std::vector<float> narrowed(const std::vector<double>& values) {
  return {values.begin(), values.end()};
}

bool rescales(const Decoder& decoder) {
  return std::ranges::any_of(decoder.scales, [](double scale) { return scale != 1; }) ||
         std::ranges::any_of(decoder.offsets, [](double offset) { return offset != 0; });
}

}  // namespace

void write_labels(Source& source, const Decoder& decoder) {
  std::vector<std::string> labels = decoder.classes;
  if (labels.empty()) {
    for (const ColumnSchema& target : decoder.targets) labels.push_back(target.name);
  }
  source.line("\n/* What each output is about, in UTF-8. */");
  source.line("@_CONST char* const $_labels[@_OUTPUTS] = {");
  for (const std::string& label : labels) source.line("  `,", string_literal(label));
  source.line("};");
}

void write_decode(Source& source, const Decoder& decoder) {
  std::string value = "raw[j]";
  if (rescales(decoder)) {
    source.line("");
    source.array("float $_target_scales", narrowed(decoder.scales));
    source.array("float $_target_offsets", narrowed(decoder.offsets));
    value = source.fill("raw[j] * $_target_scales[j] + $_target_offsets[j]");
  }
  if (decoder.link != Link::IDENTITY) source.define(kPower);
  if (decoder.link == Link::SOFTMAX) source.define(kSoftmax);
  if (decoder.link == Link::SIGMOID || decoder.link == Link::EXP) {
    value = source.fill(decoder.link == Link::EXP ? "$_power(`)" : "1.0f / (1.0f + $_power(-(`)))",
                        std::vector<Piece>{value});
  }
  if (decoder.shift != 0) {
    source.define(kAbove);
    value =
        source.fill("$_above(`, `)", std::vector<Piece>{value, static_cast<float>(decoder.shift)});
  }
  source.line(R"(
@_FUNCTION void $_decode(const float raw[@_OUTPUTS], float out[@_OUTPUTS]) {
  int j;
  @_UNROLL_INPUTS for (j = 0; j < @_OUTPUTS; ++j) {
    out[j] = `;
  })",
              value);
  if (decoder.link == Link::SOFTMAX) source.line("  $_softmax(out, @_OUTPUTS, out);");
  source.line("}");
}

void write_encode_targets(Source& source, const Decoder& decoder) {
  if (decoder.task != Task::REGRESS || decoder.link == Link::SIGMOID) return;
  // The Poisson loss has the exponential inside it, and takes the counts themselves.
  if (decoder.loss.type == LossType::POISSON) return;
  std::string value = "targets[j]";
  if (decoder.shift != 0) value += " + " + Piece(static_cast<float>(decoder.shift)).text;
  if (decoder.link == Link::EXP) value = "logf(" + value + ")";
  if (rescales(decoder)) {
    value = "(" + value + source.fill(" - $_target_offsets[j]) / $_target_scales[j]");
  }
  source.line(R"(
/* What the network should give for these true values. */
@_FUNCTION void $_encode_targets(const float targets[@_OUTPUTS], float raw[@_OUTPUTS]) {
  int j;
  for (j = 0; j < @_OUTPUTS; ++j) raw[j] = `;
})",
              value);
}

void write_choice(Source& source, const Decoder& decoder) {
  if (decoder.task == Task::MULTILABEL) {
    source.line("\n/* A label is on from this probability. */\n#define ` `",
                source.constant_name("threshold"),
                static_cast<float>(decoder.threshold.value_or(0.5)));
  }
  if (decoder.task != Task::CLASSIFY) return;
  const bool weighted = !decoder.class_weights.empty();
  source.line("");
  if (weighted) source.array("float $_class_weights", narrowed(decoder.class_weights));
  source.line(R"(/* The class for these probabilities, as an index into $_labels. */
@_FUNCTION int $_choose(const float probabilities[@_OUTPUTS]) {
  float most = -1.0f;
  int j, best = 0;)");
  if (decoder.threshold) {
    source.line("  if (probabilities[`] >= `) return `;", decoder.positive,
                static_cast<float>(*decoder.threshold), decoder.positive);
  }
  source.line(R"(  for (j = 0; j < @_OUTPUTS; ++j) {
    const float merit = probabilities[j]`;
    if (merit > most`) {
      most = merit;
      best = j;
    }
  }
  return best;
}

@_FUNCTION int $_classify(const float in[@_INPUTS]) {
  float probabilities[@_OUTPUTS];
  $_predict(in, probabilities);
  return $_choose(probabilities);
})",
              weighted ? source.fill(" * $_class_weights[j]") : "",
              decoder.threshold ? " && j != " + std::to_string(decoder.positive) : "");
}

}  // namespace moonlet::c
