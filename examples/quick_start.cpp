// Trains a classifier on arrays. `learn` compiles unchanged for a microcontroller.

#include <cstdio>
#include <vector>

#include <moonlet/moonlet.hpp>
using namespace moonlet;

float learn(const float* x, const int* labels, int rows) {
  Dataset train_data(x, labels, rows, /*features=*/4, /*classes=*/3);  // a view: nothing is copied
  MLP model({4, 16, 8, 3}, ActType::RELU, /*use_softmax=*/true);
  model.summary();

  Adam opt(1e-3f);
  Trainer trainer(&model, &opt, LossType::CROSS_ENTROPY);
  Trainer::Config cfg;
  cfg.epochs = 100;
  cfg.batch_size = 16;
  cfg.verbose = false;
  trainer.fit(train_data, cfg);

  float probabilities[3];
  // clang-format off
  model.predict(std::span(x, 4), probabilities);  // any number of rows; const, thread-safe, no allocation once warm
  // clang-format on
  return model.accuracy(train_data);
}

int main() {
  // Three clouds of points: each class lies far out along an axis of its own.
  constexpr int kRows = 150;
  const Random random(1);
  std::vector<float> x;
  std::vector<int> labels;
  for (int row = 0; row < kRows; ++row) {
    labels.push_back(row % 3);
    for (int axis = 0; axis < 4; ++axis) {
      x.push_back(random.normal(4 * row + axis) + (axis == labels.back() ? 4.0f : 0.0f));
    }
  }
  const float accuracy = learn(x.data(), labels.data(), kRows);
  std::printf("Accuracy on the training rows: %.1f%%\n", 100 * accuracy);
  return accuracy > 0.95f ? 0 : 1;
}
