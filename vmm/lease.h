/* How a run gets a worker from the pool, and gives it back. */
#pragma once

#include "vmm/worker.h"

struct lease {
    /* One of these is called, perhaps from inside lease_request. */
    void (*granted)(struct lease *lease, struct worker *worker);
    void (*refused)(struct lease *lease, const char *reason);

    struct source *source;
    enum {
        LEASE_NONE,
        LEASE_WAITING,
        LEASE_BRISK
    } state;
    TAILQ_ENTRY(lease) entry;
    uint64_t granted_at_ns;
};

/* Asks for a clean worker. If that snapshot failed to boot, a leaner one serves. */
void lease_request(struct lease *lease, int snapshot);

/* Withdraws a request, or says that the run now waits or is over, and so leaves its CPU to another. */
void lease_relax(struct lease *lease);

/* Takes back a worker whose run has ended. */
void pool_take_back(struct worker *worker, enum worker_future future);

unsigned pool_cpus(void);

/* The snapshot that the worker maps. */
int pool_snapshot_of(const struct worker *worker);

/* Keeps a session's worker warm while there is room. Its handler's `lost` is called when there is not. */
void pool_park(struct worker *worker);
