#pragma once

#include <initializer_list>
#include <memory>
#include <vector>

#include "moonlet/model/model.hpp"
#include "moonlet/moonlet.hpp"

namespace moonlet::test {

inline Sequential* sequence(std::initializer_list<Layer*> layers) {
  auto* network = new Sequential;
  for (Layer* layer : layers) network->add(layer);
  return network;
}

inline std::vector<float> normal_values(size_t count, uint64_t seed) {
  std::vector<float> values(count);
  for (uint32_t i = 0; i < count; ++i) values[i] = Random(seed).normal(i);
  return values;
}

/// Takes ownership, and moves every parameter off its first value, so that none can be ignored.
inline std::unique_ptr<Layer> jittered(Layer* network) {
  const std::vector<float> noise = normal_values(network->parameters().size(), 7);
  for (size_t i = 0; i < noise.size(); ++i) network->parameters()[i] += 0.1f * noise[i];
  return std::unique_ptr<Layer>(network);
}

inline Model regressor(Layer* network, int inputs) {
  const Decoder decoder = Decoder::of_values(Encoder::default_names(network->out_width(inputs)));
  return {Encoder::of_numbers(Encoder::default_names(inputs)), jittered(network), decoder};
}

inline std::vector<double> answers(const Model& model, const std::vector<double>& raw) {
  std::vector<double> out(raw.size() / model.inputs() * model.outputs());
  model.predict(raw, out);
  return out;
}

}  // namespace moonlet::test
