#include "moonlet/formats/c/self_test.hpp"

#include <algorithm>
#include <cmath>

#include "moonlet/formats/c/columns.hpp"

namespace moonlet::c {
namespace {

constexpr int kRows = 3;

/// A plausible value, as C takes it. The last row has gaps.
float made_up(const Encoder& encoder, int row, int input) {
  if (row == kRows - 1 && input % 3 == 0) return NAN;
  const ColumnEncoding& column = encoder.columns()[encoder.column_of(input)];
  const int pick = input * 5 + row * 3;
  return static_cast<float>(column.kind().example(column, pick) - origin_of(encoder, input));
}

/// Writes the rows, and returns them as the library takes them.
std::vector<double> write_rows(Source& source, const Encoder& encoder) {
  std::vector<double> raw;
  std::vector<std::string> literals;
  for (int row = 0; row < kRows; ++row) {
    for (int i = 0; i < encoder.raw_width(); ++i) {
      const float value = made_up(encoder, row, i);
      raw.push_back(value + origin_of(encoder, i));
      literals.push_back(std::isnan(value) ? "NAN" : Piece(value).text);
    }
  }
  source.line("");
  source.array("float $_test_rows", literals);
  return raw;
}

void write_float_test(Source& source, const Model& model, const std::vector<double>& raw) {
  std::vector<double> answers(std::size_t{kRows} * model.outputs());
  model.predict(raw, answers);
  source.array("float $_test_answers", std::vector<float>(answers.begin(), answers.end()));
  // A value near 0 can be the difference of large ones, whose rounding it keeps.
  const Decoder& decoder = model.decoder();
  const double unit = decoder.link == Link::IDENTITY ? std::ranges::max(decoder.scales) : 1;
  source.line(R"(
@_FUNCTION int $_self_test(void) {
  float out[@_OUTPUTS];
  int row, j, wrong = 0;
  for (row = 0; row < `; ++row) {
    $_predict($_test_rows + row * @_INPUTS, out);
    for (j = 0; j < @_OUTPUTS; ++j) {
      const float answer = $_test_answers[row * @_OUTPUTS + j];
      wrong += $_is_gap(out[j]) || fabsf(out[j] - answer) > 1e-4f * (` + fabsf(answer));
    }
  }
  return wrong;
})",
              kRows, static_cast<float>(std::abs(unit)));
}

void write_int8_test(Source& source, const Model& model, const int8::IntegerNetwork& integers,
                     const std::vector<double>& raw) {
  Tensor features(kRows, model.encoder().width());
  model.encoder().encode(raw.data(), features.view());
  std::vector<std::int8_t> inputs, answers;
  for (int row = 0; row < kRows; ++row) {
    const std::vector<std::int8_t> in = integers.quantize(features.view().row(row));
    std::ranges::copy(in, std::back_inserter(inputs));
    std::ranges::copy(integers.run(in), std::back_inserter(answers));
  }
  source.array("int8_t $_test_inputs", inputs);
  source.array("int8_t $_test_answers", answers);
  source.line(R"(
@_FUNCTION int $_self_test(void) {
  float features[@_FEATURES];
  int8_t in[@_FEATURES], out[@_OUTPUTS];
  int row, i, wrong = 0;
  for (row = 0; row < `; ++row) {
    const int8_t* inputs = $_test_inputs + row * @_FEATURES;
    $_encode($_test_rows + row * @_INPUTS, features);
    $_quantize(features, in);
    /* A float on the edge of a step may fall either way. The integers must be exact. */
    for (i = 0; i < @_FEATURES; ++i) wrong += in[i] > inputs[i] + 1 || in[i] < inputs[i] - 1;
    $_predict_int8(inputs, out);
    for (i = 0; i < @_OUTPUTS; ++i) wrong += out[i] != $_test_answers[row * @_OUTPUTS + i];
  }
  return wrong;
})",
              kRows);
}

}  // namespace

void write_self_test(Source& source, const Model& model, const int8::IntegerNetwork* integers) {
  const std::vector<double> raw = write_rows(source, model.encoder());
  integers ? write_int8_test(source, model, *integers, raw) : write_float_test(source, model, raw);
}

}  // namespace moonlet::c
