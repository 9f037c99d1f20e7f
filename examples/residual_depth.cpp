// Fifty plain layers scramble both the input and the gradient. With a skip around each, a layer
// only corrects what reaches it, and a layer norm keeps that signal at one size.

#include <algorithm>
#include <cmath>
#include <moonlet/moonlet.hpp>
#include <vector>

#include "claim.hpp"

using namespace moonlet;

constexpr int kWidth = 16;

float best_accuracy(int layers, bool with_residuals, const Dataset& data) {
  float best = 0;
  for (const float rate : {0.01f, 0.003f, 0.001f}) {
    Sequential model;
    model.add(new Dense(2, kWidth));
    for (int layer = 2; layer < layers; ++layer) {
      auto block = std::make_unique<Sequential>();
      if (with_residuals) block->add(new LayerNorm(kWidth));
      block->add(new Dense(kWidth, kWidth)).add(new ActivationLayer(ActType::RELU));
      if (with_residuals) {
        model.add(new Residual(std::move(block)));
      } else {
        model.add(std::move(block));
      }
    }
    model.add(new Dense(kWidth, 2));

    Adam adam(rate);
    Trainer::Config config;
    config.epochs = 20;
    config.schedule.shape = Schedule::COSINE;
    config.verbose = false;
    Trainer(&model, &adam, LossType::CROSS_ENTROPY).fit(data, config);
    best = std::max(best, model.accuracy(data));
  }
  std::printf("%2d layers, %s: %.1f%%\n", layers,
              with_residuals ? "with residuals and layer norm" : "plain", 100 * best);
  return best;
}

int main() {
  // A chequerboard of 4 × 4 squares.
  constexpr int kRows = 1000;
  Tensor x(kRows, 2);
  for (uint32_t i = 0; i < x.size(); ++i) x.data()[i] = 4 * Random(1).uniform(i) - 2;
  std::vector<int> labels(kRows);
  for (int row = 0; row < kRows; ++row) {
    labels[row] = static_cast<int>(std::floor(x.at(row, 0)) + std::floor(x.at(row, 1))) & 1;
  }
  const Dataset data(x.data(), labels.data(), kRows, 2, 2);

  std::printf("Accuracy on the training rows, at the best of three learning rates:\n");
  const float shallow = best_accuracy(5, false, data);
  const float plain = best_accuracy(50, false, data);
  const float residual = best_accuracy(50, true, data);
  claim(plain < shallow, "50 plain layers fit even their training rows worse than 5 do.");
  claim(residual > 0.95f, "with residuals and layer norm, 50 layers train well.");
}
