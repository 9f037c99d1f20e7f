// Start-up and counting for Cortex-M. Under -icount, SysTick advances with the instructions.

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "chip.h"

extern char data_image[], data_start[], data_end[], bss_start[], bss_end[];
extern uint32_t stack_limit[], stack_start[];
void initialise_monitor_handles(void);
void __libc_init_array(void);
int main(void);

struct SysTick {
  uint32_t control, reload, value;
};
static volatile struct SysTick* const systick = (struct SysTick*)0xE000E010;
enum { kTickPeriod = 1 << 24, kEnableWithInterrupt = 7 };
static volatile uint32_t periods;

static void count_period(void) { ++periods; }

void chip_restart_counter(void) {
  systick->control = 0;
  periods = 0;
  systick->reload = kTickPeriod - 1;
  systick->value = 0;
  systick->control = kEnableWithInterrupt;
}

int32_t chip_instructions(void) {
  const uint32_t left = systick->value;
  systick->control = 0;
  const uint64_t ticks = (uint64_t)periods * kTickPeriod + (kTickPeriod - left);
  return (int32_t)((ticks * 1000 + TICKS_PER_1000 / 2) / TICKS_PER_1000);
}

void chip_print(const char* text) {
  register int operation __asm__("r0") = 4;  // Semihosting's SYS_WRITE0.
  register const char* argument __asm__("r1") = text;
  __asm__ volatile("bkpt 0xab" : "+r"(operation) : "r"(argument) : "memory");
}

uint32_t* chip_stack_limit(void) { return stack_limit; }

// The C library and C++'s destructors expect these from the start-up files that we leave out.
void* __dso_handle;
void _init(void) {}
void _fini(void) {}

static void fault(void) {
  chip_print("The processor faulted.\n");
  _exit(70);
}

void reset(void) {
#ifdef __ARM_FP
  *(volatile uint32_t*)0xE000ED88 |= 0xFU << 20;  // Turns the FPU on.
  __asm__ volatile("dsb; isb" ::: "memory");
#endif
  memcpy(data_start, data_image, (size_t)(data_end - data_start));
  memset(bss_start, 0, (size_t)(bss_end - bss_start));
  initialise_monitor_handles();
  __libc_init_array();
  exit(main());
}

__attribute__((section(".vectors"), used)) static const struct {
  uint32_t* stack;
  void (*handlers[15])(void);
} vectors = {stack_start, {reset, fault, fault, fault, fault, fault, [14] = count_period}};
