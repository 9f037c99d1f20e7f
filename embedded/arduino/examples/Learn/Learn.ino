// Starts from a model that was trained on a computer, learns from new samples, and keeps the
// result through a reset. EEPROM is used as on the ESP32, where it is a part of the flash.

#include <EEPROM.h>
#include <moonlet.h>

#include "field_samples.h"
#include "iris.h"

using namespace moonlet;

MLP model({IRIS_LAYER_SIZES}, ActType::IRIS_ACTIVATION, /*use_softmax=*/false);
Adam optimizer(0.003f);
Trainer trainer(&model, &optimizer, LossType::CROSS_ENTROPY);
float memory[mlp_training_floats({IRIS_LAYER_SIZES}, {.activation = ActType::IRIS_ACTIVATION})];
constexpr size_t kSavedBytes = weight_bytes_for(IRIS_PARAMETERS);

void print_score() {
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
  Serial.print("Right, of 12: ");
  Serial.println(right);
}

void learn() {
  for (int pass = 0; pass < 50; ++pass) {
    for (const FieldSample& sample : kFieldSamples) {
      float features[IRIS_FEATURES];
      iris_encode(sample.measurements, features);
      trainer.step(features, sample.species);
    }
  }
}

void setup() {
  Serial.begin(115200);
  set_error_handler([](const char* message) {
    Serial.println(message);
    Serial.flush();
  });
  trainer.use_memory_for_all(memory);
  iris_copy_parameters(model.parameters().data());
  // With this tag, firmware with a newer iris.h ignores what was learnt from the old one.
  const uint32_t tag = weights_checksum(model);

  EEPROM.begin(kSavedBytes);
  if (restore_weights(model, {EEPROM.getDataPtr(), kSavedBytes}, tag) == Restored::YES) {
    Serial.println("Restored");
  } else {
    print_score();
    learn();
    save_weights(model, {EEPROM.getDataPtr(), kSavedBytes}, tag);
    Serial.println(EEPROM.commit() ? "Learnt and saved" : "Learnt, but could not save");
  }
  print_score();
}

void loop() {}
