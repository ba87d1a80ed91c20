#include "vmm/worker.h"

#include "base/clock.h"
#include "base/priority.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    REAP_EVERY_MS = 20
};

static const struct pool_config *settings;
static int program_fd = -1; /* Held open, so that an upgrade on disk cannot change the workers under us. */
static LIST_HEAD(, worker) alive, retired;
static unsigned alive_count;
static uint64_t started_count;
static struct event reap_timer;

static void reap(bool wait)
{
    for (struct worker *worker = LIST_FIRST(&retired), *next; worker; worker = next) {
        next = LIST_NEXT(worker, all_entry);
        if (worker->spawning)
            continue;
        if (worker->pid) {
            kill(-worker->pid, SIGKILL);
            if (waitpid(worker->pid, NULL, wait ? 0 : WNOHANG) == 0)
                continue;
        }
        LIST_REMOVE(worker, all_entry);
        link_release(&worker->link);
        free(worker);
    }
}

static void reap_later(void)
{
    if (!LIST_EMPTY(&retired) && !evtimer_pending(&reap_timer, NULL))
        timer_start(&reap_timer, REAP_EVERY_MS);
}

static void on_reap_timer(int fd, short what, void *unused)
{
    (void)fd, (void)what, (void)unused;
    reap(false);
    reap_later();
}

bool workers_prepare(const struct pool_config *config, struct error *error)
{
    settings = config;
    timer_init(&reap_timer, on_reap_timer, NULL);
    program_fd = open(config->worker_path, O_RDONLY | O_CLOEXEC);
    return program_fd >= 0 || error_set(error, "cannot open %s: %m", config->worker_path);
}

void workers_stop(void)
{
    while (!LIST_EMPTY(&alive))
        worker_retire(LIST_FIRST(&alive));
    reap(true); /* One that is still starting will find its socket closed, and exit. */
    event_del(&reap_timer);
}

void workers_count(struct pool_stats *stats)
{
    stats->workers = alive_count;
    stats->started = started_count;
    struct worker *worker;
    LIST_FOREACH (worker, &alive, all_entry)
        stats->resident_bytes += worker->memory;
}

unsigned workers_alive(void)
{
    return alive_count;
}

/* Each descriptor goes by way of a number beyond all of them, so that placing one overwrites no other. */
static int plan_descriptors(posix_spawn_file_actions_t *actions, const struct worker *worker)
{
    const int fds[] = {worker->far_socket, settings->image->fd,
                       worker->snapshot_fd < 0 ? settings->image->fd : worker->snapshot_fd, program_fd};
    int beyond = WORKER_FD_END;
    int failed = 0;
    for (size_t index = 0; index < COUNT_OF(fds); index++)
        beyond = fds[index] >= beyond ? fds[index] + 1 : beyond;
    for (int index = 0; index < (int)COUNT_OF(fds); index++)
        failed |= posix_spawn_file_actions_adddup2(actions, fds[index], beyond + index);
    for (int index = 0; index < (int)COUNT_OF(fds); index++)
        failed |= posix_spawn_file_actions_adddup2(actions, beyond + index, WORKER_FD_SOCKET + index);
    for (int fd = 0; fd < WORKER_FD_SOCKET; fd++)
        failed |= posix_spawn_file_actions_addclose(actions, fd);
    return failed | posix_spawn_file_actions_addclosefrom_np(actions, WORKER_FD_END) ? EMFILE : 0;
}

static void spawn(void *owner)
{
    struct worker *worker = owner;
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", WORKER_FD_PROGRAM);
    char *arguments[] = {"mayfly-worker", settings->isolation == ISOLATION_KVM ? "kvm" : "process",
                         worker->snapshot_fd < 0 ? "boot" : "serve", NULL};
    char *no_environment[] = {NULL};
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    worker->spawn_error = plan_descriptors(&actions, worker);
    if (!worker->spawn_error)
        worker->spawn_error =
            posix_spawn(&worker->spawned_pid, path, &actions, &attributes, arguments, no_environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
}

static void lose(struct worker *worker, const char *reason)
{
    worker->handler->lost(worker, reason);
}

static void spawned(void *owner)
{
    struct worker *worker = owner;
    worker->spawning = false;
    worker->pid = worker->spawn_error ? 0 : worker->spawned_pid;
    close(worker->far_socket);
}

static void on_broke(struct link *link)
{
    struct worker *worker = (struct worker *)link;
    struct error reason = {"the worker died"};
    if (!worker->spawning && worker->spawn_error)
        error_set(&reason, "cannot start a worker: %s", strerror(worker->spawn_error));
    lose(worker, reason.message);
}

static void on_frame(struct link *link, const struct abi_frame *header, struct slice payload)
{
    struct worker *worker = (struct worker *)link;
    struct worker_report report;
    if (header->type > 0 && header->type <= ABI_LAST_FROM_GUEST && worker->handler->frame) {
        worker->handler->frame(worker, header, payload);
    } else if (header->type < WORKER_READY || header->type > WORKER_FAILED ||
               !slice_read(&payload, &report, sizeof report)) {
        lose(worker, "the worker sent a malformed message");
    } else if (header->type == WORKER_FAILED) {
        struct error reason;
        error_set(&reason, "%.*s", (int)payload.size, payload.data);
        lose(worker, reason.message);
    } else {
        worker->memory = report.memory + report.inherited_memory;
        worker->handler->report(worker, header->type, &report, payload);
    }
}

struct worker *worker_start(int snapshot_fd, const struct worker_handler *handler, void *owner)
{
    int ends[2];
    struct worker *worker = malloc(sizeof *worker);
    if (!worker || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        free(worker);
        return NULL;
    }
    /* With room for more than one mailbox of frames, both sides can work at once. */
    for (size_t end = 0; end < COUNT_OF(ends); end++)
        setsockopt(ends[end], SOL_SOCKET, SO_SNDBUF, &(int){2 * ABI_BOX_SIZE}, sizeof(int));
    *worker = (struct worker){.link = {.received = on_frame, .broke = on_broke},
                              .handler = handler,
                              .owner = owner,
                              .spawn = {.work = spawn, .done = spawned, .owner = worker},
                              .spawning = true,
                              .far_socket = ends[1],
                              .snapshot_fd = snapshot_fd};
    if (!link_open(&worker->link, ends[0]) || evutil_make_socket_nonblocking(ends[0]) != 0) {
        link_close(&worker->link);
        close(ends[1]);
        free(worker);
        return NULL;
    }
    LIST_INSERT_HEAD(&alive, worker, all_entry);
    alive_count++;
    started_count++;
    job_submit(JOB_PROCESS, &worker->spawn);
    return worker;
}

void worker_assign(struct worker *worker, const struct worker_handler *handler, void *owner)
{
    worker_enlist(worker, NULL);
    worker->handler = handler;
    worker->owner = owner;
}

void worker_enlist(struct worker *worker, struct worker_list *list)
{
    if (worker->list)
        TAILQ_REMOVE(worker->list, worker, list_entry);
    worker->list = list;
    if (list) {
        TAILQ_INSERT_HEAD(list, worker, list_entry);
        worker->listed_at_ns = clock_now_ns();
    }
}

void worker_set_lengthy(struct worker *worker, bool lengthy)
{
    if (!worker->pid || worker->lengthy == lengthy)
        return;
    worker->lengthy = lengthy;
    priority_set_lengthy(worker->pid, lengthy);
}

/* A worker that has a child thaws it itself, since it may have its own reason to keep it stopped. */
void worker_freeze(struct worker *worker, bool frozen)
{
    if (worker->pid)
        kill(frozen ? -worker->pid : worker->pid, frozen ? SIGSTOP : SIGCONT);
}

void worker_retire(struct worker *worker)
{
    if (!worker || worker->link.fd < 0)
        return;
    worker_enlist(worker, NULL);
    link_close(&worker->link);
    if (worker->pid)
        kill(-worker->pid, SIGKILL);
    LIST_REMOVE(worker, all_entry);
    LIST_INSERT_HEAD(&retired, worker, all_entry);
    alive_count--;
    reap_later();
}
