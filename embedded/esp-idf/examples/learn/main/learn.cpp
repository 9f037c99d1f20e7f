// Starts from a model that was trained on a computer, lets its later layers learn from new samples,
// and keeps the result in NVS.

#include <cstdio>

#include <moonlet/moonlet.hpp>

#include "field_samples.h"
#include "iris.h"
#include "nvs.h"
#include "nvs_flash.h"

using namespace moonlet;

namespace {

constexpr MlpTraining kTraining = {.activation = ActType::IRIS_ACTIVATION, .frozen_layers = 1};
float memory[mlp_training_floats({IRIS_LAYER_SIZES}, kTraining)];
uint8_t saved[weight_bytes_for(IRIS_PARAMETERS)];

void print_score(const MLP& model) {
  int right = 0;
  for (const FieldSample& sample : kFieldSamples) {
    float features[IRIS_FEATURES];
    float raw[IRIS_OUTPUTS];
    float probabilities[IRIS_OUTPUTS];
    iris_encode(sample.measurements, features);
    model.predict(features, raw);
    iris_decode(raw, probabilities);
    right += iris_choose(probabilities) == sample.species;
  }
  std::printf("Right, of 12: %d\n", right);
}

void learn(Trainer& trainer) {
  for (int pass = 0; pass < 50; ++pass) {
    for (const FieldSample& sample : kFieldSamples) {
      float features[IRIS_FEATURES];
      iris_encode(sample.measurements, features);
      trainer.step(features, sample.species);
    }
  }
}

}  // namespace

extern "C" void app_main() {
  MLP model({IRIS_LAYER_SIZES}, ActType::IRIS_ACTIVATION, /*use_softmax=*/false);
  model.child(0).freeze();
  Adam optimizer(0.003f);
  Trainer trainer(&model, &optimizer, LossType::CROSS_ENTROPY);
  trainer.use_memory_for_all(memory);
  iris_copy_parameters(model.parameters().data());
  // With this tag, firmware with a newer iris.h ignores what was learnt from the old one.
  const uint32_t tag = weights_checksum(model);

  nvs_handle_t storage = 0;
  ESP_ERROR_CHECK(nvs_flash_init());
  ESP_ERROR_CHECK(nvs_open("moonlet", NVS_READWRITE, &storage));
  size_t size = sizeof saved;
  if (nvs_get_blob(storage, "weights", saved, &size) == ESP_OK &&
      restore_weights(model, {saved, size}, tag) == Restored::YES) {
    std::puts("Restored");
  } else {
    print_score(model);
    learn(trainer);
    ESP_ERROR_CHECK(nvs_set_blob(storage, "weights", saved, save_weights(model, saved, tag)));
    ESP_ERROR_CHECK(nvs_commit(storage));
    std::puts("Learnt and saved");
  }
  nvs_close(storage);
  print_score(model);
}
