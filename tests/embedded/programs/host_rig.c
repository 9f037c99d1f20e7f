// The rig's reports on the host, for comparing its answers with a chip's.
#include <stdio.h>
#include <string.h>

#include "rig.h"

int32_t rig_allocations(void) { return 0; }

void rig_report(const char* name, int32_t value) { printf("@i %s %08x\n", name, (unsigned)value); }

void rig_report_floats(const char* name, const float* values, int count) {
  for (int i = 0; i < count; ++i) {
    unsigned bits;
    memcpy(&bits, values + i, sizeof bits);
    printf("@f %s %08x\n", name, bits);
  }
}
