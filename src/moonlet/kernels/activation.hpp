#pragma once

#include <cstdint>

#include "moonlet/base/matrix.hpp"

namespace moonlet {

enum class ActType : uint8_t {
  RELU,
  LEAKY_RELU,  ///< Slope 0.01 below zero.
  SIGMOID,
  TANH,
  SOFTMAX,
  GELU,
  GELU_TANH,
  SILU,
  LINEAR,
  ELU,
  SOFTPLUS,
  EXP,
  COS,
  SOFT_CLIP,  ///< x / sqrt(1 + (x / 3)²): nearly x for small values, and always within ±3.
};

/// The names in files and options, in the order of `ActType`.
inline constexpr const char* kActivationNames[] = {
    "relu", "leaky_relu", "sigmoid", "tanh",     "softmax", "gelu", "gelu_tanh",
    "silu", "linear",     "elu",     "softplus", "exp",     "cos",  "soft_clip"};

constexpr const char* name_of(ActType type) { return kActivationNames[static_cast<int>(type)]; }

inline constexpr float kLeakySlope = 0.01f;

namespace kernels {

/// out = f(in), which may be in place. Unless it is empty, `slopes` gets f'(in); a softmax has
/// none.
void activate(ActType type, const ConstMatrix& in, const Matrix& out, const Matrix& slopes = {});

/// An activation's derivative, as the forward pass left it.
struct Slopes {
  enum Kind : uint8_t {
    ONE,
    RELU_OUTPUT,  ///< 1 where `values` is positive and 0 elsewhere, so nothing extra was stored.
    STORED,
  };
  Kind kind = ONE;
  ConstMatrix values;  ///< Evenly spaced rows, without picks.
};

/// grad_in = grad_out × slopes, which may be in place.
void apply_slopes(const Slopes& slopes, const ConstMatrix& grad_out, const Matrix& grad_in);

void softmax_backward(const ConstMatrix& out, const ConstMatrix& grad_out, const Matrix& grad_in);

}  // namespace kernels
}  // namespace moonlet
