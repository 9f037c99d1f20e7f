// Reports what the exported headers answer. rows.h is written by test_export.py.
#include "plain.h"
#include "plain8.h"
#include "rig.h"
#include "rows.h"
#include "smooth8.h"
#include "usual.h"

#define ROWS (int)(sizeof rows / sizeof *rows)

int main(void) {
  uint32_t state = 1;
  rig_report("wrong", plain_self_test() + usual_self_test());
  rig_report("wrong", plain8_self_test() + smooth8_self_test());
  for (int r = 0; r < ROWS; ++r) {
    float out[PLAIN_OUTPUTS];
    plain_predict(rows[r], out);
    rig_report_floats("plain", out, PLAIN_OUTPUTS);
    usual_predict(rows[r], out);
    rig_report_floats("usual", out, USUAL_OUTPUTS);
    rig_report("class", plain_classify(rows[r]));
    rig_report("class8", plain8_classify(rows[r]));
  }
  for (int r = 0; r < 50; ++r) {
    int8_t in[PLAIN8_FEATURES + SMOOTH8_FEATURES], out[PLAIN8_OUTPUTS + SMOOTH8_OUTPUTS];
    for (unsigned i = 0; i < sizeof in; ++i) {
      state = state * 1664525u + 1013904223u;
      // From small values up to the whole range.
      in[i] = (int8_t)(((int)(state >> 24) - 128) / (1 + r % 5 * 4));
    }
    plain8_predict_int8(in, out);
    smooth8_predict_int8(in + PLAIN8_FEATURES, out + PLAIN8_OUTPUTS);
    for (unsigned j = 0; j < sizeof out; ++j) rig_report("bits", out[j]);
  }
  rig_report("allocations", rig_allocations());
  return 0;
}
