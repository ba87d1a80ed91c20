/*
 * A periodic signal that takes the CPU from a guest. It keeps going between runs that follow each other
 * closely.
 */
#pragma once

#include <stdbool.h>

void tick_prepare(void);

/* Call it before each entry to the guest. */
void tick_keep_going(void);

/* Call it when a tick has interrupted a wait. Ticks stop, and so does the guest, until the next entry. */
void tick_rest(void);

/* Whether there has been a tick since the last call. */
bool tick_take(void);
