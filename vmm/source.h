/* The image's snapshots, as the sources of workers. They boot in order, or when a run wants one. */
#pragma once

#include "vmm/worker.h"

struct source {
    const struct image_snapshot *recipe;
    enum {
        SOURCE_PENDING,
        SOURCE_BOOTING,
        SOURCE_READY,
        SOURCE_FAILED
    } state;
    int fd;
    struct error failure;

    /* The pool's part. */
    struct worker_list idle; /* the warmest first */
    struct lease_queue waiting;
    unsigned coming; /* workers that are starting or rewinding */
    unsigned failed_starts;
    uint64_t awaited_until_ns; /* a worker that has just run is warmer than any idle one, and almost ready */
};

/* In the image's order. */
extern struct source *sources;
extern size_t source_count;

/* `settled` is called as each becomes ready or fails, perhaps from inside this or source_want. */
bool sources_start(const struct pool_config *config, void (*settled)(struct source *source),
                   struct error *error);

/* Boots it, unless that has begun. */
void source_want(struct source *source);

/* Itself or, if it has failed, a leaner one in its language. NULL if there is none. */
struct source *source_standing_for(struct source *wanted);
