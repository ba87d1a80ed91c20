/* One run in one clean VM, as the service sees it. All that comes out of it is untrusted. */
#pragma once

#include "base/slice.h"
#include "vmm/abi.h"

struct vm;
struct vm_state;

struct vm_message {
    uint16_t type; /* enum abi_message_type */
    uint16_t channel;
    uint32_t id;
    struct slice payload;
};

enum vm_ending {
    VM_FINISHED,  /* the runtime sent ABI_RESULT. Only this ending advances a vm_state. */
    VM_EXITED,    /* the program called _exit: see `exit_code` */
    VM_SIGNALLED, /* see `signal` */
    VM_CPU_LIMIT,
    VM_MEMORY_LIMIT,
    VM_STOPPED, /* by vm_stop */
    VM_BROKEN,  /* the guest or its worker broke the protocol, or died: see `detail` */
};

struct vm_outcome {
    enum vm_ending ending;
    int exit_code;
    int signal;
    const char *detail;
    uint64_t cpu_ns;
    uint64_t peak_memory;
};

/* Called from the loop, never from inside a vm_ function. Arguments last only for the call. */
struct vm_events {
    /* A whole message, with a type up to ABI_LAST_FROM_GUEST. Nothing else about it has been checked. */
    void (*message)(void *owner, const struct vm_message *message);
    /* The guest has read all that was sent, and every thread waits: for `timer_ms`, or ABI_FOREVER. */
    void (*idle)(void *owner, uint64_t timer_ms);
    /* The last event, which always comes. The vm is freed when it returns. */
    void (*ended)(void *owner, const struct vm_outcome *outcome);
};

struct vm_request {
    int snapshot;           /* from image_pick_snapshot; unused if `state` has been advanced before */
    struct vm_state *state; /* NULL for a one-shot run. One run at a time may use a state. */
    /* A worker may hold the code of several runs at once, but only if this is the same. */
    const void *tenant;
    uint64_t cpu_ms;
    uint64_t memory_mb;
};

/*
 * Begins a run; follow it with vm_send of any inputs and then ABI_RUN, and after that only of replies. The
 * run waits if no worker is ready. Keeping within max_vms, and the wall clock, are the caller's business.
 * NULL if out of memory.
 */
struct vm *vm_start(const struct vm_request *request, const struct vm_events *events, void *owner);

/* Queues a message whose payload is `message->payload` and then `tail`. Both are copied. */
void vm_send(struct vm *vm, const struct vm_message *message, struct slice tail);

/* Bytes queued that the guest has not taken. A caller that makes replies on demand must bound this. */
size_t vm_backlog(const struct vm *vm);

/* While held, no event is delivered, and the guest stalls once it has filled the socket. */
void vm_hold(struct vm *vm, bool held);

/* While paused the vm is held, uses no CPU, and its monotonic clock stands still. */
void vm_pause(struct vm *vm, bool paused);

/* While frozen the vm gets no CPU, but its clocks go on. vm_stop and the end of the run thaw it. */
void vm_freeze(struct vm *vm, bool frozen);

struct vm_usage {
    uint64_t cpu_ns;
    uint64_t memory;
    uint64_t peak_memory;
    bool waiting; /* as far as is known, it wants no CPU */
};

/* As last reported: at each 1 MiB of change or 20 ms of CPU, and at each wait. */
struct vm_usage vm_usage(const struct vm *vm);

/*
 * Ends the run, even if held or paused. Output so far still arrives, then `ended`. A state is not advanced.
 */
void vm_stop(struct vm *vm);

/* ---- Sessions: memory and registers that last from one run to the next ---- */

/* NULL if out of memory. */
struct vm_state *vm_state_create(void);

/* An independent copy, which shares unchanged pages. No run may be using `state`. NULL on failure. */
struct vm_state *vm_state_fork(struct vm_state *state);

/*
 * Called after VM_FINISHED, from inside `ended`, to undo that run after all. If it is not called there,
 * the run stands.
 */
void vm_state_roll_back(struct vm_state *state);

/* Whether its worker died while saving a run that had been reported as finished. Runs on it are VM_BROKEN. */
bool vm_state_lost(const struct vm_state *state);

uint64_t vm_state_bytes(const struct vm_state *state);

/* No run may be using it. Takes NULL. */
void vm_state_free(struct vm_state *state);
