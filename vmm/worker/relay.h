/*
 * A second thread, which serves the guest's calls while the guest stays on its CPU. Leaving KVM_RUN can cost
 * more than a small run or a quick tool call does, and on many hosts it also flushes the branch predictor.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* What the relay waits for next, besides the guest's bell. */
enum relay_next {
    RELAY_RESTS,
    RELAY_AWAITS_INPUT, /* from the service */
    RELAY_LISTENS,      /* for a call that follows at once */
    RELAY_SENDS_RESULT, /* what channel_hand_off left it, and then awaits a run */
    RELAY_AWAITS_RUN,   /* and then listens for as long as a small one takes */
};

struct relay {
    int bell; /* the eventfd that wakes it */
    pid_t thread;
};

struct relay relay_start(void);

/* Until relay_close, all of the worker's state belongs to `serve`, which must not block. */
void relay_open(enum relay_next (*serve)(void *owner), void *owner);
void relay_close(void);

/* Whether it stays awake for the next run. */
void relay_expect_runs(bool expected);
