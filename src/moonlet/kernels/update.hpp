#pragma once

#include <cstdint>

#include "moonlet/base/matrix.hpp"

namespace moonlet::kernels {

/// One optimiser step, with its bias corrections already folded into `rate` and `epsilon`.
struct UpdateRule {
  enum Kind : uint8_t { PLAIN, MOMENTUM, NESTEROV, ADAM };
  Kind kind = PLAIN;
  float rate = 0;
  float beta1 = 0;  ///< Also the momentum.
  float beta2 = 0;
  float epsilon = 0;
  float l2 = 0;      ///< This times the weight is added to the gradient.
  float shrink = 0;  ///< This share of the weight is taken off directly.

  /// How many floats of state each weight has.
  int moments() const { return kind == ADAM ? 2 : kind != PLAIN; }
};

/// Weights and their moments, laid out alike. Moments that the rule lacks are null.
struct UpdateState {
  float* weights = nullptr;
  float* first = nullptr;
  float* second = nullptr;

  UpdateState operator+(size_t offset) const {
    return {weights + offset, first ? first + offset : nullptr, second ? second + offset : nullptr};
  }
};

/// Updates a block of the gradient's shape, whose rows are `stride` apart in `state`.
void update(const UpdateRule& rule, const UpdateState& state, size_t stride,
            const ConstMatrix& gradient);

/// Where a tensor's gradient goes.
struct Sink {
  enum Mode : uint8_t {
    DISCARD,
    STORE,
    ADD,
    UPDATE,  ///< Straight into the weights, so that the gradient is never stored.
  };
  Mode mode = DISCARD;
  float* gradient = nullptr;
  UpdateState state;
  UpdateRule rule;
};

}  // namespace moonlet::kernels
