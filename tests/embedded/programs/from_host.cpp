// Starts from a regression model that the host trained, and learns that every target has moved.

#include <cmath>

#include <moonlet/moonlet.hpp>

#include "oven.h"
#include "rig.h"

using namespace moonlet;

namespace {

constexpr float kShift = 40;
constexpr float kRows[][OVEN_INPUTS] = {{1200, 0}, {1500, 1}, {1800, 2}, {NAN, 1}};
constexpr MlpTraining kTraining = {.activation = ActType::OVEN_ACTIVATION, .frozen_layers = 1};
float memory[mlp_training_floats({OVEN_LAYER_SIZES}, kTraining)];

void report_predictions(const char* name, const MLP& model) {
  for (const auto& row : kRows) {
    float features[OVEN_FEATURES];
    float raw[1];
    float degrees[1];
    oven_encode(row, features);
    model.predict(features, raw);
    oven_decode(raw, degrees);
    rig_report_floats(name, degrees, 1);
  }
}

}  // namespace

int main() {
  MLP model({OVEN_LAYER_SIZES}, ActType::OVEN_ACTIVATION, false);
  model.child(0).freeze();
  Adam optimizer(0.003f);
  Trainer trainer(&model, &optimizer, LossType::MSE);
  trainer.use_memory_for_all(memory);
  oven_copy_parameters(model.parameters().data());
  const int32_t allocations = rig_allocations();
  report_predictions("before", model);

  for (int pass = 0; pass < 200; ++pass) {
    for (const auto& row : kRows) {
      float degrees[1];
      float target[1];
      float features[OVEN_FEATURES];
      oven_predict(row, degrees);
      if (pass == 0) rig_report_floats("exported", degrees, 1);
      degrees[0] += kShift;
      oven_encode_targets(degrees, target);
      oven_encode(row, features);
      trainer.step(features, target);
    }
  }
  report_predictions("after", model);
  rig_report("allocations", rig_allocations() - allocations);
}
