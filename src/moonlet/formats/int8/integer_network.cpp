#include "moonlet/formats/int8/integer_network.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace moonlet::int8 {

void IntegerLayer::run(const std::int16_t* x, std::int16_t* y) const {
  for (int j = 0; j < outputs; ++j) {
    const std::int8_t* w = weights.data() + static_cast<std::size_t>(j) * inputs;
    const std::int64_t sum = std::inner_product(w, w + inputs, x, biases[j]);
    int value = std::clamp(static_cast<int>(sum * multipliers[j] >> 32), lowest(), INT16_MAX);
    if (!table.empty()) {
      const int position = value - INT16_MIN;
      const std::int16_t* pair = table.data() + (position >> 8);
      value = pair[0] + (((pair[1] - pair[0]) * (position & 255) + 128) >> 8);
    }
    y[j] = static_cast<std::int16_t>(value);
  }
}

std::vector<std::int8_t> IntegerNetwork::quantize(const float* features) const {
  std::vector<std::int8_t> in(input.scales.size());
  for (std::size_t i = 0; i < in.size(); ++i) {
    const float steps =
        std::clamp((features[i] - input.offsets[i]) / input.scales[i], -128.f, 127.f);
    in[i] = static_cast<std::int8_t>(static_cast<int>(steps + 128.5f) - 128);
  }
  return in;
}

std::vector<std::int16_t> IntegerNetwork::widen(std::span<const std::int8_t> in) {
  std::vector<std::int16_t> wide(in.size());
  std::ranges::transform(in, wide.begin(), [](std::int8_t value) { return value * kInputGain; });
  return wide;
}

std::vector<std::int8_t> IntegerNetwork::run(std::span<const std::int8_t> in) const {
  std::vector<std::int16_t> x = widen(in);
  for (const IntegerLayer& layer : layers) {
    std::vector<std::int16_t> y(layer.outputs);
    layer.run(x.data(), y.data());
    x = std::move(y);
  }
  const int largest = std::ranges::max(x);
  std::vector<std::int8_t> out;
  for (int value : x) {
    if (gives_logits) {
      const int behind = largest - value;
      value = 127 - std::max<int>((behind + (1 << logit_shift) / 2) >> logit_shift, behind > 0);
    }
    out.push_back(static_cast<std::int8_t>(std::clamp(value, -128, 127)));
  }
  return out;
}

void IntegerNetwork::predict(const float* features, float* out) const {
  const std::vector<std::int8_t> integers = run(quantize(features));
  for (std::size_t j = 0; j < integers.size(); ++j) {
    out[j] = output.offsets[j] + output.scales[j] * static_cast<float>(integers[j]);
  }
}

}  // namespace moonlet::int8
