// Classifies a flower. For a model of your own, replace iris.h:
//   moonlet train DATA.csv --preset plain -o iris.moonlet
//   moonlet export iris.moonlet -o iris.h

#include "iris.h"

void setup() {
  Serial.begin(115200);
  Serial.println(iris_self_test() == 0 ? "Self-test passed" : "Self-test FAILED");
}

void loop() {
  const float centimetres[IRIS_INPUTS] = {6.4f, 3.2f, 4.5f, 1.5f};
  Serial.println(iris_labels[iris_classify(centimetres)]);
  delay(1000);
}
