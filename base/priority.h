/* Tells Linux's scheduler what kind of work a thread does. A refusal costs only time. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* For good, the calling thread gives way to others. */
void priority_lower(void);

/*
 * From Linux 6.12, a thread that wakes can take the CPU at once from one with longer time slices. Neither
 * one's share changes. `thread` is 0 for the caller. What it starts inherits the setting.
 */
void priority_set_lengthy(pid_t thread, bool lengthy);
