#include "moonlet/train/schedule.hpp"

#include <cmath>
#include <numbers>

#include "moonlet/base/error.hpp"

namespace moonlet {

float Schedule::factor(float progress) const {
  if (progress < warmup) return progress / warmup;
  if (shape == CONSTANT || warmup >= 1) return 1;
  const float decayed = (progress - warmup) / (1 - warmup);
  if (shape == EXPONENTIAL) {
    if (!(final_factor > 0)) {
      fail("an exponential schedule never reaches 0. Set final_factor above 0.");
    }
    return std::exp(decayed * std::log(final_factor));
  }
  const float left =
      shape == LINEAR ? 1 - decayed : 0.5f + 0.5f * std::cos(std::numbers::pi_v<float> * decayed);
  return final_factor + (1 - final_factor) * left;
}

}  // namespace moonlet
