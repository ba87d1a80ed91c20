/* How a run gets a worker from the pool, and gives it back. */
#pragma once

#include "vmm/protocol.h"

#include <stdbool.h>
#include <sys/queue.h>

struct worker;

struct lease {
    /* One of these two is called, perhaps from inside lease_request. */
    void (*granted)(struct lease *lease, struct worker *worker);
    void (*refused)(struct lease *lease, const char *reason);

    /* Unless this is NULL, the run may join others that have the same in a convoy. */
    const void *convoy_key;
    void (*send_ahead)(struct lease *lease, struct worker *worker);
    struct convoy *convoy; /* the one that it follows in, until `granted` has returned */

    struct source *source;
    struct lease_queue *queue;
    TAILQ_ENTRY(lease) entry;
    uint64_t granted_at_ns;
};

struct lease_queue {
    TAILQ_HEAD(lease_list, lease) leases;
    unsigned count;
};

/* Takes it from its queue, and puts it in `queue` unless that is NULL. */
static inline void lease_move(struct lease *lease, struct lease_queue *queue, bool to_front)
{
    if (lease->queue) {
        TAILQ_REMOVE(&lease->queue->leases, lease, entry);
        lease->queue->count--;
    }
    lease->queue = queue;
    if (!queue)
        return;
    if (!queue->count++)
        TAILQ_INIT(&queue->leases);
    if (to_front)
        TAILQ_INSERT_HEAD(&queue->leases, lease, entry);
    else
        TAILQ_INSERT_TAIL(&queue->leases, lease, entry);
}

/* Asks for a clean worker. If that snapshot failed to boot, a leaner one serves. */
void lease_request(struct lease *lease, int snapshot);

/* Withdraws a request, or says that the run now waits or is over, and so leaves its CPU to another. */
void lease_relax(struct lease *lease);

/* Takes back a worker whose run has ended. */
void pool_take_back(struct worker *worker, enum worker_future future);

/* Finds other workers for the runs that were to follow on this one. See convoy_disband. */
void pool_reroute(struct worker *worker, bool worker_knows);

unsigned pool_cpus(void);

/* The snapshot that the worker maps. */
int pool_snapshot_of(const struct worker *worker);

/* Keeps a session's worker warm while there is room. Its handler's `lost` is called when there is not. */
void pool_park(struct worker *worker);
