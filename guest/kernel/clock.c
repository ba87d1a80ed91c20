/* Time is the host's last reading, carried forward by the time-stamp counter. */
#include "guest/kernel/clock.h"

#include "guest/kernel/host.h"
#include "guest/kernel/syscall.h"
#include "guest/kernel/thread.h"

#include <linux/time.h>

#define LONGEST_SECONDS (INT64_MAX / NS_PER_SECOND / 2)
#define DRIFT_MOST_NS 2000000

static uint64_t base_ticks;
static uint64_t base_ns;
static uint64_t ns_per_tick; /* 32.32 fixed point */
static uint64_t latest_ns;
static uint64_t latest_cpu_ns;
static uint64_t earlier_runs_cpu_ns;

static uint64_t estimate(void)
{
    uint64_t ticks = __builtin_ia32_rdtsc() - base_ticks;
    return base_ns + ((int64_t)ticks < 0 ? 0 : (uint64_t)((unsigned __int128)ticks * ns_per_tick >> 32));
}

static void adopt_host_time(void)
{
    base_ticks = __builtin_ia32_rdtsc();
    base_ns = MAILBOX->monotonic_ns;
}

/*
 * The host's reading is older than now by however long the entry took, so an estimate a little ahead stands.
 */
void clock_synchronise(void)
{
    if (estimate() - MAILBOX->monotonic_ns > DRIFT_MOST_NS)
        adopt_host_time();
}

void clock_begin_run(void)
{
    ns_per_tick = (1000000UL << 32) / MAILBOX->tsc_khz;
    earlier_runs_cpu_ns = latest_cpu_ns;
    adopt_host_time();
}

uint64_t clock_monotonic_ns(void)
{
    uint64_t now = estimate();
    if (now < MAILBOX->monotonic_ns) {
        adopt_host_time();
        now = base_ns;
    }
    latest_ns = MAX(latest_ns, now);
    return latest_ns;
}

uint64_t clock_realtime_ns(void)
{
    return clock_monotonic_ns() + MAILBOX->realtime_offset_ns;
}

uint64_t clock_monotonic_of_realtime(uint64_t realtime_ns)
{
    return realtime_ns > MAILBOX->realtime_offset_ns ? realtime_ns - MAILBOX->realtime_offset_ns : 0;
}

uint64_t clock_cpu_ns(void)
{
    int64_t since_reading = (int64_t)(clock_monotonic_ns() - MAILBOX->monotonic_ns);
    uint64_t now = earlier_runs_cpu_ns + MAILBOX->cpu_ns + (uint64_t)MAX(since_reading, 0);
    latest_cpu_ns = MAX(latest_cpu_ns, now);
    return latest_cpu_ns;
}

/* A negative id, from pthread_getcpuclockid or clock_getcpuclockid, holds the id of a thread or process. */
static bool read_cpu_clock(int clock, uint64_t *now_ns)
{
    const struct thread *thread = thread_find(~(clock >> 3));
    if (thread)
        *now_ns = clock & 4 ? thread_cpu_ns(thread) : clock_cpu_ns();
    return thread;
}

bool clock_read(int clock, uint64_t *now_ns)
{
    switch (clock) {
    case CLOCK_REALTIME:
    case CLOCK_REALTIME_COARSE:
    case CLOCK_TAI:
        *now_ns = clock_realtime_ns();
        return true;
    case CLOCK_MONOTONIC:
    case CLOCK_MONOTONIC_RAW:
    case CLOCK_MONOTONIC_COARSE:
    case CLOCK_BOOTTIME:
        *now_ns = clock_monotonic_ns();
        return true;
    case CLOCK_PROCESS_CPUTIME_ID:
        *now_ns = clock_cpu_ns();
        return true;
    case CLOCK_THREAD_CPUTIME_ID:
        *now_ns = thread_cpu_ns(thread_current);
        return true;
    default:
        return clock < 0 && read_cpu_clock(clock, now_ns);
    }
}

bool clock_from_timespec(const struct __kernel_timespec *time, uint64_t *ns)
{
    if (time->tv_sec < 0 || (uint64_t)time->tv_nsec >= NS_PER_SECOND)
        return false;
    *ns = MIN((uint64_t)time->tv_sec, LONGEST_SECONDS) * NS_PER_SECOND + (uint64_t)time->tv_nsec;
    return true;
}

struct __kernel_timespec clock_to_timespec(uint64_t ns)
{
    return (struct __kernel_timespec){(long long)(ns / NS_PER_SECOND), (long long)(ns % NS_PER_SECOND)};
}

struct __kernel_old_timeval clock_to_timeval(uint64_t ns)
{
    return (struct __kernel_old_timeval){(long)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND / 1000)};
}

long clock_get_time(int clock, struct __kernel_timespec *time)
{
    uint64_t now;
    if (!clock_read(clock, &now))
        return -EINVAL;
    *time = clock_to_timespec(now);
    return 0;
}

long clock_get_time_of_day(struct __kernel_old_timeval *time)
{
    if (time)
        *time = clock_to_timeval(clock_realtime_ns());
    return 0;
}

long clock_get_seconds(long *seconds)
{
    long now = (long)(clock_realtime_ns() / NS_PER_SECOND);
    if (seconds)
        *seconds = now;
    return now;
}

SYSCALL(clock_gettime, int clock, struct __kernel_timespec *time)
{
    return clock_get_time(clock, time);
}

SYSCALL(gettimeofday, struct __kernel_old_timeval *time)
{
    return clock_get_time_of_day(time);
}

SYSCALL(time, long *seconds)
{
    return clock_get_seconds(seconds);
}

SYSCALL(clock_getres, int clock, struct __kernel_timespec *resolution)
{
    uint64_t now;
    if (!clock_read(clock, &now))
        return -EINVAL;
    if (resolution)
        *resolution = clock_to_timespec(1);
    return 0;
}

SYSCALL_RETURNS(clock_settime, -EPERM)
SYSCALL_RETURNS(settimeofday, -EPERM)
