// Two ReLUs fold [0, 1] in half, so each layer of two doubles the straight pieces. A single hidden
// layer gains at most one piece for each unit, however it is trained.

#include <cmath>
#include <moonlet/moonlet.hpp>

#include "claim.hpp"

using namespace moonlet;

constexpr int kFolds = 6;

/// fold(x) = 2 relu(x) - 4 relu(x - 1/2), six times over, with the weights written down.
MLP folding_network() {
  MLP model({1, 2, 2, 2, 2, 2, 2, 1}, ActType::RELU, /*use_softmax=*/false);
  for (int layer = 0; layer <= kFolds; ++layer) {
    Dense& dense = *model.child(2 * layer).as_dense();
    for (int unit = 0; unit < dense.out_features(); ++unit) {
      dense.weights().at(0, unit) = layer == 0 ? 1 : 2;
      if (layer > 0) dense.weights().at(1, unit) = -4;
      dense.bias().at(0, unit) = unit == 0 ? 0 : -0.5f;
    }
  }
  return model;
}

int main() {
  constexpr int kPoints = 1024;
  Tensor x(kPoints, 1);
  Tensor y(kPoints, 1);
  for (int i = 0; i < kPoints; ++i) {
    x.at(i, 0) = static_cast<float>(i) / kPoints;
    y.at(i, 0) = std::abs(std::remainder(x.at(i, 0) * (1 << kFolds), 2.0f));
  }

  const MLP deep = folding_network();
  MLP shallow({1, 12, 1}, ActType::RELU, /*use_softmax=*/false);
  Adam adam(0.01f);
  Trainer::Config config;
  config.epochs = 500;
  config.verbose = false;
  Trainer(&shallow, &adam, LossType::MSE).fit(Dataset(x.data(), y.data(), kPoints, 1, 1), config);

  const float deep_error = loss_forward(LossType::MAE, deep.predict(x), y);
  const float shallow_error = loss_forward(LossType::MAE, shallow.predict(x), y);
  std::printf("A sawtooth of %d pieces, on which a flat line errs by 0.25:\n", 1 << kFolds);
  std::printf("6 layers of 2, written down: %zu parameters, mean error %.4f\n",
              deep.parameter_count(), deep_error);
  std::printf("1 layer of 12, trained:      %zu parameters, mean error %.4f\n",
              shallow.parameter_count(), shallow_error);
  claim(deep_error < 1e-5f && shallow_error > 0.15f &&
            deep.parameter_count() == shallow.parameter_count(),
        "a deep, narrow network represents what a shallow one of its size cannot.");
}
