// Prints the case's network as a C header, for exported.cpp.
#include "moonlet/formats/export.hpp"

#include "harness.hpp"
#include "moonlet/nn/mlp.hpp"

int main(int /*count*/, char** arguments) {
  using namespace moonlet;
  const bench::Trial trial(arguments);
  auto network = std::make_unique<MLP>(trial.dims, ActType::RELU, /*use_softmax=*/false);
  trial.read_into<float>("parameters", network->parameters());
  const Model model(Encoder::of_numbers(Encoder::default_names(trial.dims.front())),
                    std::move(network),
                    Decoder::of_values(Encoder::default_names(trial.dims.back())));
  std::fputs(export_bytes(model, "net.h").bytes.c_str(), stdout);
}
