#pragma once

#include <span>

#include "moonlet/base/config.hpp"
#include "moonlet/base/matrix.hpp"
#include "moonlet/kernels/activation.hpp"
#include "moonlet/kernels/update.hpp"

// The contract for matrix products, which simd/ and portable/ each fulfil. The shapes decide the
// order of every sum, so `threads` (0 for the default) never changes a result.
namespace moonlet::kernels {

/// out = activation(in × weights + bias), with weights as [inputs][outputs].
struct DenseLayer {
  const float* weights = nullptr;
  const float* bias = nullptr;  ///< May be null.
  int inputs = 0;
  int outputs = 0;
  ActType activation = ActType::LINEAR;
  /// The weights change between calls, so each thread should keep to the same ones. The rows of the
  /// batch may then affect the order of a sum.
  bool learning = false;
};

/// Unless it is empty, `slopes` gets the activation's derivative.
void dense_forward(const DenseLayer& layer, const ConstMatrix& in, const Matrix& out,
                   const Matrix& slopes, int threads);

/// `delta` is the gradient before the layer's own activation. Unless it is empty, `grad_in` gets
/// the input's gradient, from the weights before any update, times `in_slopes`.
void dense_backward(const DenseLayer& layer, const ConstMatrix& in, const ConstMatrix& delta,
                    const Matrix& grad_in, const Slopes& in_slopes, const Sink& weights,
                    const Sink& bias, int threads);

/// Takes one row through several layers. `front` and `back` each hold the widest layer's outputs,
/// rounded up to `kAlignedFloats`. Sums are ordered for latency, so the last bits can differ from
/// those of `dense_forward`.
void dense_chain(std::span<const DenseLayer> layers, const float* in, float* out, float* front,
                 float* back);

}  // namespace moonlet::kernels
