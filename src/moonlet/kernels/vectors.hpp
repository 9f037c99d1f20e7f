#pragma once

#include <span>

// Arithmetic on whole sets of parameters, for hosts. The spans have one size.
namespace moonlet::kernels {

/// In double, so that it neither overflows nor loses small terms.
double dot(std::span<const float> a, std::span<const float> b);
/// out = a + factor × b. `out` may be either of them.
void add_scaled(std::span<const float> a, float factor, std::span<const float> b,
                std::span<float> out);

}  // namespace moonlet::kernels
