#include "moonlet/kernels/update.hpp"

#define MOONLET_KERNEL_FILE "moonlet/kernels/update.cpp"
#include "moonlet/kernels/each_target.hpp"

#include "moonlet/kernels/update-inl.hpp"

MOONLET_TARGET_BEGIN

void update(const UpdateRule& rule, const UpdateState& block, size_t stride,
            const ConstMatrix& gradient) {
  const UpdateState state = block;
  const auto width = static_cast<size_t>(gradient.cols());
  const bool one_run = stride == width && gradient.stride() == width && !gradient.picks() &&
                       gradient.rows() * width <= INT32_MAX;
  const int rows = one_run ? 1 : gradient.rows();
  const int cols = one_run ? gradient.rows() * gradient.cols() : gradient.cols();
  with_updater(rule, [&](const auto& updater) MOONLET_LAMBDA {
    for (int r = 0; r < rows; ++r) {
      const float* from = gradient.row(r);
      for_each_vector(cols, [&](int c, auto lanes) MOONLET_LAMBDA {
        updater(state, r * stride + c, lanes.load(from + c), lanes);
      });
    }
  });
}

MOONLET_TARGET_END

#if MOONLET_ONCE
namespace moonlet::kernels {

MOONLET_EXPORT(update);

void update(const UpdateRule& rule, const UpdateState& state, size_t stride,
            const ConstMatrix& gradient) {
  MOONLET_DISPATCH(update)(rule, state, stride, gradient);
}

}  // namespace moonlet::kernels
#endif
