#include "base/priority.h"

#include "base/clock.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SHORT_SLICE_NS 400000
#define LONG_SLICE_NS (20 * NS_PER_MS)
enum {
    NICER_BY = 5
};

/* From sched_setattr(2). The C library and the kernel's headers do not agree on who declares it. */
struct attributes {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime, deadline, period;
};

void priority_lower(void)
{
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICER_BY);
}

void priority_set_lengthy(pid_t thread, bool lengthy)
{
    struct attributes attributes;
    if (syscall(SYS_sched_getattr, thread, &attributes, sizeof attributes, 0) != 0)
        return;
    attributes.runtime = lengthy ? LONG_SLICE_NS : SHORT_SLICE_NS;
    syscall(SYS_sched_setattr, thread, &attributes, 0);
}
