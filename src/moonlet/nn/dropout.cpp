#include "moonlet/nn/dropout.hpp"

#include <cmath>
#include <cstdio>

#include "moonlet/base/error.hpp"
#include "moonlet/kernels/arithmetic.hpp"
#include "moonlet/kernels/dropout.hpp"

namespace moonlet {

Dropout::Dropout(float rate) : rate_(rate) {
  if (!(rate >= 0 && rate < 1)) {
    fail("Dropout: the rate is the share to drop, from 0 up to but not including 1");
  }
}

void Dropout::forward(const ConstMatrix& in, const Matrix& out, Context& context) const {
  if (context.training()) {
    kernels::dropout(in, rate_, context.random(*this), context.first_row(), out);
  } else {
    kernels::copy(in, out);
  }
}

void Dropout::backward(const ConstMatrix& /*in*/, const ConstMatrix& /*out*/,
                       const ConstMatrix& grad_out, const Matrix& grad_in, Context& context) {
  if (context.discards(grad_in)) return;
  kernels::dropout(grad_out, rate_, context.random(*this), context.first_row(), grad_in);
}

void Dropout::print_detail(std::span<char> text) const {
  std::snprintf(text.data(), text.size(), "%d%%", static_cast<int>(std::lround(rate_ * 100)));
}

}  // namespace moonlet
