// Universal approximation: each hidden unit adds a bend, and enough bends follow any curve.

#include <cmath>
#include <moonlet/moonlet.hpp>

#include "claim.hpp"

using namespace moonlet;

int main() {
  constexpr int kPoints = 256;
  float x[kPoints];
  float y[kPoints];
  for (int i = 0; i < kPoints; ++i) {
    x[i] = 4.0f * static_cast<float>(i) / (kPoints - 1) - 2;
    y[i] = std::sin(4 * x[i]);
  }
  const Dataset curve(x, y, kPoints, 1, 1);

  Trainer::Config config;
  config.epochs = 1000;
  config.schedule.shape = Schedule::COSINE;
  config.verbose = false;
  float error = INFINITY;
  bool always_fell = true;
  for (const int width : {2, 8, 32, 128}) {
    MLP model({1, width, 1}, ActType::RELU, /*use_softmax=*/false);
    // With zero biases, every bend would start at x = 0. Spread them along the curve.
    Dense& hidden = *model.child(0).as_dense();
    for (int unit = 0; unit < width; ++unit) {
      const float bend = x[(2 * unit + 1) * kPoints / (2 * width)];
      hidden.bias().at(0, unit) = -bend * hidden.weights().at(0, unit);
    }
    Adam adam(0.03f);
    Trainer trainer(&model, &adam, LossType::MSE);
    trainer.fit(curve, config);
    const float narrower_error = error;
    error = std::sqrt(trainer.evaluate(curve).loss);
    always_fell &= error < narrower_error;
    std::printf("%3d hidden units: RMSE %.4f on sin(4x)\n", width, error);
  }
  claim(always_fell && error < 0.05f, "the error falls as the hidden layer widens.");
}
