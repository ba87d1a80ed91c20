#include "service/commands/engine.h"

#include "base/priority.h"
#include "service/admission.h"
#include "service/cgroup.h"
#include "service/commands/commands.h"
#include "service/files/mounts.h"
#include "service/log.h"
#include "service/options.h"
#include "service/request/sandbox.h"
#include "vmm/net/net.h"
#include "vmm/pool.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/resource.h>

enum {
    OWN_DESCRIPTORS = 256,
    DESCRIPTORS_PER_VM = 4, /* its worker's, and a webhook's connection */
    DESCRIPTORS_PER_SESSION = 2,
};

static struct {
    struct image *image;
    char worker_path[PATH_MAX];
    void (*booted)(const char *failure);
} engine;

/* Takes all the descriptors that we may have. If they are still too few, the limits shrink to fit. */
static void fit_descriptor_limit(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    getrlimit(RLIMIT_NOFILE, &limit);
    uint64_t spare = limit.rlim_cur - MIN(limit.rlim_cur / 2, OWN_DESCRIPTORS);
    uint64_t wanted = options.max_connections + options.max_vms * DESCRIPTORS_PER_VM +
                      options.max_sessions * DESCRIPTORS_PER_SESSION;
    if (wanted <= spare)
        return;
    uint64_t *limits[] = {&options.max_connections, &options.max_vms, &options.max_sessions};
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        *limits[i] = MAX(MIN(*limits[i], 8), *limits[i] * spare / wanted);
    LOG(WARNING, "limits_lowered", log_text("message", "too few file descriptors: raise `ulimit -Hn`"),
        log_number("descriptors", (int64_t)limit.rlim_cur), log_number("max_vms", (int64_t)options.max_vms),
        log_number("max_sessions", (int64_t)options.max_sessions),
        log_number("max_connections", (int64_t)options.max_connections));
}

static void snapshot_done(const struct image_snapshot *snapshot, const char *failure)
{
    if (failure)
        LOG(ERROR, "snapshot_failed", log_text("name", snapshot->name), log_text("message", failure));
    else
        LOG(INFO, "snapshot_ready", log_text("name", snapshot->name));
    if (snapshot != engine.image->snapshots)
        return;
    if (!failure)
        admission_note_ready();
    engine.booted(failure);
}

static bool start_network(struct error *error)
{
    struct net_config config = {
        .egress_allow_private = {options.egress_allow_private.items, options.egress_allow_private.count},
        .callback_allow_private = {options.callback_allow_private.items,
                                   options.callback_allow_private.count},
        .ca_file = options.ca_file,
        .proxy = options.proxy,
        .callback_proxy = options.callback_proxy,
        .dns_servers = options.dns_servers,
    };
    return net_start(&config, error);
}

static bool open_image(struct error *error)
{
    char path[PATH_MAX];
    if (!options.image && !command_find_file(DEFAULT_IMAGE_NAME, path, error))
        return false;
    engine.image = image_open(options.image ? options.image : path, error);
    return engine.image != NULL;
}

static bool start_pool(struct error *error)
{
    struct pool_config config = {
        .image = engine.image,
        .worker_path = engine.worker_path,
        .isolation = strcmp(options.isolation, "process") == 0 ? ISOLATION_PROCESS : ISOLATION_KVM,
        .max_vms = (unsigned)options.max_vms,
        .cpus = cgroup_count_cpus(),
        .lazy = options.lazy_snapshots,
        .snapshot_done = snapshot_done,
    };
    struct error cause;
    if (config.isolation == ISOLATION_KVM && !pool_probe_kvm(&cause))
        return error_set(error, "%s\n" WITHOUT_KVM_ADVICE, cause.message);
    if (config.isolation == ISOLATION_PROCESS)
        LOG(WARNING, "process_isolation",
            log_text("message", "code runs in jailed processes, not VMs: a weaker boundary"));
    return command_find_file(WORKER_NAME, engine.worker_path, error) && pool_start(&config, error);
}

bool engine_start(void (*booted)(const char *failure), struct error *error)
{
    engine.booted = booted;
    signal(SIGPIPE, SIG_IGN);
    fit_descriptor_limit();
    priority_set_lengthy(0, false);
    if (!tenants_start(options.api_key_file, error) || !start_network(error) || !mounts_start(error) ||
        !open_image(error) || !sandbox_start(engine.image, error) || !start_pool(error))
        return false;
    admission_start();
    return true;
}

void engine_stop(void)
{
    pool_stop();
}
