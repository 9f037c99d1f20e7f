#include "moonlet/kernels/dropout.hpp"

#define MOONLET_KERNEL_FILE "moonlet/kernels/dropout.cpp"
#include "moonlet/kernels/each_target.hpp"

MOONLET_TARGET_BEGIN

void dropout(const ConstMatrix& in, float rate, Random random, int first_row, const Matrix& out) {
  const int cols = in.cols();
  const Vec gain = splat(1 / (1 - rate));
  for (int r = 0; r < in.rows(); ++r) {
    const float* x = in.row(r);
    float* y = out.row(r);
    const uint32_t first_draw = static_cast<uint32_t>(first_row + r) * static_cast<uint32_t>(cols);
    for_each_vector(cols, [&](int c, auto lanes) MOONLET_LAMBDA {
      const Mask dropped = uniform_draws(random, first_draw + c) < splat(rate);
      lanes.store(select(dropped, splat(0), lanes.load(x + c) * gain), y + c);
    });
  }
}

MOONLET_TARGET_END

#if MOONLET_ONCE
namespace moonlet::kernels {

MOONLET_EXPORT(dropout);

void dropout(const ConstMatrix& in, float rate, Random random, int first_row, const Matrix& out) {
  MOONLET_DISPATCH(dropout)(in, rate, random, first_row, out);
}

}  // namespace moonlet::kernels
#endif
