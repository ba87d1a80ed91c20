/*
 * What the service and a worker say to each other, in the frames of abi.h, around the guest's own messages.
 */
#pragma once

#include "vmm/abi.h"

/* A worker starts as `mayfly-worker kvm|process boot|serve`, with these descriptors and no others. */
enum {
    WORKER_FD_SOCKET = 3,
    WORKER_FD_IMAGE,
    WORKER_FD_SNAPSHOT,
    WORKER_FD_PROGRAM,
    WORKER_FD_END
};

/* The service stops a run by shutting down its side of the socket. */
enum worker_message_type {
    /* To the worker. */
    WORKER_RESTORE = 64, /* with the descriptor of a layer, oldest first, before WORKER_START */
    WORKER_START,        /* struct worker_start */
    WORKER_FOLLOWER,     /* before WORKER_START: another struct worker_start, then a frame of ABI_RUN */
    WORKER_ADOPT,        /* the frames after this are for the next follower */
    WORKER_PAUSE,        /* lasts until the next frame */
    WORKER_RESUME,
    WORKER_SAVE, /* after a kept run. `id` holds the flags below. */

    /* From the worker. Each has a struct worker_report; text may follow it. */
    WORKER_READY = 96, /* it has started, rewound slowly or saved */
    WORKER_USAGE,
    WORKER_IDLE,
    WORKER_ENDED,
    WORKER_FAILED, /* the worker itself cannot go on */
};

enum {
    WORKER_SAVE_NEW_LAYER = 1, /* a descriptor comes with it; else the layer is the one saved to last */
    WORKER_SAVE_WHOLE = 2,     /* the layer must also hold all that the restored ones did */
};

#define FOLLOWERS_MOST 5
#define FOLLOWER_SIZE_MOST 0x2000 /* of its frame of ABI_RUN */
#define FOLLOWED_CPU_NS 1000000   /* a run that takes longer loses its followers */

/* A run that comes this soon after the end of another is in a series, and the next is likely to do so too. */
#define SERIES_GAP_NS 250000

struct worker_start {
    uint64_t cpu_ns;
    uint64_t memory;
    uint16_t keep;      /* in place of a rewind, wait for WORKER_SAVE */
    uint16_t spare_cpu; /* the run may spend a second CPU to save time */
    uint16_t in_series;
    int16_t service_cpu; /* where the service was as it sent this */
};

enum worker_future {
    WORKER_EXITS,
    WORKER_TAKES_RUNS, /* at once */
    WORKER_REWINDS,    /* WORKER_READY will follow */
    WORKER_AWAITS_SAVE,
    WORKER_LEAVES_GUEST, /* the same as WORKER_REWINDS, but within microseconds */
};

struct worker_report {
    uint64_t cpu_ns;
    uint64_t memory;
    uint64_t peak_memory;
    uint64_t inherited_memory; /* kept from earlier runs, and not charged to this one */
    uint64_t timer_ms;
    uint64_t messages_taken;
    uint32_t future; /* enum worker_future */
    uint32_t ending; /* enum vm_ending */
    uint32_t exit_code;
    uint32_t signal;
};

/*
 * A snapshot, and each layer of a session above it, is a sparse memory file of this size. Guest pages lie at
 * their own addresses. The rest of the format is the worker's business.
 */
#define STORE_DEPTH_MOST 16
#define STORE_PAGE_MAP ABI_IMAGE_BASE
#define STORE_SIZE (STORE_PAGE_MAP + ABI_IMAGE_BASE / ABI_PAGE)
