#include "vmm/worker/placement.h"

#include "base/clock.h"

#include <sched.h>

#define KEPT_NS NS_PER_MS
#define CROWDED_NS (200 * NS_PER_MS)

struct thread {
    pid_t id;
    int barred_from;
};

static struct thread guest = {0, NO_CPU}, relay = {0, NO_CPU};
static cpu_set_t allowed;
static _Atomic uint64_t crowded_until_ns;

void placement_prepare(pid_t relay_thread)
{
    relay.id = relay_thread;
    sched_getaffinity(0, sizeof allowed, &allowed);
}

/* A refusal costs only time. */
static void bar(struct thread *thread, int cpu)
{
    if (thread->barred_from == cpu)
        return;
    thread->barred_from = cpu;
    cpu_set_t others = allowed;
    if (cpu != NO_CPU)
        CPU_CLR(cpu, &others);
    sched_setaffinity(thread->id, sizeof others, &others);
}

void placement_keep_off(int cpu)
{
    bar(&guest, cpu);
}

void placement_yield(void)
{
    uint64_t before = clock_now_ns();
    sched_yield();
    uint64_t after = clock_now_ns();
    if (after - before > KEPT_NS)
        crowded_until_ns = after + CROWDED_NS;
}

bool placement_is_crowded(void)
{
    return clock_now_ns() < crowded_until_ns;
}

void placement_part_threads(void)
{
    bar(&relay, sched_getcpu());
}
