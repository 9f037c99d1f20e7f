#include "moonlet/kernels/vectors.hpp"

#include <numeric>

#define MOONLET_KERNEL_FILE "moonlet/kernels/simd/vectors.cpp"
#include "moonlet/kernels/each_target.hpp"

MOONLET_TARGET_BEGIN

// `Vec` has no doubles, so this is left to the compiler, with enough sums to fill its vectors.
double dot(std::span<const float> a, std::span<const float> b) {
  constexpr size_t kSums = 32;
  double sums[kSums] = {};
  size_t i = 0;
  for (; i + kSums <= a.size(); i += kSums) {
    for (size_t k = 0; k < kSums; ++k) sums[k] += double{a[i + k]} * b[i + k];
  }
  double rest = 0;
  for (; i < a.size(); ++i) rest += double{a[i]} * b[i];
  return std::accumulate(sums, sums + kSums, rest);
}

void add_scaled(std::span<const float> a, float factor, std::span<const float> b,
                std::span<float> out) {
  for_each_vector(static_cast<int>(out.size()), [&](int i, auto lanes) MOONLET_LAMBDA {
    lanes.store(mul_add(splat(factor), lanes.load(&b[i]), lanes.load(&a[i])), &out[i]);
  });
}

MOONLET_TARGET_END

#if MOONLET_ONCE
namespace moonlet::kernels {

MOONLET_EXPORT(dot);
MOONLET_EXPORT(add_scaled);

double dot(std::span<const float> a, std::span<const float> b) {
  return MOONLET_DISPATCH(dot)(a, b);
}

void add_scaled(std::span<const float> a, float factor, std::span<const float> b,
                std::span<float> out) {
  MOONLET_DISPATCH(add_scaled)(a, factor, b, out);
}

}  // namespace moonlet::kernels
#endif
