#include "moonlet/nn/dense.hpp"

#include <cmath>
#include <cstdio>

#include "moonlet/base/error.hpp"
#include "moonlet/kernels/sparse.hpp"
#include "moonlet/nn/activation_layer.hpp"

namespace moonlet {
namespace {

int positive(int features) {
  if (features < 1) {
    fail("Dense: a layer cannot have %d units. Give sizes of at least 1.", features);
  }
  return features;
}

/// Whether the activation passes only about half of its input's variance.
bool rectifies(ActType type) {
  return type != ActType::LINEAR && type != ActType::TANH && type != ActType::SIGMOID &&
         type != ActType::SOFTMAX && type != ActType::EXP && type != ActType::COS &&
         type != ActType::SOFT_CLIP;
}

}  // namespace

Dense::Dense(int in_features, int out_features, bool use_bias)
    : weights_(this, "weight", positive(in_features), positive(out_features), Parameter::FUSED),
      bias_(this, "bias", use_bias ? 1 : 0, out_features, Parameter::FUSED) {}

Matrix Dense::weights() {
#if !MOONLET_PORTABLE
  refuse_if_narrow("give them as floats");
#endif
  prepare();
  return weights_.values();
}

Matrix Dense::bias() {
  prepare();
  return bias_.values();
}

// He's variance before a rectifier, and Glorot's elsewhere.
void Dense::initialize_parameter(const Parameter& parameter, Random random) const {
  if (&parameter == &bias_) return;
  const Layer* next = next_sibling(this);
  const bool rectified = next && next->as_activation() && rectifies(next->as_activation()->type());
  const float fan =
      static_cast<float>(in_features()) + static_cast<float>(rectified ? 0 : out_features());
  fill_uniform(parameter, std::sqrt(6.0f / fan), random);
}

void Dense::forward(const ConstMatrix& in, const Matrix& out, Context& context) const {
  check_in_width(in.cols());
#if !MOONLET_PORTABLE
  if (narrow_) return forward_narrow(in, ActType::LINEAR, out, context);
#endif
  if (!weights_.data()) fail_not_adopted();
  forward_fused(in, ActType::LINEAR, out, {}, context);
}

void Dense::backward(const ConstMatrix& in, const ConstMatrix& /*out*/, const ConstMatrix& grad_out,
                     const Matrix& grad_in, Context& context) {
  backward_fused(in, grad_out, context.discards(grad_in) ? Matrix() : grad_in, {}, context);
}

void Dense::forward_fused(const ConstMatrix& in, ActType activation, const Matrix& out,
                          const Matrix& slopes, Context& context) const {
  context.note_use(weights_);
  if (bias_.size() > 0) context.note_use(bias_);
#if !MOONLET_PORTABLE
  if (narrow_) return forward_narrow(in, activation, out, context);
  if (in.empty() && in.rows() > 0) [[unlikely]] {
    return kernels::sparse_forward(descriptor(activation), context.sparse_input(), out, slopes,
                                   context.threads());
  }
#endif
  kernels::DenseLayer layer = descriptor(activation);
  layer.learning = context.training();
  kernels::dense_forward(layer, in, out, slopes, context.threads());
}

void Dense::backward_fused(const ConstMatrix& in, const ConstMatrix& delta, const Matrix& grad_in,
                           const kernels::Slopes& in_slopes, Context& context) {
#if !MOONLET_PORTABLE
  if (in.empty() && in.rows() > 0) [[unlikely]] {
    return kernels::sparse_backward(context.sparse_input(), delta, context.sink(weights_),
                                    context.sink(bias_), context.threads());
  }
#endif
  kernels::dense_backward(descriptor(ActType::LINEAR), in, delta, grad_in, in_slopes,
                          context.sink(weights_), context.sink(bias_), context.threads());
}

void Dense::print_detail(std::span<char> text) const {
#if !MOONLET_PORTABLE
  if (narrow_) {
    std::snprintf(text.data(), text.size(), "%d -> %d %s", in_features(), out_features(),
                  name_of(narrow_->type()));
    return;
  }
#endif
  std::snprintf(text.data(), text.size(), "%d -> %d", in_features(), out_features());
}

}  // namespace moonlet
