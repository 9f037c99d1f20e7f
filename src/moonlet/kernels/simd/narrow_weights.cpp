// Rounding weights into their narrow form, and reading them back.

#include "moonlet/kernels/narrow.hpp"

namespace moonlet::kernels {
namespace {

float half_of(uint32_t word, int half) { return std::bit_cast<float>(word >> 16 * half << 16); }

}  // namespace

NarrowWeights::NarrowWeights(WeightType type, int inputs, int outputs)
    : type_(type),
      inputs_(inputs),
      outputs_(outputs),
      words_(word_rows() * round_up<size_t>(outputs, kStripUnit)),
      scales_(scale_rows() * strips() * kStrip) {}

void NarrowWeights::store(int first_input, int first_output, const ConstMatrix& block) {
  for (int row = 0; row < block.rows(); row += kGroup) {
    for (int col = 0; col < block.cols(); col += kStrip) {
      const int group = (first_input + row) / kGroup;
      const int strip = (first_output + col) / kStrip;
      const ConstMatrix values = block.slice_rows(row, group_inputs(group).count)
                                     .slice_cols(col, strip_outputs(strip).count);
      type_ == WeightType::INT8 ? store_int8(strip, group, values)
                                : store_bfloat16(strip, group, values);
    }
  }
}

void NarrowWeights::store_bfloat16(int strip, int group, const ConstMatrix& values) {
  const int cols = values.cols();
  for (int row = 0; row < values.rows(); ++row) {
    const float* from = values.row(row);
    Word* to = words(strip, group) + row / 2 * width(strip);
    for (int c = 0; c < cols; ++c) to[c] |= bfloat16_bits(from[c]) << row % 2 * 16;
  }
}

void NarrowWeights::store_int8(int strip, int group, const ConstMatrix& values) {
  const int cols = values.cols();
  int32_t largest[kStrip] = {};
  for (int row = 0; row < values.rows(); ++row) {
    const float* from = values.row(row);
    for (int c = 0; c < cols; ++c) largest[c] = std::max(largest[c], magnitude_bits(from[c]));
  }
  float reciprocals[kStrip];
  for (int c = 0; c < cols; ++c) {
    // Rounding to bfloat16 shrinks a scale by 2⁻⁸ at most, so the largest weight stays below 127.5.
    const uint32_t scale = bfloat16_bits(int8_scale(largest[c]));
    scales(strip, group)[c] |= scale << group % 2 * 16;
    reciprocals[c] = 1 / half_of(scale, 0);
  }
  for (int row = 0; row < values.rows(); ++row) {
    const float* from = values.row(row);
    Word* to = words(strip, group) + row / 4 * width(strip);
    for (int c = 0; c < cols; ++c) {
      to[c] |= static_cast<uint32_t>(nearest_int8(from[c] * reciprocals[c]) + 128) << row % 4 * 8;
    }
  }
}

float NarrowWeights::at(int input, int output) const {
  const int strip = output / kStrip;
  const int col = output % kStrip;
  const size_t row = input / inputs_in_word(type_);
  const uint32_t word = words(strip, 0)[row * width(strip) + col];
  if (type_ == WeightType::BFLOAT16) return half_of(word, input % 2);
  const int group = input / kGroup;
  const auto stored = static_cast<float>(word >> input % 4 * 8 & 0xff);
  return (stored - 128) * half_of(scales(strip, group)[col], group % 2);
}

}  // namespace moonlet::kernels
