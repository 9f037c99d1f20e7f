#include "moonlet/nn/mlp.hpp"

#include "moonlet/base/error.hpp"
#include "moonlet/nn/activation_layer.hpp"
#include "moonlet/nn/dense.hpp"

namespace moonlet {

void MLP::add_layers(std::span<const int> dims, ActType hidden_act, bool use_softmax,
                     bool use_bias) {
  if (dims.size() < 2) fail("MLP: give at least two sizes, for the inputs and the outputs.");
#if MOONLET_PORTABLE
  plain_class_ = present_class();
#endif
  for (size_t i = 1; i < dims.size(); ++i) {
    if (i > 1) add(new ActivationLayer(hidden_act));
    add(new Dense(dims[i - 1], dims[i], use_bias));
  }
  if (use_softmax) add(new ActivationLayer(ActType::SOFTMAX));
}

}  // namespace moonlet
