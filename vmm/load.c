#include "vmm/load.h"

#include "base/clock.h"
#include "vmm/lease.h"

static unsigned busy_count;
static uint64_t last_end_ns, last_cpu_ns;

void load_count(bool *counted, bool wants_cpu)
{
    busy_count = busy_count - *counted + wants_cpu;
    *counted = wants_cpu;
}

void load_note_end(uint64_t cpu_ns)
{
    last_end_ns = clock_now_ns();
    last_cpu_ns = cpu_ns;
}

bool load_has_spare_cpu(void)
{
    return busy_count < pool_cpus();
}

bool load_is_a_series(void)
{
    return clock_now_ns() - last_end_ns < SERIES_GAP_NS;
}

bool load_is_of_brief_runs(void)
{
    return last_cpu_ns < FOLLOWED_CPU_NS / 2;
}
