#include "moonlet/base/random.hpp"

#include <cmath>
#include <numbers>

namespace moonlet {

float Random::normal(uint32_t index) const {
  const float radius = std::sqrt(-2.0f * std::log(1.0f - uniform(2 * index)));
  return radius * std::cos(2.0f * std::numbers::pi_v<float> * uniform(2 * index + 1));
}

}  // namespace moonlet
