#pragma once

// Dense layers whose weights are bfloat16 or int8, for inference on a host.

#include "moonlet/base/config.hpp"

#if !MOONLET_PORTABLE
#include <algorithm>
#include <bit>
#include <cstdint>

#include "moonlet/base/buffer.hpp"
#include "moonlet/base/matrix.hpp"
#include "moonlet/base/rounding.hpp"
#include "moonlet/kernels/activation.hpp"

namespace moonlet {

enum class WeightType : uint8_t { FLOAT32, BFLOAT16, INT8 };

inline constexpr const char* kWeightTypeNames[] = {"float32", "bfloat16", "int8"};

constexpr const char* name_of(WeightType type) { return kWeightTypeNames[static_cast<int>(type)]; }

namespace kernels {

/// Four int8 or two bfloat16 values, of consecutive inputs: what one lane of a dot product takes.
using Word [[gnu::may_alias]] = uint32_t;

/// The nearest bfloat16, with ties to even.
constexpr uint32_t bfloat16_bits(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const bool nan = (bits & 0x7fffffff) > 0x7f800000;
  return (nan ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

/// Magnitudes as integers, among which NaN is the largest, so that a maximum keeps it.
constexpr int32_t magnitude_bits(float value) { return std::bit_cast<int32_t>(value) & 0x7fffffff; }

/// The int8 step for values up to this magnitude. Its reciprocal is always finite.
constexpr float int8_scale(int32_t largest_magnitude) {
  return std::bit_cast<float>(std::max(largest_magnitude, magnitude_bits(1e-35f))) / 127;
}

/// The nearest integer to a value within ±127, in a form that compilers vectorise.
constexpr int8_t nearest_int8(float value) {
  return static_cast<int8_t>(std::bit_cast<uint32_t>(value + 0x1.8p23f));
}

/// An [inputs][outputs] matrix, in the one order that every instruction set reads: strips of
/// outputs, each a row of words after another.
///
/// An int8 weight is stored plus 128, as VNNI wants it. Each output has a bfloat16 scale for each
/// group of inputs, so that an outlier coarsens only its own group.
class NarrowWeights {
 public:
  static constexpr int kGroup = 128;
  static constexpr int kStrip = 64;
  static constexpr int kStripUnit = 16;  ///< The last strip is padded to a multiple of this.

  /// `type` is BFLOAT16 or INT8. Every weight must then be stored.
  NarrowWeights(WeightType type, int inputs, int outputs);

  /// Rounds a block, which is made of whole groups and strips except at the matrix's edges.
  void store(int first_input, int first_output, const ConstMatrix& block);
  float at(int input, int output) const;

  WeightType type() const { return type_; }
  int inputs() const { return inputs_; }
  int outputs() const { return outputs_; }
  size_t bytes() const { return (words_.size() + scales_.size()) * sizeof(Word); }

  static constexpr int inputs_in_word(WeightType type) { return type == WeightType::INT8 ? 4 : 2; }
  int groups() const { return divide_up(inputs_, kGroup); }
  int strips() const { return divide_up(outputs_, kStrip); }
  Range group_inputs(int group) const {
    return {group * kGroup, std::min(kGroup, inputs_ - group * kGroup)};
  }
  Range strip_outputs(int strip) const {
    return {strip * kStrip, std::min(kStrip, outputs_ - strip * kStrip)};
  }
  /// The words in each of a strip's rows.
  int width(int strip) const { return round_up(strip_outputs(strip).count, kStripUnit); }
  Word* words(int strip, int group) const {
    const size_t rows_before = static_cast<size_t>(group) * kGroup / inputs_in_word(type_);
    return reinterpret_cast<Word*>(words_.data()) + word_rows() * strip * kStrip +
           rows_before * width(strip);
  }
  /// An even group's scales are the low halves of these words, and the next group's the high ones.
  Word* scales(int strip, int group) const {
    return reinterpret_cast<Word*>(scales_.data()) + (scale_rows() * strip + group / 2) * kStrip;
  }

 private:
  size_t word_rows() const { return divide_up(inputs_, inputs_in_word(type_)); }
  size_t scale_rows() const { return type_ == WeightType::INT8 ? divide_up(groups(), 2) : 0; }
  void store_bfloat16(int strip, int group, const ConstMatrix& values);
  void store_int8(int strip, int group, const ConstMatrix& values);

  WeightType type_;
  int inputs_;
  int outputs_;
  Buffer words_;
  Buffer scales_;
};

/// The scratch that `narrow_forward` needs for each row, in floats.
int narrow_scratch_cols(const NarrowWeights& weights);

/// out = activation(in × weights + bias), for any activation but a softmax. `bias` may be null.
/// `in` is first rounded to the weights' type, for int8 with a scale for each group of each row.
/// Neither `threads` nor the other rows change a row's result.
void narrow_forward(const NarrowWeights& weights, const float* bias, ActType activation,
                    const ConstMatrix& in, const Matrix& out, float* scratch, int threads);

/// Whether the whole process may use the CPU's dot-product instructions, as it does at first.
/// Tests turn them off to reach the code that other CPUs run.
void allow_dot_instructions(bool allowed);

}  // namespace kernels
}  // namespace moonlet
#endif
