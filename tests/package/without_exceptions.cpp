// Compiled with -fno-exceptions, this must still see the classes as the library has them.
#include <moonlet/moonlet.hpp>

using namespace moonlet;

static_assert(!MOONLET_PORTABLE);

int main() {
  const float inputs[] = {0, 1};
  const int labels[] = {0, 1};
  const Dataset data(inputs, labels, /*rows=*/2, /*features=*/1, /*classes=*/2);
  MLP network({1, 8, 2}, ActType::TANH);
  Adam adam(0.05f);
  Trainer::Config config;
  config.epochs = 100;
  config.verbose = false;
  Trainer(&network, &adam, LossType::CROSS_ENTROPY).fit(data, config);
  return network.accuracy(data) == 1 ? 0 : 1;
}
