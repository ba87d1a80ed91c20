#include "service/cgroup.h"

#include "service/small_file.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

static const struct {
    const char *limit;
    const char *throttle;
    const char *usage;
    const char *caches[2];
} memory_files[] = {
    [1] = {"memory.limit_in_bytes",
           NULL,
           "memory.usage_in_bytes",
           {"\ntotal_inactive_file ", "\ntotal_active_file "}},
    [2] = {"memory.max", "memory.high", "memory.current", {"\ninactive_file ", "\nactive_file "}},
};

static bool has_word(const char *list, const char *word)
{
    for (const char *at = list; (at = strstr(at, word)); at++) {
        if ((at == list || at[-1] == ',') && (at[strlen(word)] == ',' || at[strlen(word)] == '\0'))
            return true;
    }
    return false;
}

static FILE *open_in(const char *directory, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", directory, name);
    return fopen(path, "re");
}

/* The version of the hierarchy that has the controller, or 0. A line is ID:CONTROLLERS:PATH. */
static int find_membership(const char *process, const char *controller, char path[PATH_MAX])
{
    FILE *file = open_in(process, "cgroup");
    int version = 0;
    char line[PATH_MAX];
    while (file && version != 1 && fgets(line, sizeof line, file)) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        if (rest && (!*controllers || has_word(controllers, controller))) {
            version = *controllers ? 1 : 2;
            snprintf(path, PATH_MAX, "%s", strsep(&rest, "\n"));
        }
    }
    if (file)
        fclose(file);
    return version;
}

/* Opens `path` under the mount point, and each directory between the two. */
static void open_levels(struct cgroup *group, const char *mount_point, const char *path)
{
    char directory[2 * PATH_MAX];
    snprintf(directory, sizeof directory, "%s%s", mount_point, strcmp(path, "/") == 0 ? "" : path);
    while (group->count < CGROUP_MOST_LEVELS) {
        int fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (fd >= 0)
            group->directories[group->count++] = fd;
        char *slash = strrchr(directory + strlen(mount_point), '/');
        if (!slash)
            return;
        *slash = '\0';
    }
}

void cgroup_open(struct cgroup *group, const char *process, const char *controller)
{
    char path[PATH_MAX];
    *group = (struct cgroup){.version = find_membership(process, controller, path)};
    FILE *file = group->version ? open_in(process, "mountinfo") : NULL;
    char line[2 * PATH_MAX];
    while (file && group->count == 0 && fgets(line, sizeof line, file)) {
        char root[1024], mount_point[1024], type[32], settings[256];
        const char *tail = strstr(line, " - ");
        if (!tail || sscanf(line, "%*s %*s %*s %1023s %1023s", root, mount_point) != 2 ||
            sscanf(tail, " - %31s %*s %255s", type, settings) != 2)
            continue;
        if (group->version == 1 ? strcmp(type, "cgroup") != 0 || !has_word(settings, controller)
                                : strcmp(type, "cgroup2") != 0)
            continue;
        /* A container often has only its own part of the hierarchy mounted. */
        size_t hidden = strcmp(root, "/") == 0 ? 0 : strlen(root);
        open_levels(group, mount_point, strncmp(path, root, hidden) == 0 ? path + hidden : "");
    }
    if (file)
        fclose(file);
}

void cgroup_close(struct cgroup *group)
{
    while (group->count > 0)
        close(group->directories[--group->count]);
}

/* UINT64_MAX where there is no such file, and for "max". */
static uint64_t read_number(int directory, const char *name)
{
    char text[64];
    return name ? small_file_number(small_file_peek(directory, name, text, sizeof text), "", UINT64_MAX)
                : UINT64_MAX;
}

static uint64_t memory_limit_of(const struct cgroup *group, int directory)
{
    uint64_t limit = read_number(directory, memory_files[group->version].limit);
    uint64_t throttle = read_number(directory, memory_files[group->version].throttle);
    return MIN(limit, throttle);
}

void cgroup_keep_limiting(struct cgroup *group, uint64_t host_total)
{
    size_t kept = 0;
    for (size_t i = 0; i < group->count; i++) {
        if (memory_limit_of(group, group->directories[i]) < host_total)
            group->directories[kept++] = group->directories[i];
        else
            close(group->directories[i]);
    }
    group->count = kept;
}

void cgroup_limit_memory(const struct cgroup *group, struct memory_room *room)
{
    for (size_t i = 0; i < group->count; i++) {
        int directory = group->directories[i];
        uint64_t limit = memory_limit_of(group, directory);
        uint64_t usage = read_number(directory, memory_files[group->version].usage);
        if (limit == UINT64_MAX || usage == UINT64_MAX)
            continue;
        char text[4096];
        small_file_peek(directory, "memory.stat", text, sizeof text);
        const char *const *caches = memory_files[group->version].caches;
        uint64_t cached = small_file_number(text, caches[0], 0) + small_file_number(text, caches[1], 0);
        usage -= MIN(usage, cached);
        room->limit = MIN(room->limit, limit);
        room->available = MIN(room->available, limit - MIN(limit, usage));
    }
}

void cgroup_limit_cpus(const struct cgroup *group, unsigned *cpus)
{
    for (size_t i = 0; i < group->count; i++) {
        int directory = group->directories[i];
        char text[64];
        small_file_peek(directory, group->version == 1 ? "cpu.cfs_quota_us" : "cpu.max", text, sizeof text);
        uint64_t quota = small_file_number(text, "", 0);
        uint64_t period = group->version == 1 ? read_number(directory, "cpu.cfs_period_us")
                                              : small_file_number(text, " ", 0);
        if (quota > 0 && period > 0 && period < UINT64_MAX)
            *cpus = (unsigned)MIN(*cpus, howmany(quota, period));
    }
}

unsigned cgroup_count_cpus(void)
{
    cpu_set_t allowed;
    unsigned cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
    struct cgroup group;
    cgroup_open(&group, "/proc/self", "cpu");
    cgroup_limit_cpus(&group, &cpus);
    cgroup_close(&group);
    return cpus;
}
