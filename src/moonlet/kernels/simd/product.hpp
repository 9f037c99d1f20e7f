#pragma once

#include <cstdint>

#include "moonlet/base/matrix.hpp"
#include "moonlet/base/rounding.hpp"
#include "moonlet/kernels/simd/lookahead.hpp"

namespace moonlet::kernels {

/// What fits a core's own cache, with room to spare.
inline constexpr size_t kCachedFloats = 128 * 1024;
/// A b whose rows are further apart is copied into panels before use.
inline constexpr size_t kMostUnpackedStride = 320;

template <class View>
View block_of(const View& matrix, Range rows, Range cols) {
  return matrix.slice_rows(rows.first, rows.count).slice_cols(cols.first, cols.count);
}

/// out = finish(start + a × b). Each value is one chain of multiply-adds in order of depth, so no
/// blocking or division between threads changes it.
struct Product {
  enum Finish : uint8_t {
    PLAIN,
    RELU,
    TIMES_RELU_SLOPES,  ///< `slopes` holds a ReLU's outputs.
    TIMES_SLOPES,
  };

  Product(const ConstMatrix& left, const ConstMatrix& right, const Matrix& result)
      : a(left), b(right), out(result) {}

  ConstMatrix a;
  ConstMatrix b;
  Matrix out;
  ConstMatrix start;  ///< Empty for zeros. A stride of 0 repeats a bias.
  ConstMatrix slopes;
  Finish finish = PLAIN;
  bool transpose_a = false;
  bool transpose_b = false;
  Lookahead* lookahead = nullptr;  ///< What the caller will read afterwards.
};

/// On the calling thread.
void compute(const Product& product);

/// The calling thread's scratch. The first call on a thread allocates it.
struct ProductScratch {
  static constexpr int kDepth = 128;  ///< A panel of b this deep fits the first-level cache.
  static constexpr int kDeltaRows = 256;
  static constexpr int kRows = 288;
  static constexpr int kCols = 256;

  float packed_a[kDepth * (kRows + 16)];
  float packed_b[kDepth * kCols];
  float delta[kDeltaRows * (kCols + 16)];
  float sums[kRows * kCols];

  static ProductScratch& mine();
};

}  // namespace moonlet::kernels
