// One row through a chain of dense layers, where latency matters more than reuse.

#include "moonlet/base/rounding.hpp"
#include "moonlet/kernels/dense.hpp"

#define MOONLET_KERNEL_FILE "moonlet/kernels/simd/chain.cpp"
#include "moonlet/kernels/each_target.hpp"

#include "moonlet/kernels/activation-inl.hpp"

MOONLET_TARGET_BEGIN

/// Such a layer outgrows the first-level cache. Only there does it repay to find the zeros that
/// make up half of what a ReLU or an image gives.
constexpr int kLargeLayerWeights = 16384;

/// Judged from every fourth vector.
MOONLET_INLINE bool has_many_zeros(const float* in, int count) {
  int excess = 0;
  for (int i = kLanes; i + kLanes <= count; i += 4 * kLanes) {
    excess += 4 * std::popcount(nonzero_bits(AllLanes::load(in + i))) - 3 * kLanes;
  }
  return excess < 0;
}

/// term(0) + … + term(kCount - 1), as a balanced tree.
template <int kCount, class Term>
MOONLET_INLINE Vec add_up(const Term& term, int first = 0) {
  if constexpr (kCount == 1) {
    return term(first);
  } else {
    return add_up<kCount / 2>(term, first) + add_up<kCount / 2>(term, first + kCount / 2);
  }
}

/// Adds together the lanes that are a multiple of `kKept` apart.
template <int kKept>
MOONLET_INLINE Vec fold_lanes_to(Vec value) {
  if constexpr (kKept < kLanes) {
    value = fold_lanes_to<2 * kKept>(value);
    value = value + permute(value, [](int lane) { return lane ^ kKept; });
  }
  return value;
}

/// Sums for `kVectors` vectors of outputs. The inputs are dealt to several sets of them, so that
/// enough multiply-adds are in flight to hide their latency.
template <int kVectors>
class RowSums {
 public:
  MOONLET_INLINE RowSums(const float* bias, int count, size_t stride)
      : last_(count - (kVectors - 1) * kLanes), stride_(stride) {
    MOONLET_UNROLL for (int v = 0; v < kVectors; ++v) {
      sums_[0][v] = bias ? load(bias, v) : splat(0);
      MOONLET_UNROLL for (int set = 1; set < kSets; ++set) sums_[set][v] = splat(0);
    }
  }

  MOONLET_INLINE void add_all(const float* in, const float* weights, int count) {
    // Loads are the limit, so one serves four inputs.
    for (; kVectors <= 4 && count >= 4; count -= 4, in += 4) {
      Vec inputs[4];
      splat_four(in, inputs);
      MOONLET_UNROLL for (int i = 0; i < 4; ++i, weights += stride_)
          add(inputs[i], weights, i % kSets);
    }
    for (; count > 0; --count, weights += stride_) add(splat(*in++), weights, 0);
  }

  /// The second-level cache delivers a few streams faster than one.
  MOONLET_INLINE void add_streaming(const float* in, const float* weights, int count) {
    constexpr int kStreams = 4;
    const int length = count / kStreams;
    for (int i = 0; i < length; ++i) {
      MOONLET_UNROLL for (int stream = 0; stream < kStreams; ++stream) {
        const int input = stream * length + i;
        add(splat(in[input]), weights + input * stride_, stream % kSets);
      }
    }
    for (int i = kStreams * length; i < count; ++i) add(splat(in[i]), weights + i * stride_, 0);
  }

  MOONLET_INLINE void add_nonzero(const float* in, const float* weights, int count) {
    for (; count > 0; count -= 64, in += 64, weights += 64 * stride_) {
      uint64_t live = nonzero_bits(in, std::min(count, 64));
      while (live != 0) {
        MOONLET_UNROLL for (int set = 0; set < kSets; ++set, live &= live - 1) {
          if (live == 0) break;
          const size_t i = std::countr_zero(live);
          add(splat(in[i]), weights + i * stride_, set);
        }
      }
    }
  }

  /// The next layer can read a whole store at once, but must wait for a masked one.
  template <bool kExactly>
  MOONLET_INLINE void store(bool relu, float* to) {
    MOONLET_UNROLL for (int v = 0; v < kVectors; ++v, to += kLanes) {
      const Vec sum = add_up<kSets>([&](int set) MOONLET_LAMBDA { return sums_[set][v]; });
      const Vec y = relu ? activated<ActType::RELU>(sum).value : sum;
      kExactly&& v == kVectors - 1 ? last_.store(y, to) : AllLanes::store(y, to);
    }
  }

 private:
  static constexpr int kSets = kVectors <= 2 ? 4 : kVectors <= 4 ? 2 : 1;

  MOONLET_INLINE Vec load(const float* from, int v) const {
    return v == kVectors - 1 ? last_.load(from + v * kLanes) : AllLanes::load(from + v * kLanes);
  }
  MOONLET_INLINE void add(Vec input, const float* weights, int set) {
    MOONLET_UNROLL for (int v = 0; v < kVectors; ++v) sums_[set][v] =
        mul_add(input, load(weights, v), sums_[set][v]);
  }

  Vec sums_[kSets][kVectors];
  FirstLanes last_;
  size_t stride_;
};

/// Up to `kVectors` vectors of outputs, from column `first` on.
template <int kVectors, bool kLastLayer>
MOONLET_INLINE void row_times_columns(const DenseLayer& layer, const float* in, int first,
                                      int count, float* out) {
  RowSums<kVectors> sums(layer.bias ? layer.bias + first : nullptr, count, layer.outputs);
  if (kVectors < 4 || layer.inputs * layer.outputs < kLargeLayerWeights) {
    sums.add_all(in, layer.weights + first, layer.inputs);
  } else if (has_many_zeros(in, layer.inputs)) {
    sums.add_nonzero(in, layer.weights + first, layer.inputs);
  } else {
    sums.add_streaming(in, layer.weights + first, layer.inputs);
  }
  sums.template store<kLastLayer>(layer.activation == ActType::RELU, out + first);
}

/// Where the outputs divide a vector, each load holds the weights of several inputs.
template <int kOutputs = kLanes / 2>
MOONLET_INLINE bool row_times_narrow_layer(const DenseLayer& layer, const float* in, float* out) {
  if constexpr (kOutputs == 0) {
    return false;
  } else {
    if (layer.outputs != kOutputs) return row_times_narrow_layer<kOutputs / 2>(layer, in, out);
    const FirstLanes lanes(kOutputs);
    Vec sums[kOutputs];
    MOONLET_UNROLL for (Vec& sum : sums) sum = splat(0);
    if (layer.bias) sums[0] = lanes.load(layer.bias);
    const float* weights = layer.weights;
    for (int i = 0; i < layer.inputs; i += kLanes) {
      const Vec inputs = AllLanes::load(in + i);
      MOONLET_UNROLL for (int v = 0; v < kOutputs; ++v, weights += kLanes) {
        const auto repeated = [v](int lane) { return (v * kLanes + lane) / kOutputs; };
        sums[v] = mul_add(permute(inputs, repeated), AllLanes::load(weights), sums[v]);
      }
    }
    const Vec y =
        fold_lanes_to<kOutputs>(add_up<kOutputs>([&](int v) MOONLET_LAMBDA { return sums[v]; }));
    lanes.store(layer.activation == ActType::RELU ? activated<ActType::RELU>(y).value : y, out);
    return true;
  }
}

template <bool kLastLayer>
MOONLET_INLINE void row_times_layer(const DenseLayer& layer, const float* in, float* out) {
  const int outputs = layer.outputs;
  if (outputs <= kLanes) {
    if (!(kLastLayer && layer.inputs % kLanes == 0 && row_times_narrow_layer(layer, in, out))) {
      row_times_columns<1, kLastLayer>(layer, in, 0, outputs, out);
    }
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
