#pragma once

// A network in integers alone. Exported C does the same arithmetic, and gives the same bits.

#include <cstdint>
#include <span>
#include <vector>

#include "moonlet/kernels/activation.hpp"

namespace moonlet::int8 {

/// Inputs are multiplied by this as they become 16-bit values.
inline constexpr int kInputGain = 16;
/// A table has an entry for every 256th 16-bit value, and one for the end.
inline constexpr int kTableSize = 257;

/// real = offset + scale × integer.
struct Scaling {
  std::vector<float> scales, offsets;
};

/// y = clamp(((bias + x × weights) × multiplier) >> 32, lowest, 32767), on 16-bit values. No input
/// can overflow the 32-bit sum.
struct IntegerLayer {
  int inputs = 0, outputs = 0;
  std::vector<std::int8_t> weights = {};  ///< [out][in].
  std::vector<std::int32_t> biases = {}, multipliers = {};
  ActType activation = ActType::LINEAR;
  /// Then y is interpolated in this, unless the activation is LINEAR or RELU.
  std::vector<std::int16_t> table = {};

  int lowest() const { return activation == ActType::RELU ? 0 : INT16_MIN; }
  void run(const std::int16_t* x, std::int16_t* y) const;
};

struct IntegerNetwork {
  Scaling input;
  std::vector<IntegerLayer> layers;
  /// The last layer's values are clamped to 8 bits, unless they are a softmax's logits. Then the
  /// largest becomes 127, and the others' distances from it are divided by 2^`logit_shift`, rounded
  /// but never to 0. So eight bits always tell which class won.
  bool gives_logits = false;
  int logit_shift = 0;
  Scaling output;  ///< Gives what the decoder's link takes.

  std::vector<std::int8_t> quantize(const float* features) const;
  /// The inputs as the first layer takes them.
  static std::vector<std::int16_t> widen(std::span<const std::int8_t> in);
  std::vector<std::int8_t> run(std::span<const std::int8_t> in) const;
  /// Quantises, runs and scales back.
  void predict(const float* features, float* out) const;
};

}  // namespace moonlet::int8
