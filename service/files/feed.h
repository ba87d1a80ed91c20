/* Sends a run its /input, a little at a time, so that a large file neither blocks the loop nor is doubled. */
#pragma once

#include "base/loop.h"
#include "service/files/inputs.h"
#include "vmm/vm.h"

/* Lives inside its owner, which fills in the first part and zeroes the rest. */
struct input_feed {
    struct vm *vm;
    const struct mount_list *mounts;
    /*
     * Sent in order, and a later file replaces an earlier one: a session's, then a run's. Either may be NULL.
     */
    const struct input_list *lists[2];
    void (*done)(void *owner); /* time to send ABI_RUN */
    void *owner;

    size_t list, file, offset;
    bool waiting;
    struct event timer;
};

/* With small inputs or none, `done` is called before this returns. The lists must last until `done`. */
void input_feed_start(struct input_feed *feed);

/* Call it when the vm ends. Harmless on a feed that is done, or all zeros. */
void input_feed_stop(struct input_feed *feed);
