#include "moonlet/kernels/activation.hpp"

#include "moonlet/kernels/arithmetic.hpp"

#define MOONLET_KERNEL_FILE "moonlet/kernels/activation.cpp"
#include "moonlet/kernels/each_target.hpp"

#include "moonlet/kernels/activation-inl.hpp"

MOONLET_TARGET_BEGIN

void softmax(const ConstMatrix& in, const Matrix& out) {
  const int cols = in.cols();
  for (int first = 0; first < in.rows(); first += kLanes) {
    const int count = std::min(kLanes, in.rows() - first);
    const Matrix powers = out.slice_rows(first, count);
    float shares[kLanes];
    AllLanes::store(splat(1) / softmax_sums(in.slice_rows(first, count), powers, shares), shares);
    for (int r = 0; r < count; ++r) {
      float* y = powers.row(r);
      for_each_vector(cols, [&](int c, auto lanes) MOONLET_LAMBDA {
        lanes.store(lanes.load(y + c) * splat(shares[r]), y + c);
      });
    }
  }
}

template <ActType kType>
void activate_rows(const ConstMatrix& in, const Matrix& out, const Matrix& slopes) {
  const int cols = in.cols();
  for (int r = 0; r < in.rows(); ++r) {
    const float* x = in.row(r);
    float* y = out.row(r);
    float* slope = slopes.empty() ? nullptr : slopes.row(r);
    for_each_vector(cols, [&](int c, auto lanes) MOONLET_LAMBDA {
      const Activated result = activated<kType>(lanes.load(x + c));
      lanes.store(result.value, y + c);
      if (slope) lanes.store(result.slope, slope + c);
    });
  }
}

void activate(ActType type, const ConstMatrix& in, const Matrix& out, const Matrix& slopes) {
  if (type == ActType::SOFTMAX) return softmax(in, out);
  with_activation(type, [&](auto constant) MOONLET_LAMBDA {
    activate_rows<decltype(constant)::value>(in, out, slopes);
  });
}

void apply_relu_slopes(const ConstMatrix& out, const ConstMatrix& grad_out, const Matrix& grad_in) {
  const int cols = out.cols();
  for (int r = 0; r < out.rows(); ++r) {
    const float* y = out.row(r);
    const float* from = grad_out.row(r);
    float* to = grad_in.row(r);
    for_each_vector(cols, [&](int c, auto lanes) MOONLET_LAMBDA {
      lanes.store(times_relu_slope(lanes.load(from + c), lanes.load(y + c)), to + c);
    });
  }
}

void softmax_backward(const ConstMatrix& out, const ConstMatrix& grad_out, const Matrix& grad_in) {
  const int cols = out.cols();
  for (int r = 0; r < out.rows(); ++r) {
    const float* y = out.row(r);
    const float* from = grad_out.row(r);
    float* to = grad_in.row(r);
    Vec mean = splat(0);
    for_each_vector(cols, [&](int c, auto lanes) MOONLET_LAMBDA {
      mean = mul_add(lanes.load(y + c), lanes.load(from + c), mean);
    });
    mean = sum_of_lanes(mean);
    for_each_vector(cols, [&](int c, auto lanes) MOONLET_LAMBDA {
      lanes.store(lanes.load(y + c) * (lanes.load(from + c) - mean), to + c);
    });
  }
}

MOONLET_TARGET_END

#if MOONLET_ONCE
namespace moonlet::kernels {

MOONLET_EXPORT(activate);
MOONLET_EXPORT(apply_relu_slopes);
MOONLET_EXPORT(softmax_backward);

void activate(ActType type, const ConstMatrix& in, const Matrix& out, const Matrix& slopes) {
  MOONLET_DISPATCH(activate)(type, in, out, slopes);
}

void apply_slopes(const Slopes& slopes, const ConstMatrix& grad_out, const Matrix& grad_in) {
  if (slopes.kind == Slopes::ONE) return copy(grad_out, grad_in);
  if (slopes.kind == Slopes::STORED) return multiply(grad_out, slopes.values, grad_in);
  MOONLET_DISPATCH(apply_relu_slopes)(slopes.values, grad_out, grad_in);
}

void softmax_backward(const ConstMatrix& out, const ConstMatrix& grad_out, const Matrix& grad_in) {
  MOONLET_DISPATCH(softmax_backward)(out, grad_out, grad_in);
}

}  // namespace moonlet::kernels
#endif
