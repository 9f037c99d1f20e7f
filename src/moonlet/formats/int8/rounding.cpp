#include "moonlet/formats/int8/rounding.hpp"

#include <algorithm>
#include <cmath>

namespace moonlet::int8 {
namespace {

/// One output, as a function of the integer inputs.
struct Channel {
  Channel(const Stage& stage, const StageInput& in, int output) : bias(stage.dense.bias[output]) {
    for (int i = 0; i < stage.inputs(); ++i) {
      const double weight = stage.weight(i, output);
      weights.push_back(weight * in.scaling.scales[i]);
      bias += weight * in.scaling.offsets[i];
      largest = std::max(largest, std::abs(weights.back()));
      total += std::abs(weights.back());
    }
  }

  std::vector<double> weights;
  double bias;
  double largest = 0, total = 0;  ///< Of the weights' sizes.
};

/// Sets an output's weights and bias for this multiplier. Fails if some input could overflow.
bool try_multiplier(const Channel& channel, const StageInput& in, double out_scale,
                    double multiplier, int output, IntegerLayer& layer) {
  const double unit = multiplier * 0x1p-32 * out_scale;  // What 1 in the sum stands for.
  // Half a step makes the shift round to the nearest.
  double bias = (channel.bias + out_scale / 2) / unit;
  double worst = 0;
  for (int i = 0; i < layer.inputs; ++i) {
    const double exact = channel.weights[i] / unit;
    const double rounded = std::round(exact);
    layer.weights[static_cast<std::size_t>(output) * layer.inputs + i] =
        static_cast<std::int8_t>(rounded);
    worst += std::abs(rounded) * in.largest;
    // The bias makes up for what rounding does on average.
    bias += (exact - rounded) * (in.means[i] - in.scaling.offsets[i]) / in.scaling.scales[i];
  }
  if (worst + std::abs(bias) >= INT32_MAX) return false;
  layer.biases[output] = static_cast<std::int32_t>(std::round(bias));
  layer.multipliers[output] = static_cast<std::int32_t>(multiplier);
  return true;
}

}  // namespace

// A multiplier is below 2^31, so an output's step is over twice the sum's. Rounding at most doubles
// a weight, and moves the bias by at most its own part again.
std::vector<float> finest_scales(const Stage& stage, const StageInput& in) {
  std::vector<float> scales;
  for (int j = 0; j < stage.outputs(); ++j) {
    const Channel channel(stage, in, j);
    const double safe_unit = (3 * channel.total * in.largest + std::abs(channel.bias)) * 0x1p-31;
    scales.push_back(static_cast<float>(3 * std::max({channel.largest / 127, safe_unit, 1e-30})));
  }
  return scales;
}

IntegerLayer round_stage(const Stage& stage, const StageInput& in, const Scaling& out) {
  IntegerLayer layer{stage.inputs(), stage.outputs()};
  layer.weights.resize(stage.dense.weights.size());
  layer.biases.resize(layer.outputs);
  layer.multipliers.resize(layer.outputs);
  layer.activation = stage.activation;
  for (int j = 0; j < layer.outputs; ++j) {
    Channel channel(stage, in, j);
    channel.bias -= out.offsets[j];
    double multiplier = std::floor(channel.largest / 127 / out.scales[j] * 0x1p32) + 1;
    while (!try_multiplier(channel, in, out.scales[j], multiplier, j, layer)) {
      multiplier = std::ceil(multiplier * 1.25);
    }
  }
  return layer;
}

}  // namespace moonlet::int8
