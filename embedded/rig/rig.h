// What a program on an emulated chip can measure and tell the host. It is C, and also C++.
#ifndef MOONLET_RIG_H
#define MOONLET_RIG_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// The instructions executed between the two calls, without those of the calls themselves.
void rig_count_begin(void);
int32_t rig_count_end(void);

// The most bytes of stack below the caller's frame that were written between the two calls.
// To count a function's own variables, call it from here and keep it from being inlined.
void rig_stack_begin(void);
int32_t rig_stack_end(void);

// Since the start: calls of malloc, calloc, realloc and new, and the most bytes that the heap has
// taken, with the allocator's headers and holes, and the C library's buffers if printf was used.
int32_t rig_allocations(void);
int32_t rig_heap_peak(void);

// Each adds to the list of that name in the host's `Report`. Floats arrive bit for bit.
void rig_report(const char* name, int32_t value);
void rig_report_floats(const char* name, const float* values, int count);

#ifdef __cplusplus
}
#endif

#endif
