#include "moonlet/nn/residual.hpp"

#include "moonlet/base/error.hpp"
#include "moonlet/kernels/arithmetic.hpp"

namespace moonlet {

int Residual::out_width(int in_width) const {
  const int width = first_child()->out_width(in_width);
  if (width != in_width) {
    fail("Residual: the body turns %d values into %d, so they cannot be added. Make them equal.",
         in_width, width);
  }
  return width;
}

size_t Residual::workspace_floats(const Pass& pass, int in_width) const {
  return first_child()->workspace_floats(pass, in_width) +
         (pass.training ? Context::keep_floats(pass.rows, in_width) : 0);
}

void Residual::forward(const ConstMatrix& in, const Matrix& out, Context& context) const {
  const Matrix inner = context.training() ? context.keep(this, in.rows(), in.cols()) : out;
  first_child()->forward(in, inner, context);
  kernels::add(in, inner, out);
}

void Residual::backward(const ConstMatrix& in, const ConstMatrix& /*out*/,
                        const ConstMatrix& grad_out, const Matrix& grad_in, Context& context) {
  first_child()->backward(in, context.recall(this, in.rows(), in.cols()), grad_out, grad_in,
                          context);
  if (!context.discards(grad_in)) kernels::add(grad_in, grad_out, grad_in);
}

}  // namespace moonlet
