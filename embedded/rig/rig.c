#include "rig.h"

#include <malloc.h>
#include <stddef.h>
#include <string.h>

#include "chip.h"

static int32_t counting_overhead, heap_before_main;

__attribute__((noipa)) void rig_count_begin(void) { chip_restart_counter(); }
__attribute__((noipa)) int32_t rig_count_end(void) {
  return chip_instructions() - counting_overhead;
}

__attribute__((constructor(101))) static void calibrate(void) {
  rig_count_begin();
  counting_overhead = rig_count_end();
  heap_before_main = rig_heap_peak();
}

static const uint32_t kPaint = 0xC5A3961DU;
static uint32_t* stack_top;

void rig_stack_begin(void) {
  stack_top = __builtin_dwarf_cfa();
  volatile uint32_t* word = chip_stack_limit();
  volatile uint32_t own_frame = 0;
  while (word < &own_frame) *word++ = kPaint;
}

int32_t rig_stack_end(void) {
  const uint32_t* word = chip_stack_limit();
  while (*word == kPaint) ++word;
  return (int32_t)((const char*)stack_top - (const char*)word);
}

// The linker's --wrap sends the program's calls here.
void* __real_malloc(size_t bytes);
void* __real_calloc(size_t count, size_t size);
void* __real_realloc(void* block, size_t bytes);

static int32_t allocations;

void* __wrap_malloc(size_t bytes) {
  ++allocations;
  return __real_malloc(bytes);
}

void* __wrap_calloc(size_t count, size_t size) {
  ++allocations;
  return __real_calloc(count, size);
}

void* __wrap_realloc(void* block, size_t bytes) {
  ++allocations;
  return __real_realloc(block, bytes);
}

int32_t rig_allocations(void) { return allocations; }

// These allocators never give memory back, so the heap's size is its peak.
int32_t rig_heap_peak(void) { return (int32_t)mallinfo().arena - heap_before_main; }

static void report_bits(const char* mark, const char* name, uint32_t bits) {
  char text[] = " 00000000\n";
  for (int i = 8; i > 0; --i, bits >>= 4) text[i] = "0123456789abcdef"[bits & 15];
  chip_print(mark);
  chip_print(name);
  chip_print(text);
}

void rig_report(const char* name, int32_t value) { report_bits("@i ", name, (uint32_t)value); }

void rig_report_floats(const char* name, const float* values, int count) {
  for (int i = 0; i < count; ++i) {
    uint32_t bits;
    memcpy(&bits, &values[i], sizeof bits);
    report_bits("@f ", name, bits);
  }
}
