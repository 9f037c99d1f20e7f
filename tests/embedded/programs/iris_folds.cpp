// Learns Iris five times, each time holding out a different fifth of the rows.

#include <cmath>

#include <moonlet/moonlet.hpp>

#include "iris_rows.h"
#include "rig.h"

using namespace moonlet;

namespace {

constexpr int kRows = 150;
constexpr int kFolds = 5;
constexpr int kEpochs = 15;

float memory[mlp_training_floats({4, 16, 8, 3})];

/// By the training rows alone.
void standardize(int fold, float (&scaled)[kRows][4]) {
  constexpr float kShare = 1.0f / (kRows - kRows / kFolds);
  for (int column = 0; column < 4; ++column) {
    float mean = 0;
    float square = 0;
    for (int row = 0; row < kRows; ++row) {
      if (row % kFolds == fold) continue;
      mean += kIris[row][column] * kShare;
      square += kIris[row][column] * kIris[row][column] * kShare;
    }
    const float deviation = std::sqrt(square - mean * mean);
    for (int row = 0; row < kRows; ++row) {
      scaled[row][column] = (kIris[row][column] - mean) / deviation;
    }
  }
}

int held_out_rows_right(int fold) {
  static float scaled[kRows][4];
  standardize(fold, scaled);
  MLP model({4, 16, 8, 3});
  Adam optimizer(0.003f);
  Trainer trainer(&model, &optimizer, LossType::CROSS_ENTROPY);
  trainer.use_memory_for_all(memory);
  for (int epoch = 0; epoch < kEpochs; ++epoch) {
    const Shuffle order(kRows, Random(epoch));
    for (int i = 0; i < kRows; ++i) {
      const int row = static_cast<int>(order(i));
      if (row % kFolds != fold) trainer.step(scaled[row], kSpecies[row]);
    }
  }
  int right = 0;
  for (int row = fold; row < kRows; row += kFolds) {
    right += model.accuracy(Dataset(scaled[row], &kSpecies[row], 1, 4, 3)) == 1;
  }
  return right;
}

}  // namespace

int main() {
  for (int fold = 0; fold < kFolds; ++fold) rig_report("right", held_out_rows_right(fold));
}
