#include "vmm/worker/placement.h"

#include <sched.h>

struct thread {
    pid_t id;
    int barred_from;
};

static struct thread guest = {0, NO_CPU}, relay = {0, NO_CPU};
static cpu_set_t allowed;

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

void placement_part_threads(void)
{
    bar(&relay, sched_getcpu());
}
