/*
 * Which CPUs the worker's two threads may use. Left alone, Linux often wakes the relay, the service or the
 * caller behind a guest that is spinning, or the guest beside them, and from then on keeps them there.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum {
    NO_CPU = -1
};

void placement_prepare(pid_t relay_thread);

/* Bars the calling thread, which runs the guest, from this one CPU, or from NO_CPU. */
void placement_keep_off(int cpu);

/* Lets others run, in a spin. */
void placement_yield(void);

/*
 * Whether something else has lately kept a CPU that a spin gave up. To spin is then worse than to sleep,
 * since Linux hurries only to a thread that wakes.
 */
bool placement_is_crowded(void);

/* Keeps the relay off the CPU that the calling thread is on. */
void placement_part_threads(void);
