// Trains a network with the core, and opens the model file named by the first argument.
#include <cstdio>
#include <moonlet/model.hpp>
#include <moonlet/moonlet.hpp>

using namespace moonlet;

int main(int /*count*/, char** arguments) {
  const float inputs[] = {0, 0, 0, 1, 1, 0, 1, 1};
  const int exclusive_or[] = {0, 1, 1, 0};
  Dataset data(inputs, exclusive_or, /*rows=*/4, /*features=*/2, /*classes=*/2);
  MLP network({2, 16, 2}, ActType::TANH);
  Adam adam(0.02f);
  Trainer trainer(&network, &adam, LossType::CROSS_ENTROPY);
  Trainer::Config config;
  config.epochs = 300;
  config.verbose = false;
  trainer.fit(data, config);
  std::printf("accuracy on XOR: %g\n", network.accuracy(data));

  [[maybe_unused]] const Model model = Model::load(arguments[1]);
  return network.accuracy(data) == 1 ? 0 : 1;
}
