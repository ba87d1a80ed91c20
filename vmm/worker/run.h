/* One run: enter the guest, answer its calls and hold it to its limits, until it ends. */
#pragma once

#include "vmm/protocol.h"

#include <stdbool.h>

struct run_result {
    struct worker_report report;
    const char *detail;            /* for VM_BROKEN */
    uint64_t used_ends[ABI_AREAS]; /* for VM_FINISHED, as the guest gave them */
    bool reported;                 /* by the relay, while the guest was still on the CPU */
};

/* The guest's last frames and WORKER_ENDED are queued, but may not have been sent. */
struct run_result run_guest(const struct worker_start *start, bool is_follower, uint64_t tsc_khz);
