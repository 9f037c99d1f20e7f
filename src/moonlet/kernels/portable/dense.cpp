#include "moonlet/kernels/dense.hpp"

#include "moonlet/kernels/each_target.hpp"
#include "moonlet/kernels/portable/row.hpp"

namespace moonlet::kernels {
namespace {

/// Gradients are formed this many at a time, on the stack.
constexpr int kRun = 32;

/// Sums over the rows of `in`'s only column times several columns of `delta`.
template <int kColumns>
MOONLET_INLINE void sum_products(const ConstMatrix& in, const ConstMatrix& delta, int first,
                                 float* out) {
  float sums[kColumns] = {};
  for (int r = 0; r < delta.rows(); ++r) {
    const float input = in.at(r, 0);
    const float* deltas = delta.row(r) + first;
    MOONLET_UNROLL
    for (int c = 0; c < kColumns; ++c) sums[c] += input * deltas[c];
  }
  MOONLET_UNROLL
  for (int c = 0; c < kColumns; ++c) out[c] = sums[c];
}

/// Gives `sink`, from `offset` on, the gradient of the weights of one input.
void drain(const Sink& sink, size_t offset, const ConstMatrix& input, const ConstMatrix& delta) {
  if (sink.mode == Sink::DISCARD) return;
  for (int first = 0; first < delta.cols(); first += kRun, offset += kRun) {
    const int count = std::min(kRun, delta.cols() - first);
    float gradient[kRun];
    int c = 0;
    for (; c + 8 <= count; c += 8) sum_products<8>(input, delta, first + c, gradient + c);
    for (; c + 3 <= count; c += 3) sum_products<3>(input, delta, first + c, gradient + c);
    for (; c < count; ++c) sum_products<1>(input, delta, first + c, gradient + c);
    if (sink.mode == Sink::UPDATE) {
      row_update(plain_gradient(gradient, count), sink.rule, sink.state + offset);
      continue;
    }
    float* to = sink.gradient + offset;
    for (c = 0; c < count; ++c) to[c] = gradient[c] + (sink.mode == Sink::ADD ? to[c] : 0.0f);
  }
}

}  // namespace

void dense_forward(const DenseLayer& layer, const ConstMatrix& in, const Matrix& out,
                   const Matrix& slopes, int /*threads*/) {
  for (int r = 0; r < in.rows(); ++r) row_forward(layer, in.row(r), out.row(r));
  // A second ReLU changes nothing, and finds the slopes.
  const bool done = layer.activation == ActType::LINEAR || layer.activation == ActType::RELU;
  if (!done || !slopes.empty()) activate(layer.activation, out, out, slopes);
}

void dense_backward(const DenseLayer& layer, const ConstMatrix& in, const ConstMatrix& delta,
                    const Matrix& grad_in, const Slopes& in_slopes, const Sink& weights,
                    const Sink& bias, int /*threads*/) {
  for (int r = 0; r < in.rows() && !grad_in.empty(); ++r) {
    const float* kept = in_slopes.kind == Slopes::ONE ? nullptr : in_slopes.values.row(r);
    row_backward(
        {kept, delta.row(r), layer.inputs, layer.outputs, grad_in.row(r),
         in_slopes.kind == Slopes::STORED ? kept : nullptr, in_slopes.kind == Slopes::RELU_OUTPUT},
        layer.weights);
  }
  for (int i = 0; i < layer.inputs; ++i) {
    drain(weights, static_cast<size_t>(i) * layer.outputs, in.slice_cols(i, 1), delta);
  }
  const float one = 1;
  drain(bias, 0, {&one, in.rows(), 1, /*stride=*/0}, delta);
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
