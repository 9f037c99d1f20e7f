// One row through a chain of dense layers, where latency matters more than reuse.

#include "moonlet/base/rounding.hpp"
#include "moonlet/kernels/dense.hpp"

#define MOONLET_KERNEL_FILE "moonlet/kernels/simd/chain.cpp"
#include "moonlet/kernels/each_target.hpp"

#include "moonlet/kernels/activation-inl.hpp"

MOONLET_TARGET_BEGIN

/// Up to `kVectors` vectors of outputs from column `first` on. The inputs are dealt to several
/// sums, so that enough multiply-adds are in flight to hide their latency.
template <int kVectors, bool kLastLayer>
MOONLET_INLINE void row_times_columns(const DenseLayer& layer, const float* in, int first,
                                      int count, float* out) {
  constexpr int kSums = kVectors <= 2 ? 4 : kVectors <= 4 ? 2 : 1;
  const FirstLanes last(count - (kVectors - 1) * kLanes);
  const auto load = [&](const float* from, int v) MOONLET_LAMBDA {
    return v == kVectors - 1 ? last.load(from + v * kLanes) : AllLanes::load(from + v * kLanes);
  };
  Vec sums[kSums][kVectors];
  MOONLET_UNROLL for (int v = 0; v < kVectors; ++v) {
    sums[0][v] = layer.bias ? load(layer.bias + first, v) : splat(0);
    MOONLET_UNROLL for (int s = 1; s < kSums; ++s) sums[s][v] = splat(0);
  }
  const size_t stride = layer.outputs;
  const float* weights = layer.weights + first;
  const auto add_input = [&](int s) MOONLET_LAMBDA {
    const Vec x = splat(*in++);
    MOONLET_UNROLL for (int v = 0; v < kVectors; ++v) {
      sums[s][v] = mul_add(x, load(weights, v), sums[s][v]);
    }
    weights += stride;
  };
  unsigned left = layer.inputs;
  for (; left >= kSums; left -= kSums) {
    MOONLET_UNROLL for (int s = 0; s < kSums; ++s) add_input(s);
  }
  for (; left > 0; --left) add_input(0);

  const bool relu = layer.activation == ActType::RELU;
  MOONLET_UNROLL for (int v = 0; v < kVectors; ++v) {
    MOONLET_UNROLL for (int half = kSums / 2; half > 0; half /= 2) {
      MOONLET_UNROLL for (int s = 0; s < half; ++s) sums[s][v] = sums[s][v] + sums[s + half][v];
    }
    const Vec y = relu ? activated<ActType::RELU>(sums[0][v]).value : sums[0][v];
    // The next layer can read a whole store at once, but must wait for a masked one.
    float* to = out + first + v * kLanes;
    kLastLayer&& v == kVectors - 1 ? last.store(y, to) : AllLanes::store(y, to);
  }
}

template <bool kLastLayer>
MOONLET_INLINE void row_times_layer(const DenseLayer& layer, const float* in, float* out) {
  const int outputs = layer.outputs;
  if (outputs <= kLanes) {
    row_times_columns<1, kLastLayer>(layer, in, 0, outputs, out);
  } else {
    for (int first = 0, count = 0; first < outputs; first += count) {
      const int left = outputs - first;
      if (left > 7 * kLanes) {
        row_times_columns<8, kLastLayer>(layer, in, first, count = std::min(left, 8 * kLanes), out);
      } else if (left > 3 * kLanes) {
        row_times_columns<4, kLastLayer>(layer, in, first, count = std::min(left, 4 * kLanes), out);
      } else if (left > kLanes) {
        row_times_columns<2, kLastLayer>(layer, in, first, count = std::min(left, 2 * kLanes), out);
      } else {
        row_times_columns<1, kLastLayer>(layer, in, first, count = left, out);
      }
    }
  }
  if (layer.activation != ActType::RELU && layer.activation != ActType::LINEAR) {
    const Matrix row(
        out, 1,
        kLastLayer || layer.activation == ActType::SOFTMAX ? outputs : round_up(outputs, kLanes));
    kernels::activate(layer.activation, row, row);
  }
}

void dense_chain(std::span<const DenseLayer> layers, const float* in, float* out, float* front,
                 float* back) {
  for (const DenseLayer& layer : layers.first(layers.size() - 1)) {
    row_times_layer<false>(layer, in, front);
    in = front;
    std::swap(front, back);
  }
  row_times_layer<true>(layers.back(), in, out);
}

MOONLET_TARGET_END

#if MOONLET_ONCE
namespace moonlet::kernels {

MOONLET_EXPORT(dense_chain);

void dense_chain(std::span<const DenseLayer> layers, const float* in, float* out, float* front,
                 float* back) {
  MOONLET_DISPATCH(dense_chain)(layers, in, out, front, back);
}

}  // namespace moonlet::kernels
#endif
