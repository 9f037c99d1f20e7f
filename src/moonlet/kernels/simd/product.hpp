#pragma once

#include <cstdint>

#include "moonlet/base/matrix.hpp"

namespace moonlet::kernels {

/// out = finish(start + a × b). Each value is one chain of multiply-adds in order of depth, so no
/// blocking or division between threads changes it.
struct Product {
  enum Finish : uint8_t {
    PLAIN,
    RELU,
    TIMES_RELU_SLOPES,  ///< `slopes` holds a ReLU's outputs.
    TIMES_SLOPES,
  };

  ConstMatrix a;
  ConstMatrix b;
  Matrix out;
  ConstMatrix start = {};  ///< Empty for zeros. A stride of 0 repeats a bias.
  ConstMatrix slopes = {};
  Finish finish = PLAIN;
  bool transpose_a = false;
  bool transpose_b = false;
};

/// On the calling thread.
void compute(const Product& product);

/// The calling thread's scratch. The first call on a thread allocates it.
struct ProductScratch {
  static constexpr int kDepth = 256;
  static constexpr int kRows = 288;
  static constexpr int kCols = 256;

  float packed_a[kDepth * (kRows + 16)];
  float packed_b[kDepth * kCols];
  float gradient[kRows * kCols];

  static ProductScratch& mine();
};

}  // namespace moonlet::kernels
