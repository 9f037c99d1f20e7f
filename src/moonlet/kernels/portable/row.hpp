#pragma once

#include "moonlet/kernels/dense.hpp"

// Dense layers on one row, over bare pointers: the views and sinks of a batch would take more
// stack than a small network takes numbers.
namespace moonlet::kernels {

/// out = in × weights + bias, followed by the activation only if that is a ReLU.
void row_forward(const DenseLayer& layer, const float* in, float* out);

/// One row as a dense layer meets it on the way back.
struct RowGradient {
  const float* in = nullptr;
  const float* delta = nullptr;  ///< The gradient before the layer's own activation.
  int inputs = 0;
  int outputs = 0;
  float* grad_in = nullptr;  ///< Null if it is not wanted. It may be `in`.
  /// The derivative of the activation that gave `in`: these values, or a ReLU's, or else 1.
  const float* slopes = nullptr;
  bool after_relu = false;
};

/// Updates each weight as its gradient, in × delta, is formed. `grad_in` comes from the weights
/// before the update.
void row_update(const RowGradient& row, const UpdateRule& rule, const UpdateState& state);

/// Only `grad_in`, for weights that stay as they are.
void row_backward(const RowGradient& row, const float* weights);

/// The row whose outer product is `gradient` itself, as for a bias.
inline RowGradient plain_gradient(const float* gradient, int count) {
  static constexpr float kOne = 1;
  return {&kOne, gradient, 1, count};
}

}  // namespace moonlet::kernels
