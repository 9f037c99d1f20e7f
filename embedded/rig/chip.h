// What rig.c needs from each architecture.
#ifndef MOONLET_CHIP_H
#define MOONLET_CHIP_H

#include <stdint.h>

void chip_restart_counter(void);
int32_t chip_instructions(void);
void chip_print(const char* text);
uint32_t* chip_stack_limit(void);

#endif
