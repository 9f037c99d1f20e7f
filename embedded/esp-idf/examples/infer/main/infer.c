// Classifies a flower. For a model of your own, replace iris.h:
//   moonlet train DATA.csv --preset plain -o iris.moonlet
//   moonlet export iris.moonlet -o iris.h

#include <stdio.h>

#include "iris.h"

void app_main(void) {
  puts(iris_self_test() == 0 ? "Self-test passed" : "Self-test FAILED");
  const float centimetres[IRIS_INPUTS] = {6.4f, 3.2f, 4.5f, 1.5f};
  puts(iris_labels[iris_classify(centimetres)]);
}
