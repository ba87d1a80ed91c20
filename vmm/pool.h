/* The workers, and the snapshots that they start from. There is one pool, on the event loop. */
#pragma once

#include "base/error.h"
#include "vmm/image.h"

#include <stdint.h>

enum isolation {
    ISOLATION_KVM,
    ISOLATION_PROCESS
};

struct pool_config {
    const struct image *image;
    const char *worker_path; /* the mayfly-worker program */
    enum isolation isolation;
    unsigned max_vms;
    unsigned cpus; /* that the service and its workers can keep busy */
    bool lazy;     /* Each snapshot but the first boots only when a run wants it. */
    /* Called once for each snapshot. `failure` is NULL, or says why it did not boot. */
    void (*snapshot_done)(const struct image_snapshot *snapshot, const char *failure);
};

/* Boots the image's first snapshot, then the others behind it. Runs may be started at once. */
bool pool_start(const struct pool_config *config, struct error *error);

/* Ends every worker and waits for them. No more events are delivered. */
void pool_stop(void);

/* For when memory is short: ends the workers that have no run, but for one. */
void pool_trim(void);

/* Whether a run on this snapshot would not have to wait for it to boot. */
bool pool_snapshot_ready(int snapshot);

struct pool_stats {
    unsigned workers; /* processes, in any state */
    unsigned idle;
    uint64_t started;    /* workers started so far */
    uint64_t sent_ahead; /* runs, so far */
    uint64_t snapshot_bytes;
    uint64_t state_bytes;    /* held by sessions' saved states */
    uint64_t resident_bytes; /* workers' private memory, as each last reported it */
};

struct pool_stats pool_stats(void);

/* Whether this process can create a VM. If not, `error` gives the cause and the cure. */
bool pool_probe_kvm(struct error *error);
