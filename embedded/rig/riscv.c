// Counting for RISC-V. Picolibc brings the start-up code and the linker script.

#include <semihost.h>

#include "chip.h"

extern uint32_t __stack[];
static uint32_t counted_from;

static uint32_t retired(void) {
  uint32_t count;
  // csrr of minstret, spelled out because plain rv32imc does not name the CSR instructions.
  __asm__ volatile(".insn i 0x73, 2, %0, x0, 0xB02 - 0x1000" : "=r"(count));
  return count;
}

void chip_restart_counter(void) { counted_from = retired(); }
int32_t chip_instructions(void) { return (int32_t)(retired() - counted_from); }
void chip_print(const char* text) { sys_semihost_write0(text); }
uint32_t* chip_stack_limit(void) { return (uint32_t*)((uintptr_t)__stack - 64 * 1024); }
