/* Random.seed makes three serial passes over the state, which a small run would feel. This makes one. */
#include "guest/runtime/python/twisters.h"

#include <sys/random.h>

enum {
    STATE_BYTES = 624 * 4,
    STREAMS = 4
};

static char **states;
static size_t count;

int twisters_add(void *state)
{
    char **grown = reallocarray(states, count + 1, sizeof *states);
    if (!grown) {
        PyErr_NoMemory();
        return -1;
    }
    states = grown;
    states[count++] = state;
    return 0;
}

/* SplitMix64, by Steele, Lea and Flood. */
static uint64_t next_in(uint64_t *stream)
{
    uint64_t bits = *stream += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

void twisters_reseed(void)
{
    for (size_t index = 0; index < count; index++) {
        uint64_t streams[STREAMS];
        if (getrandom(streams, sizeof streams, 0) != sizeof streams)
            abort();
        for (size_t word = 0; word < STATE_BYTES / sizeof streams[0]; word++) {
            uint64_t bits = next_in(&streams[word % STREAMS]);
            memcpy(states[index] + word * sizeof bits, &bits, sizeof bits);
        }
    }
}
