#include "moonlet/nn/activation_layer.hpp"

#include <cstdio>

#include "moonlet/base/error.hpp"
#include "moonlet/kernels/arithmetic.hpp"

namespace moonlet {

int ActivationLayer::out_width(int in_width) const {
  if (type_ == ActType::SOFTMAX && in_width == 1) {
    fail(
        "a softmax over one output is always 1. Pass use_softmax = false, or give each class an "
        "output.");
  }
  return in_width;
}

size_t ActivationLayer::workspace_floats(const Pass& pass, int in_width) const {
  return pass.training ? Context::keep_floats(pass.rows, in_width) : 0;
}

// It keeps what `backward` needs, since the caller may go on to change `out`.
void ActivationLayer::forward(const ConstMatrix& in, const Matrix& out, Context& context) const {
  if (!context.training()) return kernels::activate(type_, in, out);
  const Matrix kept = context.keep(this, in.rows(), in.cols());
  kernels::activate(type_, in, out, kept);
  if (type_ == ActType::SOFTMAX) kernels::copy(out, kept);
}

void ActivationLayer::backward(const ConstMatrix& in, const ConstMatrix& /*out*/,
                               const ConstMatrix& grad_out, const Matrix& grad_in,
                               Context& context) {
  const Matrix kept = context.recall(this, in.rows(), in.cols());
  if (type_ == ActType::SOFTMAX) return kernels::softmax_backward(kept, grad_out, grad_in);
  kernels::multiply(grad_out, kept, grad_in);
}

void ActivationLayer::print_detail(std::span<char> text) const {
  std::snprintf(text.data(), text.size(), "%s", name_of(type_));
}

}  // namespace moonlet
