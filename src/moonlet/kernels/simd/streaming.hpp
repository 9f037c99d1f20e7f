#pragma once

#include "moonlet/kernels/dense.hpp"
#include "moonlet/kernels/simd/product.hpp"

namespace moonlet::kernels {

inline constexpr int kMostStreamingRows = 16;

/// Whether a forward pass is bound by reading its weights from beyond the core's own cache.
inline bool suits_streaming(const DenseLayer& layer, int rows) {
  return rows <= kMostStreamingRows && !layer.learning && layer.outputs >= 512 &&
         static_cast<size_t>(layer.inputs) * layer.outputs > 4 * kCachedFloats;
}

/// `compute` for such a product, with the same sums. It takes no transposes and no `finish`.
void compute_streaming(const Product& product);

}  // namespace moonlet::kernels
