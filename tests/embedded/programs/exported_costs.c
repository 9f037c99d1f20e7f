// Reports the instructions and the stack of one prediction by net.h and by net8.h.
#include "net.h"
#include "net8.h"
#include "rig.h"

// As other code would call them: the compiler knows nothing of the row.
__attribute__((noipa)) static void in_floats(const float* in, float* out) { net_predict(in, out); }
__attribute__((noipa)) static void in_int8(const int8_t* in, int8_t* out) {
  net8_predict_int8(in, out);
}

int main(void) {
  float in[NET_INPUTS], out[NET_OUTPUTS];
  int8_t in8[NET8_FEATURES], out8[NET8_OUTPUTS];
  for (int row = 0; row < 8; ++row) {
    for (int i = 0; i < NET_INPUTS; ++i) {
      in8[i] = (int8_t)((i * 37 + row * 53) % 128 - 64);
      in[i] = (float)in8[i] / 40;
    }
    rig_count_begin();
    in_floats(in, out);
    rig_report("float", rig_count_end());
    rig_count_begin();
    in_int8(in8, out8);
    rig_report("int8", rig_count_end());
  }
  rig_stack_begin();
  in_floats(in, out);
  rig_report("stack", rig_stack_end());
  return 0;
}
