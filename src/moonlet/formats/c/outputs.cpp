#include "moonlet/formats/c/outputs.hpp"

#include <algorithm>
#include <cfloat>
#include <utility>

#include "moonlet/formats/c/float_kernels.hpp"

namespace moonlet::c {
namespace {

constexpr const char* kAtLeast = R"(
@_INLINE float $_at_least(float x, float low) { return x < low ? low : x; })";

std::vector<float> narrowed(std::span<const double> values) {
  return {values.begin(), values.end()};
}

bool rescales(const op::Rescale& rescale) {
  return std::ranges::any_of(rescale.scales, [](double scale) { return scale != 1; }) ||
         std::ranges::any_of(rescale.offsets, [](double offset) { return offset != 0; });
}

/// Gathers the operations on each value into one expression, so that they share a loop.
class DecodeWriter {
 public:
  explicit DecodeWriter(Source& source) : source_(source) {}

  void operator()(const op::Rescale& rescale) {
    if (!rescales(rescale)) return;
    source_.line("");
    source_.array("float $_target_scales", narrowed(rescale.scales));
    source_.array("float $_target_offsets", narrowed(rescale.offsets));
    wrap("` * $_target_scales[j] + $_target_offsets[j]");
  }
  void operator()(const op::Softmax&) {
    source_.define(kPower);
    source_.define(kSoftmax);
    end_loop();
    body_ += source_.fill("  $_softmax(out, @_OUTPUTS, out);\n");
  }
  void operator()(const op::Sigmoid&) {
    source_.define(kPower);
    wrap("1.0f / (1.0f + $_power(-(`)))");
  }
  void operator()(const op::Exp&) {
    source_.define(kPower);
    wrap("$_power(`)");
  }
  void operator()(const op::Subtract& subtract) {
    wrap("(` - " + Piece(static_cast<float>(subtract.amount)).text + ")");
  }
  void operator()(const op::AtLeast& bound) {
    source_.define(kAtLeast);
    if (bound.lows.empty()) return wrap("$_at_least(`, 0.0f)");
    std::vector<float> lows = narrowed(bound.lows);
    for (float& low : lows) low = std::max(low, -FLT_MAX);
    source_.array("float $_target_lows", lows);
    wrap("$_at_least(`, $_target_lows[j])");
  }

  void finish() {
    end_loop();
    source_.line(R"(
@_FUNCTION void $_decode(const float raw[@_OUTPUTS], float out[@_OUTPUTS]) {
  int j;
`})",
                 body_);
  }

 private:
  void wrap(std::string_view pattern) {
    value_ = source_.fill(pattern, std::vector<Piece>{value_});
  }

  void end_loop() {
    if (value_ == "out[j]") return;
    wrap("  @_UNROLL_INPUTS for (j = 0; j < @_OUTPUTS; ++j) {\n    out[j] = `;\n  }\n");
    body_ += std::exchange(value_, "out[j]");
  }

  Source& source_;
  std::string value_ = "raw[j]";
  std::string body_;
};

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
  DecodeWriter writer(source);
  decoder.lower(writer);
  writer.finish();
}

void write_encode_targets(Source& source, const Decoder& decoder) {
  if (decoder.gives_probabilities() || decoder.link == Link::SIGMOID) return;
  // The Poisson loss has the exponential inside it, and takes the counts themselves.
  if (decoder.loss.type == LossType::POISSON) return;
  std::string value = "targets[j]";
  if (decoder.shift != 0) value += " + " + Piece(static_cast<float>(decoder.shift)).text;
  if (decoder.link == Link::EXP) value = "logf(" + value + ")";
  if (rescales({decoder.scales, decoder.offsets})) {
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
  if (decoder.has_labels()) {
    source.line("\n/* A label is on from this probability. */\n#define ` `",
                source.constant_name("threshold"),
                static_cast<float>(decoder.threshold.value_or(0.5)));
  }
  if (!decoder.has_classes()) return;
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
