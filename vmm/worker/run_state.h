/* What is known of the run in progress, and its limits. Both threads that serve a guest use this. */
#pragma once

#include "vmm/vm.h"
#include "vmm/worker/run.h"

/* After each failure in a row, twice as many chances are let pass. */
struct backoff {
    unsigned failures;
    unsigned to_pass;
};

struct run {
    struct worker_start limits;
    struct run_result result;
    struct worker_report told; /* the last report sent */
    bool ended;
    bool told_idle;
    uint64_t first_cpu_ns;
    uint64_t paused_ns;

    uint64_t asked_at_ns; /* when the guest last sent anything */
    uint64_t quick_reply_at_ns;
    enum {
        REPLIES_IN_DOUBT,
        REPLIES_QUICK,
        REPLIES_SLOW
    } replies;
    struct backoff waits;
    bool relay_awaits_reply;
    uint64_t cpu_ns_when_asked;
    uint64_t waiting_cpu_ns; /* spent waiting on the relay, and so not charged */
};

/* Starts the count of CPU time and memory. */
void run_start_meters(struct run *run);

/* Only the first ending counts. */
void run_end(struct run *run, enum vm_ending ending, const char *detail);

/* These bring the report up to date, and end a run that is over its limit. */
void run_check_cpu(struct run *run);
void run_check_memory(struct run *run);

/* Queues the outbox for the service. False if it was malformed, which ends the run. */
bool run_collect(struct run *run);

/* Moves the frames that have been read into the inbox, up to any of the service's own. False if none. */
bool run_deliver(struct run *run);

/* Queues WORKER_ENDED. */
void run_report_end(struct run *run, bool guest_is_still);
