// A few rows times weights that come from memory. The usual tile holds sums in registers and reads
// b in short pieces; this holds b in registers, so that it reads b's rows from end to end.

#include "moonlet/kernels/simd/streaming.hpp"

#define MOONLET_KERNEL_FILE "moonlet/kernels/simd/streaming.cpp"
#include "moonlet/kernels/each_target.hpp"

MOONLET_TARGET_BEGIN

/// As many of b's rows as half the vector registers hold.
constexpr int kStreams = kLanes == 16 || HWY_ARCH_ARM_A64 ? 16 : 8;

/// One row waits only for memory, which four streams and the hardware's own prefetching suit best.
constexpr int kOneRowStreams = 4;

/// Adds the products of `kDepth` rows of b, from row `first` on.
template <int kDepth, bool kOneRow = false>
void add_streams(const Product& p, int first) {
  constexpr int kFloatsAhead = 128;
  const Matrix out = p.out;
  const int rows = kOneRow ? 1 : out.rows();
  const size_t stride = p.b.stride();
  const float* b = p.b.row(first);
  float a[kMostStreamingRows][kDepth];
  for (int r = 0; r < rows; ++r) std::copy_n(p.a.row(r) + first, kDepth, a[r]);
  const bool more = first + 2 * kDepth <= p.b.rows() && out.cols() >= kFloatsAhead;
  for_each_vector(out.cols(), [&](int col, auto lanes) MOONLET_LAMBDA {
    const int beyond = col + kFloatsAhead - out.cols();
    const float* ahead = beyond < 0 ? b + col + kFloatsAhead
                         : more     ? b + kDepth * stride + beyond
                                    : b;
    Vec weights[kDepth];
    MOONLET_UNROLL for (int k = 0; k < kDepth; ++k) weights[k] = lanes.load(b + k * stride + col);
    if (!kOneRow && col % 16 == 0) {
      MOONLET_UNROLL for (int k = 0; k < kDepth; ++k) __builtin_prefetch(ahead + k * stride);
    }
    for (int r = 0; r < rows; ++r) {
      Vec sum = lanes.load(out.row(r) + col);
      MOONLET_UNROLL for (int k = 0; k < kDepth; ++k) sum =
          mul_add(splat(a[r][k]), weights[k], sum);
      lanes.store(sum, out.row(r) + col);
    }
  });
}

void compute_streaming(const Product& p) {
  for (int r = 0; r < p.out.rows(); ++r) {
    p.start.empty() ? std::fill_n(p.out.row(r), p.out.cols(), 0.0f)
                    : std::copy_n(p.start.row(r), p.out.cols(), p.out.row(r));
  }
  int k = 0;
  for (; p.out.rows() == 1 && k + kOneRowStreams <= p.b.rows(); k += kOneRowStreams) {
    add_streams<kOneRowStreams, true>(p, k);
  }
  for (; k + kStreams <= p.b.rows(); k += kStreams) add_streams<kStreams>(p, k);
  for (; k < p.b.rows(); ++k) add_streams<1>(p, k);
}

MOONLET_TARGET_END

#if MOONLET_ONCE
namespace moonlet::kernels {

MOONLET_EXPORT(compute_streaming);

void compute_streaming(const Product& product) { MOONLET_DISPATCH(compute_streaming)(product); }

}  // namespace moonlet::kernels
#endif
