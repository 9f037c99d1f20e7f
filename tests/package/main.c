/* Names a flower with the Iris model in the first argument. */
#include <moonlet/moonlet.h>
#include <stdio.h>
#include <string.h>

int main(int count, char** arguments) {
  const double flower[4] = {5.1, 3.5, 1.4, 0.2};
  double probabilities[3];
  moonlet_model* model = moonlet_load(arguments[count - 1]);
  if (!model || moonlet_predict(model, flower, 1, probabilities) != 0) {
    puts(moonlet_last_error());
    return 1;
  }
  const char* label = moonlet_output_name(model, moonlet_choose(model, probabilities));
  const int is_right = strstr(label, "setosa") != NULL;
  puts(label);
  moonlet_free(model);
  return is_right ? 0 : 1;
}
