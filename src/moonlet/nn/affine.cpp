#include "moonlet/nn/affine.hpp"

#include <algorithm>
#include <cstdio>

#include "moonlet/base/error.hpp"
#include "moonlet/kernels/affine.hpp"
#include "moonlet/kernels/arithmetic.hpp"

namespace moonlet {

Affine::Affine(int width, bool use_shift)
    : scale_(this, "scale", 1, width), shift_(this, "shift", use_shift ? 1 : 0, width) {
  if (width < 1) fail("a layer that scales columns needs a width of at least 1, not %d", width);
  scale_.decays = shift_.decays = false;
}

Matrix Affine::scale() {
  prepare();
  return scale_.values();
}

Matrix Affine::shift() {
  prepare();
  return shift_.values();
}

void Affine::forward(const ConstMatrix& in, const Matrix& out, Context& /*context*/) const {
  kernels::affine(in, scale_.data(), shift_.data(), out);
}

void Affine::backward(const ConstMatrix& in, const ConstMatrix& /*out*/,
                      const ConstMatrix& grad_out, const Matrix& grad_in, Context& context) {
  kernels::add_column_products(in, grad_out, context.gradient(scale_).data());
  if (shift_.size() > 0) kernels::sum_columns(grad_out, context.gradient(shift_).data(), true);
  if (!context.discards(grad_in)) kernels::affine(grad_out, scale_.data(), nullptr, grad_in);
}

void Affine::print_detail(std::span<char> text) const {
  std::snprintf(text.data(), text.size(), "%d", in_width());
}

void Affine::initialize_parameter(const Parameter& parameter, Random /*random*/) const {
  if (&parameter == &scale_) std::fill_n(parameter.data(), parameter.size(), 1.0f);
}

}  // namespace moonlet
