#include "moonlet/nn/norm.hpp"

#include <algorithm>
#include <cmath>

#include "moonlet/base/error.hpp"
#include "moonlet/kernels/arithmetic.hpp"

namespace moonlet {
namespace {

constexpr int kMomentRows = 2;

float checked_epsilon(float epsilon, const char* layer) {
  if (!(epsilon > 0 && std::isfinite(epsilon))) fail("%s: epsilon must be above 0", layer);
  return epsilon;
}

}  // namespace

LayerNorm::LayerNorm(int width, Form form, float epsilon)
    : Affine(width, form == STANDARD),
      form_(form),
      epsilon_(checked_epsilon(epsilon, "LayerNorm")) {}

void LayerNorm::forward(const ConstMatrix& in, const Matrix& out, Context& /*context*/) const {
  kernels::normalize_rows(norm(), in, out);
}

void LayerNorm::backward(const ConstMatrix& in, const ConstMatrix& /*out*/,
                         const ConstMatrix& grad_out, const Matrix& grad_in, Context& context) {
  if (form_ == STANDARD) kernels::sum_columns(grad_out, context.gradient(shift_).data(), true);
  kernels::normalize_rows_backward(norm(), in, grad_out, grad_in, context.gradient(scale_).data());
}

BatchNorm::BatchNorm(int width, float epsilon, float momentum)
    : Affine(width),
      mean_(this, "mean", 1, width, Parameter::STATISTIC),
      variance_(this, "variance", 1, width, Parameter::STATISTIC),
      epsilon_(checked_epsilon(epsilon, "BatchNorm")),
      momentum_(momentum) {
  if (!(momentum >= 0 && momentum <= 1)) fail("BatchNorm: the momentum must be from 0 to 1");
}

kernels::ColumnNorm BatchNorm::norm(const ConstMatrix& batch_moments) const {
  const bool running = batch_moments.empty();
  return {.means = running ? mean_.data() : batch_moments.row(0),
          .variances = running ? variance_.data() : batch_moments.row(1),
          .scale = scale_.data(),
          .shift = shift_.data(),
          .epsilon = epsilon_,
          .moments_of_input = !running};
}

void BatchNorm::forward(const ConstMatrix& in, const Matrix& out, Context& context) const {
  Matrix moments;
  if (uses_batch(in.rows(), context)) {
    moments = context.keep(this, kMomentRows, in.cols());
    kernels::column_moments(in, moments.row(0), moments.row(1));
  }
  kernels::normalize_columns(norm(moments), in, out);
}

void BatchNorm::backward(const ConstMatrix& in, const ConstMatrix& /*out*/,
                         const ConstMatrix& grad_out, const Matrix& grad_in, Context& context) {
  Matrix moments;
  if (uses_batch(in.rows(), context)) moments = context.recall(this, kMomentRows, in.cols());
  kernels::normalize_columns_backward(norm(moments), in, grad_out, grad_in,
                                      context.gradient(scale_).data(),
                                      context.gradient(shift_).data());
  if (moments.empty()) return;

  const Matrix variances = moments.slice_rows(1, 1);
  const auto rows = static_cast<float>(in.rows());
  kernels::scale(variances, rows / (rows - 1), variances);  // Unbiased, as in PyTorch.
  kernels::blend({moments.row(0), mean_.size()}, momentum_, {mean_.data(), mean_.size()});
  kernels::blend({moments.row(1), mean_.size()}, momentum_, {variance_.data(), mean_.size()});
}

size_t BatchNorm::workspace_floats(const Pass& pass, int in_width) const {
  return pass.training ? Context::keep_floats(kMomentRows, in_width) : 0;
}

void BatchNorm::initialize_parameter(const Parameter& parameter, Random random) const {
  Affine::initialize_parameter(parameter, random);
  if (&parameter == &variance_) std::fill_n(parameter.data(), parameter.size(), 1.0f);
}

}  // namespace moonlet
