/* The Mersenne Twisters that a snapshot holds, such as the one behind `random`'s functions. */
#pragma once

#include "guest/runtime/python/objects.h"

/* `state` is the place of one's 624 words, which must stay there. Returns 0, or -1 with an exception. */
EXPORTED int twisters_add(void *state);

EXPORTED void twisters_reseed(void);
