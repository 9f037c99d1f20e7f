#include "moonlet/kernels/dense.hpp"

#include "moonlet/kernels/each_target.hpp"

#include "moonlet/kernels/activation-inl.hpp"
#include "moonlet/kernels/update-inl.hpp"

namespace moonlet::kernels {
namespace {

using namespace portable;

/// Several outputs at once share each load of an input.
template <int kColumns>
void weighted_sums(const DenseLayer& layer, const float* in, int first, float* out) {
  float sums[kColumns];
  for (int c = 0; c < kColumns; ++c) sums[c] = layer.bias ? layer.bias[first + c] : 0.0f;
  const float* weights = layer.weights + first;
  for (int i = 0; i < layer.inputs; ++i, weights += layer.outputs) {
#pragma GCC unroll 8
    for (int c = 0; c < kColumns; ++c) sums[c] += in[i] * weights[c];
  }
  for (int c = 0; c < kColumns; ++c) out[first + c] = sums[c];
}

float dot(const float* a, const float* b, int count) {
  float sum = 0;
  for (int i = 0; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

/// Gives `sink` the values `gradient(0)` … `gradient(count - 1)`, from `offset` on.
template <class Gradient>
void drain(const Sink& sink, size_t offset, int count, const Gradient& gradient) {
  if (sink.mode == Sink::UPDATE) {
    const UpdateState state = sink.state + offset;
    with_updater(sink.rule, [&](const auto& updater) {
      for (int c = 0; c < count; ++c) updater(state, c, gradient(c), AllLanes());
    });
  } else if (sink.mode != Sink::DISCARD) {
    float* to = sink.gradient + offset;
    for (int c = 0; c < count; ++c) to[c] = gradient(c) + (sink.mode == Sink::ADD ? to[c] : 0.0f);
  }
}

float input_gradient(const DenseLayer& layer, const ConstMatrix& delta, const Slopes& slopes,
                     int row, int input) {
  const float sum = dot(layer.weights + static_cast<size_t>(input) * layer.outputs, delta.row(row),
                        layer.outputs);
  if (slopes.kind == Slopes::ONE) return sum;
  const float stored = slopes.values.at(row, input);
  return slopes.kind == Slopes::STORED ? sum * stored : times_relu_slope(sum, stored);
}

}  // namespace

void dense_forward(const DenseLayer& layer, const ConstMatrix& in, const Matrix& out,
                   const Matrix& slopes, int /*threads*/) {
  for (int r = 0; r < in.rows(); ++r) {
    int c = 0;
    for (; c + 8 <= layer.outputs; c += 8) weighted_sums<8>(layer, in.row(r), c, out.row(r));
    for (; c < layer.outputs; ++c) weighted_sums<1>(layer, in.row(r), c, out.row(r));
  }
  if (layer.activation != ActType::LINEAR || !slopes.empty()) {
    activate(layer.activation, out, out, slopes);
  }
}

// One input at a time: its gradient from its row of weights, and then that row's update.
void dense_backward(const DenseLayer& layer, const ConstMatrix& in, const ConstMatrix& delta,
                    const Matrix& grad_in, const Slopes& in_slopes, const Sink& weights,
                    const Sink& bias, int /*threads*/) {
  const int rows = in.rows();
  const float* first_delta = delta.row(0);
  for (int i = 0; i < layer.inputs; ++i) {
    const float first_input = in.at(0, i);  // Read before `grad_in` may overwrite it.
    for (int r = 0; r < rows && !grad_in.empty(); ++r) {
      grad_in.at(r, i) = input_gradient(layer, delta, in_slopes, r, i);
    }
    drain(weights, static_cast<size_t>(i) * layer.outputs, layer.outputs, [&](int c) {
      float sum = first_input * first_delta[c];
      for (int r = 1; r < rows; ++r) sum += in.at(r, i) * delta.at(r, c);
      return sum;
    });
  }
  drain(bias, 0, layer.outputs, [&](int c) {
    float sum = first_delta[c];
    for (int r = 1; r < rows; ++r) sum += delta.at(r, c);
    return sum;
  });
}

void dense_chain(std::span<const DenseLayer> layers, const float* in, float* out, float* front,
                 float* back) {
  for (const DenseLayer& layer : layers) {
    float* to = &layer == &layers.back() ? out : front;
    dense_forward(layer, {in, 1, layer.inputs}, {to, 1, layer.outputs}, {}, 1);
    in = to;
    std::swap(front, back);
  }
}

}  // namespace moonlet::kernels
