/*
 * Bounds the arguments and answers that the service holds, for each run and for all. For the loop's thread.
 */
#pragma once

#include "base/slice.h"

#define ALLOWANCE_PER_RUN (512 * MIB)
#define ALLOWANCE_IN_ALL (1024 * MIB)
#define ALLOWANCE_ASSURED (256 * KIB) /* what a run may hold whatever the others do */

/* One run's. All zeros is an empty one. */
struct allowance {
    size_t held;
};

/* False, with nothing taken, if there is no room. */
bool allowance_take(struct allowance *allowance, size_t bytes);
void allowance_return(struct allowance *allowance, size_t bytes);
