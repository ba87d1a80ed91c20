/* The limits that control groups, of either version, put on this process. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define CGROUP_MOST_LEVELS 16

/* The directories of our group and of those above it, nearest first. */
struct cgroup {
    int directories[CGROUP_MOST_LEVELS];
    size_t count;
    int version;
};

struct memory_room {
    uint64_t limit;
    uint64_t available; /* counts the page cache, which the kernel gives up */
};

/* `process` is /proc/self. With no such controller, the group has no levels and sets no limit. */
void cgroup_open(struct cgroup *group, const char *process, const char *controller);
void cgroup_close(struct cgroup *group);

/* Closes the levels that limit memory to no less than `host_total`, so that they cost no reading. */
void cgroup_keep_limiting(struct cgroup *group, uint64_t host_total);

/* Lowers `room` to what the tightest level leaves. */
void cgroup_limit_memory(const struct cgroup *group, struct memory_room *room);

/* Lowers `cpus` to the tightest quota, rounded up. */
void cgroup_limit_cpus(const struct cgroup *group, unsigned *cpus);

/* How many CPUs this process may keep busy, by its affinity and its group's quota. */
unsigned cgroup_count_cpus(void);
