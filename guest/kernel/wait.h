/*
 * Blocking. There is one CPU, and kernel code is never pre-empted: other threads run only inside wait_until.
 */
#pragma once

#include "guest/kernel/lib.h"
#include "vmm/abi.h"

/* All zeros is an empty queue. */
struct wait_queue {
    struct ring threads;
};

/*
 * Blocks until woken (0), until the monotonic deadline or ABI_FOREVER (-ETIMEDOUT), or until a signal is due
 * (-EINTR). `queue` may be NULL. Callers check their condition again after 0.
 */
int wait_until(struct wait_queue *queue, uint64_t deadline_ns);

/* Blocks until woken. Signals wait too. */
void wait_uninterrupted(struct wait_queue *queue);

void wake_all(struct wait_queue *queue);

/* Lets other threads run and messages arrive. For a poll with no timeout, which a program may spin on. */
void wait_yield(void);
