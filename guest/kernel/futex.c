#include "guest/kernel/clock.h"
#include "guest/kernel/syscall.h"
#include "guest/kernel/thread.h"

#include <linux/futex.h>

static struct wait_queue buckets[64];
static uint64_t last_ticket;

static struct wait_queue *bucket_of(const uint32_t *address)
{
    return &buckets[(uint64_t)address * 0x9e3779b97f4a7c15 >> 58];
}

static struct thread *longest_waiting(const uint32_t *address)
{
    struct thread *longest = NULL;
    RING_FOREACH (link, &bucket_of(address)->threads) {
        struct thread *thread = CONTAINER_OF(link, struct thread, queue_link);
        if (thread->futex == address && (!longest || thread->futex_ticket < longest->futex_ticket))
            longest = thread;
    }
    return longest;
}

static long wake(const uint32_t *address, uint32_t most)
{
    const struct thread *only = most > 1 ? NULL : longest_waiting(address);
    uint32_t woken = 0;
    RING_FOREACH (link, &bucket_of(address)->threads) {
        struct thread *thread = CONTAINER_OF(link, struct thread, queue_link);
        if (thread->futex != address || (only && thread != only))
            continue;
        thread_wake(thread, 0);
        if (++woken >= most)
            break;
    }
    return woken;
}

void futex_wake_one(uint32_t *address)
{
    wake(address, 1);
}

static long wait(const uint32_t *address, int operation, uint32_t expected,
                 const struct __kernel_timespec *timeout)
{
    uint64_t deadline = ABI_FOREVER;
    if (timeout) {
        if (!clock_from_timespec(timeout, &deadline))
            return -EINVAL;
        if ((operation & FUTEX_CMD_MASK) == FUTEX_WAIT)
            deadline += clock_monotonic_ns();
        else if (operation & FUTEX_CLOCK_REALTIME)
            deadline = clock_monotonic_of_realtime(deadline);
    }
    if (*address != expected)
        return -EAGAIN;
    struct thread *thread = thread_current;
    thread->futex = address;
    if (!thread->futex_ticket)
        thread->futex_ticket = ++last_ticket;
    int result = wait_until(bucket_of(address), deadline);
    /*
     * Those who wait for Python's GIL time out and wait again, in step with the tick. Were they to lose their
     * place each time, two threads could pass it between them for ever.
     */
    if (result != -ETIMEDOUT)
        thread->futex_ticket = 0;
    return result == -EINTR && !timeout ? -ERESTART : result;
}

/* Waiters must tolerate spurious wake-ups, so bit sets are ignored and a requeue wakes them all. */
SYSCALL(futex, uint32_t *address, int operation, uint32_t value, const struct __kernel_timespec *timeout)
{
    switch (operation & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
    case FUTEX_WAIT_BITSET:
        return wait(address, operation, value, timeout);
    case FUTEX_WAKE:
    case FUTEX_WAKE_BITSET:
        return wake(address, value);
    case FUTEX_REQUEUE:
    case FUTEX_CMP_REQUEUE:
        return wake(address, UINT32_MAX);
    default:
        return -ENOSYS;
    }
}
