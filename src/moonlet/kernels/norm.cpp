#include "moonlet/kernels/norm.hpp"

#define MOONLET_KERNEL_FILE "moonlet/kernels/norm.cpp"
#include "moonlet/kernels/each_target.hpp"

MOONLET_TARGET_BEGIN

struct Standardizer {
  Vec mean;
  Vec inverse_deviation;

  MOONLET_INLINE Standardizer(Vec center, Vec variance, float epsilon)
      : mean(center), inverse_deviation(splat(1) / square_root(variance + splat(epsilon))) {}

  MOONLET_INLINE Vec operator()(Vec x) const { return (x - mean) * inverse_deviation; }

  /// The gradient of x, from that of z = (*this)(x), and the means of that and of z times that.
  MOONLET_INLINE Vec backward(Vec x, Vec gradient, Vec mean_gradient, Vec mean_product) const {
    return (gradient - mul_add((*this)(x), mean_product, mean_gradient)) * inverse_deviation;
  }
};

MOONLET_INLINE Vec share_of(int count) { return splat(1 / static_cast<float>(count)); }

// Variances take a second pass, since the mean of squares cancels when the mean is large.
MOONLET_INLINE Standardizer standardizer_of_row(const RowNorm& norm, const float* x, int cols) {
  Vec mean = splat(0);
  if (norm.centers) {
    for_each_vector(cols,
                    [&](int c, auto lanes) MOONLET_LAMBDA { mean = mean + lanes.load(x + c); });
    mean = sum_of_lanes(mean) * share_of(cols);
  }
  Vec squares = splat(0);
  for_each_vector(cols, [&](int c, auto lanes) MOONLET_LAMBDA {
    const Vec distance = lanes.only(lanes.load(x + c) - mean);
    squares = mul_add(distance, distance, squares);
  });
  return {mean, sum_of_lanes(squares) * share_of(cols), norm.epsilon};
}

void normalize_rows(const RowNorm& settings, const ConstMatrix& in, const Matrix& out) {
  const RowNorm norm = settings;
  const int cols = in.cols();
  for (int r = 0; r < in.rows(); ++r) {
    const float* x = in.row(r);
    float* y = out.row(r);
    const Standardizer standard = standardizer_of_row(norm, x, cols);
    for_each_vector(cols, [&](int c, auto lanes) MOONLET_LAMBDA {
      const Vec shift = norm.shift ? lanes.load(norm.shift + c) : splat(0);
      lanes.store(mul_add(standard(lanes.load(x + c)), lanes.load(norm.scale + c), shift), y + c);
    });
  }
}

void normalize_rows_backward(const RowNorm& settings, const ConstMatrix& in,
                             const ConstMatrix& grad_out, const Matrix& grad_in,
                             float* grad_scale) {
  const RowNorm norm = settings;
  const int cols = in.cols();
  for (int r = 0; r < in.rows(); ++r) {
    const float* x = in.row(r);
    const float* from = grad_out.row(r);
    float* to = grad_in.row(r);
    const Standardizer standard = standardizer_of_row(norm, x, cols);
    Vec gradients = splat(0);
    Vec products = splat(0);
    for_each_vector(cols, [&](int c, auto lanes) MOONLET_LAMBDA {
      const Vec scale = lanes.load(norm.scale + c);
      const Vec product = lanes.load(from + c) * standard(lanes.load(x + c));
      gradients = mul_add(lanes.load(from + c), scale, gradients);
      products = mul_add(product, scale, products);
      lanes.store(lanes.load(grad_scale + c) + product, grad_scale + c);
    });
    gradients = norm.centers ? sum_of_lanes(gradients) * share_of(cols) : splat(0);
    products = sum_of_lanes(products) * share_of(cols);
    for_each_vector(cols, [&](int c, auto lanes) MOONLET_LAMBDA {
      const Vec gradient = lanes.load(from + c) * lanes.load(norm.scale + c);
      lanes.store(standard.backward(lanes.load(x + c), gradient, gradients, products), to + c);
    });
  }
}

void column_moments(const ConstMatrix& view, float* means, float* variances) {
  const ConstMatrix in = view;
  for_each_vector(in.cols(), [&](int c, auto lanes) MOONLET_LAMBDA {
    Vec mean = splat(0);
    for (int r = 0; r < in.rows(); ++r) mean = mean + lanes.load(in.row(r) + c);
    mean = mean * share_of(in.rows());
    Vec squares = splat(0);
    for (int r = 0; r < in.rows(); ++r) {
      const Vec distance = lanes.load(in.row(r) + c) - mean;
      squares = mul_add(distance, distance, squares);
    }
    lanes.store(mean, means + c);
    lanes.store(squares * share_of(in.rows()), variances + c);
  });
}

void normalize_columns(const ColumnNorm& norm, const ConstMatrix& in_view, const Matrix& out_view) {
  const ConstMatrix in = in_view;
  const Matrix out = out_view;
  for_each_vector(in.cols(), [&](int c, auto lanes) MOONLET_LAMBDA {
    const Standardizer standard(lanes.load(norm.means + c), lanes.load(norm.variances + c),
                                norm.epsilon);
    const Vec scale = lanes.load(norm.scale + c);
    const Vec shift = lanes.load(norm.shift + c);
    for (int r = 0; r < in.rows(); ++r) {
      lanes.store(mul_add(standard(lanes.load(in.row(r) + c)), scale, shift), out.row(r) + c);
    }
  });
}

void normalize_columns_backward(const ColumnNorm& norm, const ConstMatrix& in_view,
                                const ConstMatrix& grad_out_view, const Matrix& grad_in_view,
                                float* grad_scale, float* grad_shift) {
  const ConstMatrix in = in_view;
  const ConstMatrix grad_out = grad_out_view;
  const Matrix grad_in = grad_in_view;
  const Vec share = norm.moments_of_input ? share_of(in.rows()) : splat(0);
  for_each_vector(in.cols(), [&](int c, auto lanes) MOONLET_LAMBDA {
    const Standardizer standard(lanes.load(norm.means + c), lanes.load(norm.variances + c),
                                norm.epsilon);
    Vec gradients = splat(0);
    Vec products = splat(0);
    for (int r = 0; r < in.rows(); ++r) {
      const Vec gradient = lanes.load(grad_out.row(r) + c);
      gradients = gradients + gradient;
      products = mul_add(gradient, standard(lanes.load(in.row(r) + c)), products);
    }
    lanes.store(lanes.load(grad_shift + c) + gradients, grad_shift + c);
    lanes.store(lanes.load(grad_scale + c) + products, grad_scale + c);
    const Vec scale = lanes.load(norm.scale + c);
    for (int r = 0; r < in.rows(); ++r) {
      const Vec unscaled =
          standard.backward(lanes.load(in.row(r) + c), lanes.load(grad_out.row(r) + c),
                            gradients * share, products * share);
      lanes.store(unscaled * scale, grad_in.row(r) + c);
    }
  });
}

MOONLET_TARGET_END

#if MOONLET_ONCE
namespace moonlet::kernels {

MOONLET_EXPORT(normalize_rows);
MOONLET_EXPORT(normalize_rows_backward);
MOONLET_EXPORT(column_moments);
MOONLET_EXPORT(normalize_columns);
MOONLET_EXPORT(normalize_columns_backward);

void normalize_rows(const RowNorm& norm, const ConstMatrix& in, const Matrix& out) {
  MOONLET_DISPATCH(normalize_rows)(norm, in, out);
}

void normalize_rows_backward(const RowNorm& norm, const ConstMatrix& in,
                             const ConstMatrix& grad_out, const Matrix& grad_in,
                             float* grad_scale) {
  MOONLET_DISPATCH(normalize_rows_backward)(norm, in, grad_out, grad_in, grad_scale);
}

void column_moments(const ConstMatrix& in, float* means, float* variances) {
  MOONLET_DISPATCH(column_moments)(in, means, variances);
}

void normalize_columns(const ColumnNorm& norm, const ConstMatrix& in, const Matrix& out) {
  MOONLET_DISPATCH(normalize_columns)(norm, in, out);
}

void normalize_columns_backward(const ColumnNorm& norm, const ConstMatrix& in,
                                const ConstMatrix& grad_out, const Matrix& grad_in,
                                float* grad_scale, float* grad_shift) {
  MOONLET_DISPATCH(normalize_columns_backward)(norm, in, grad_out, grad_in, grad_scale, grad_shift);
}

}  // namespace moonlet::kernels
#endif
