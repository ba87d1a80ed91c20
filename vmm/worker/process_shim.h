/*
 * What stands in for the CPU's own traps inside a guest's process. The guest can overwrite it, and gains
 * nothing.
 */
#pragma once

#include <linux/filter.h>
#include <signal.h>
#include <stdint.h>

#define SHIM_INTERRUPT SIGUSR1

/*
 * The worker's answer to a ring of the doorbell. Any but SHIM_GO is carried out and acknowledged with a byte.
 */
struct shim_order {
    enum {
        SHIM_GO,
        SHIM_MAP,
        SHIM_MAP_HUGE
    } action;
    uint64_t start, end;
};

/* For `doorbell_routine`. */
void shim_doorbell(void);

/* Confines this process, rings once, and enters the guest kernel. The doorbell's socket is JAIL_SHIM_FD. */
_Noreturn void shim_run(const struct sock_fprog *filter, uint64_t entry);
