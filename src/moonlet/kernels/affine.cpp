#include "moonlet/kernels/affine.hpp"

#define MOONLET_KERNEL_FILE "moonlet/kernels/affine.cpp"
#include "moonlet/kernels/each_target.hpp"

MOONLET_TARGET_BEGIN

void affine(const ConstMatrix& in, const float* scale, const float* shift, const Matrix& out) {
  const int cols = in.cols();
  for (int r = 0; r < in.rows(); ++r) {
    const float* x = in.row(r);
    float* y = out.row(r);
    for_each_vector(cols, [&](int c, auto lanes) MOONLET_LAMBDA {
      const Vec offset = shift ? lanes.load(shift + c) : splat(0);
      lanes.store(mul_add(lanes.load(x + c), lanes.load(scale + c), offset), y + c);
    });
  }
}

void add_column_products(const ConstMatrix& a_view, const ConstMatrix& b_view, float* sums) {
  const ConstMatrix a = a_view;
  const ConstMatrix b = b_view;
  for_each_vector(a.cols(), [&](int c, auto lanes) MOONLET_LAMBDA {
    const auto add_row = [&](int r, Vec sum) MOONLET_LAMBDA {
      return mul_add(lanes.load(a.row(r) + c), lanes.load(b.row(r) + c), sum);
    };
    Vec even = lanes.load(sums + c);
    Vec odd = splat(0);
    int r = 0;
    for (; r + 1 < a.rows(); r += 2) {
      even = add_row(r, even);
      odd = add_row(r + 1, odd);
    }
    if (r < a.rows()) even = add_row(r, even);
    lanes.store(even + odd, sums + c);
  });
}

MOONLET_TARGET_END

#if MOONLET_ONCE
namespace moonlet::kernels {

MOONLET_EXPORT(affine);
MOONLET_EXPORT(add_column_products);

void affine(const ConstMatrix& in, const float* scale, const float* shift, const Matrix& out) {
  MOONLET_DISPATCH(affine)(in, scale, shift, out);
}

void add_column_products(const ConstMatrix& a, const ConstMatrix& b, float* sums) {
  MOONLET_DISPATCH(add_column_products)(a, b, sums);
}

}  // namespace moonlet::kernels
#endif
