#include "Arduino.h"

Stream Serial;

int main() {
  setup();
  loop();
}
