#include "moonlet/kernels/portable/row.hpp"

#include "moonlet/kernels/each_target.hpp"

#include "moonlet/kernels/activation-inl.hpp"
#include "moonlet/kernels/update-inl.hpp"

namespace moonlet::kernels {
namespace {

using namespace portable;

/// Several outputs at once share each load of an input.
template <int kColumns>
MOONLET_INLINE void weighted_sums(const DenseLayer& layer, const float* in, int first, float* out) {
  float sums[kColumns];
  MOONLET_UNROLL
  for (int c = 0; c < kColumns; ++c) sums[c] = layer.bias ? layer.bias[first + c] : 0.0f;
  const float* weights = layer.weights + first;
  for (int i = 0; i < layer.inputs; ++i, weights += layer.outputs) {
    MOONLET_UNROLL
    for (int c = 0; c < kColumns; ++c) sums[c] += in[i] * weights[c];
  }
  MOONLET_UNROLL
  for (int c = 0; c < kColumns; ++c) out[first + c] = sums[c];
}

MOONLET_INLINE void store_input_gradient(const RowGradient& row, int input, float sum) {
  if (row.slopes) sum *= row.slopes[input];
  row.grad_in[input] = row.after_relu ? times_relu_slope(sum, row.in[input]) : sum;
}

}  // namespace

void row_forward(const DenseLayer& layer, const float* in, float* out) {
  int c = 0;
  for (; c + 8 <= layer.outputs; c += 8) weighted_sums<8>(layer, in, c, out);
  for (; c + 3 <= layer.outputs; c += 3) weighted_sums<3>(layer, in, c, out);
  for (; c < layer.outputs; ++c) weighted_sums<1>(layer, in, c, out);
  if (layer.activation != ActType::RELU) return;
  for (c = 0; c < layer.outputs; ++c) out[c] = activated<ActType::RELU>(out[c]).value;
}

void row_update(const RowGradient& row, const UpdateRule& rule, const UpdateState& state) {
  with_updater(rule, [&](const auto& updater) MOONLET_LAMBDA {
    size_t offset = 0;
    for (int i = 0; i < row.inputs; ++i) {
      const float input = row.in[i];
      float sum = 0;
      for (int c = 0; c < row.outputs; ++c, ++offset) {
        sum += state.weights[offset] * row.delta[c];
        updater(state, offset, input * row.delta[c], AllLanes());
      }
      if (row.grad_in) store_input_gradient(row, i, sum);
    }
  });
}

void row_backward(const RowGradient& row, const float* weights) {
  for (int i = 0; i < row.inputs; ++i, weights += row.outputs) {
    float sum = 0;
    for (int c = 0; c < row.outputs; ++c) sum += weights[c] * row.delta[c];
    store_input_gradient(row, i, sum);
  }
}

}  // namespace moonlet::kernels
