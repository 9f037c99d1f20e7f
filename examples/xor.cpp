// A perceptron draws one line. AND needs one, and XOR needs two.

#include <moonlet/moonlet.hpp>

#include "claim.hpp"

using namespace moonlet;

int main() {
  const float corners[] = {0, 0, 0, 1, 1, 0, 1, 1};
  const int both[] = {0, 0, 0, 1};
  const int just_one[] = {0, 1, 1, 0};
  const Dataset and_data(corners, both, 4, 2, 2);
  const Dataset xor_data(corners, just_one, 4, 2, 2);

  Perceptron and_unit(2);
  and_unit.fit(and_data, 1000);
  Perceptron xor_unit(2);
  xor_unit.fit(xor_data, 1000);

  MLP mlp({2, 8, 2}, ActType::TANH);
  Adam adam(0.05f);
  Trainer::Config config;
  config.epochs = 200;
  config.verbose = false;
  Trainer(&mlp, &adam, LossType::CROSS_ENTROPY).fit(xor_data, config);

  std::printf("perceptron on AND: %.0f of 4 right\n", 4 * and_unit.accuracy(and_data));
  std::printf("perceptron on XOR: %.0f of 4 right\n", 4 * xor_unit.accuracy(xor_data));
  std::printf("MLP on XOR:        %.0f of 4 right\n", 4 * mlp.accuracy(xor_data));
  claim(and_unit.accuracy(and_data) == 1 && xor_unit.accuracy(xor_data) < 1,
        "a perceptron learns AND, and not XOR.");
  claim(mlp.accuracy(xor_data) == 1, "one hidden layer is enough for XOR.");
}
