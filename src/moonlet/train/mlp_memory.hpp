#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>

#include "moonlet/kernels/activation.hpp"
#include "moonlet/nn/context.hpp"

namespace moonlet {

/// What decides how much memory an `MLP` trains in.
struct MlpTraining {
  int batch_size = 1;
  ActType activation = ActType::RELU;
  int moments = 2;        ///< 2 for Adam and AdamW, 1 for SGD with momentum, and 0 without.
  int frozen_layers = 0;  ///< How many dense layers, from the first on, are frozen.
};

/// The floats in `MLP(sizes).parameters()`, with biases, from dense layer `first_layer` on.
constexpr size_t mlp_parameters(std::initializer_list<int> sizes, int first_layer = 0) {
  size_t count = 0;
  for (size_t i = first_layer + 1; i < sizes.size(); ++i) {
    count += static_cast<size_t>(sizes.begin()[i - 1] + 1) * sizes.begin()[i];
  }
  return count;
}

/// `Trainer::total_floats_needed` at compile time, for a static buffer. It holds for an `MLP` that
/// has no softmax or learns by cross-entropy, without clipping. Large batches need more on a host.
constexpr size_t mlp_training_floats(std::initializer_list<int> sizes,
                                     const MlpTraining& how = {}) {
  const size_t parameters = mlp_parameters(sizes);
  const size_t state = parameters + how.moments * mlp_parameters(sizes, how.frozen_layers);
  const bool keeps_slopes = how.activation != ActType::RELU && how.activation != ActType::LINEAR;
  int kept = 0;
  int widest = 0;
  for (const int* width = sizes.begin() + 1; width + 1 < sizes.end(); ++width) {
    kept += static_cast<int>(Context::stride_for(*width)) * (keeps_slopes ? 2 : 1);
    widest = std::max(widest, *width);
  }
  const int rows = how.batch_size;
  const size_t outputs_and_picks = 2 * Context::scratch_floats(rows, sizes.end()[-1]) + rows;
  if (MOONLET_PORTABLE && rows == 1) return state + kept + outputs_and_picks;
  const size_t gradient = MOONLET_PORTABLE ? 0 : round_up(parameters, 2 * kAlignedFloats);
  return state + gradient + outputs_and_picks + Context::keep_floats(rows, kept) +
         2 * Context::scratch_floats(rows, widest) + Context::scratch_floats(rows, *sizes.begin());
}

}  // namespace moonlet
