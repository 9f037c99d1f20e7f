// Without activations, depth adds parameters and nothing else: (x A + a) B + b = x (A B) + (a B +
// b).

#include <algorithm>
#include <cmath>
#include <moonlet/moonlet.hpp>

#include "claim.hpp"

using namespace moonlet;

/// The largest gap, on random inputs, between a deep network and the one layer that agrees with it
/// at the origin and one step along each axis.
float gap_to_one_layer(ActType activation) {
  MLP deep({3, 32, 32, 32, 2}, activation, /*use_softmax=*/false);
  const Tensor probes = deep.predict(Tensor::of({{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {0, 0, 0}}));
  Dense single(3, 2);
  for (int out = 0; out < 2; ++out) {
    single.bias().at(0, out) = probes.at(3, out);
    for (int in = 0; in < 3; ++in) {
      single.weights().at(in, out) = probes.at(in, out) - probes.at(3, out);
    }
  }

  Tensor x(1000, 3);
  for (uint32_t i = 0; i < x.size(); ++i) x.data()[i] = Random(1).normal(i);
  const Tensor a = deep.predict(x);
  const Tensor b = single.predict(x);
  float gap = 0;
  for (size_t i = 0; i < a.size(); ++i) gap = std::max(gap, std::abs(a.data()[i] - b.data()[i]));
  std::printf("%-6s  %zu parameters against %zu: outputs differ by up to %.6f\n",
              name_of(activation), deep.parameter_count(), single.parameter_count(), gap);
  return gap;
}

int main() {
  claim(gap_to_one_layer(ActType::LINEAR) < 1e-4f, "four linear layers are one matrix.");
  claim(gap_to_one_layer(ActType::RELU) > 0.1f, "with ReLU between them, they are not.");
}
