/* The names and sizes of the files that a session was given, for /v1/describe. Safe on any thread. */
#pragma once

#include "service/files/inputs.h"

#include <stdatomic.h>

/* It never changes. */
struct manifest {
    atomic_uint references;
    struct input_list list; /* in order of path. The contents have only a size. */
};

/*
 * A new one, in which `added` replaces files of the same path. `earlier` may be NULL. NULL if out of memory.
 */
struct manifest *manifest_merge(const struct manifest *earlier, const struct input_list *added);

/* Both take NULL. */
struct manifest *manifest_retain(struct manifest *manifest);
void manifest_release(struct manifest *manifest);
