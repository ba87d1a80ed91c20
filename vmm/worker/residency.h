/* Which memory the guest has made its own, from the /proc files of the process that holds it. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/*
 * 0 stands for the worker itself. Private memory that the process has now is not counted, but for `counted`.
 */
void residency_watch(pid_t pid, uint64_t counted);

uint64_t residency_private_bytes(void);

/*
 * A rewind has kept this much. From now on the count above leaves it out, but for what any run would write.
 */
void residency_inherit(uint64_t bytes);
uint64_t residency_inherited_bytes(void);

/* Calls `visit` for each run of pages that are private to the guest, whether in memory or in swap. */
void residency_visit(uint64_t start, uint64_t end, void (*visit)(uint64_t start, uint64_t end));
