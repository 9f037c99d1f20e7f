// Work whose cost is known beforehand, to check the rig's measurements.

#include <stdlib.h>

#include "rig.h"

__attribute__((noinline)) static void fill_stack(void) {
  volatile char bytes[1000];
  for (unsigned i = 0; i < sizeof bytes; ++i) bytes[i] = 0;
}

// Two instructions for each turn.
__attribute__((noipa)) static void spin(int32_t turns) {
#ifdef __riscv
  __asm__ volatile("1: addi %0, %0, -1; bnez %0, 1b" : "+r"(turns));
#else
  __asm__ volatile(".syntax unified\n1: subs %0, #1; bne 1b" : "+l"(turns) : : "cc");
#endif
}

int main(void) {
  rig_count_begin();
  __asm__ volatile(".rept 100\nnop\n.endr");
  rig_report("hundred", rig_count_end());

  rig_count_begin();
  spin(10000000);
  rig_report("twenty million", rig_count_end());

  rig_stack_begin();
  fill_stack();
  rig_report("stack", rig_stack_end());

  for (int i = 0; i < 2; ++i) {
    void* volatile block = malloc(500);
    free(block);
  }
  rig_report("allocations", rig_allocations());
  rig_report("heap", rig_heap_peak());

  volatile float three = 3;
  const float values[] = {three / 2, -three};
  rig_report_floats("values", values, 2);
  return 3;
}
