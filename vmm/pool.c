/*
 * Which workers exist, and which run gets which. Only a few runs at a time may be "brisk": just begun and not
 * waiting. Short runs therefore queue for a few warm workers, while a run that lasts or waits makes way at
 * once.
 */
#include "vmm/pool.h"

#include "base/clock.h"
#include "vmm/lease.h"
#include "vmm/snapshot.h"
#include "vmm/source.h"
#include "vmm/state.h"
#include "vmm/warm_up.h"

#define BRISK_NS (2 * NS_PER_MS)
#define LEAVING_NS 250000
#define IDLE_NS (5 * NS_PER_SECOND)
#define PARKED_NS (30 * NS_PER_SECOND)
enum {
    PARKED_MOST = 16,
    FAILED_STARTS_MOST = 3,
    SHRINK_EVERY_MS = 1000
};

static struct pool_config config;
static struct worker_list parked = TAILQ_HEAD_INITIALIZER(parked);
static struct lease_queue brisk;
static unsigned brisk_most;
static uint64_t sent_ahead;
static struct event balance_timer, shrink_timer;

static void balance(void);
static const struct worker_handler coming_handler, idle_handler;

static struct lease *first_in(const struct lease_queue *queue)
{
    return queue->count ? TAILQ_FIRST(&queue->leases) : NULL;
}

static void unlist(struct lease *lease)
{
    lease_move(lease, NULL, false);
}

static void refuse_waiting(struct source *source, const char *reason)
{
    for (struct lease *lease; (lease = first_in(&source->waiting));) {
        unlist(lease);
        lease->refused(lease, reason);
    }
}

static void start_failed(struct source *source, const char *reason)
{
    if (++source->failed_starts >= FAILED_STARTS_MOST)
        refuse_waiting(source, reason);
}

static void make_idle(struct worker *worker)
{
    worker_assign(worker, &idle_handler, NULL);
    worker_enlist(worker, &worker->source->idle);
}

static void coming_lost(struct worker *worker, const char *reason)
{
    worker->source->coming--;
    worker_retire(worker);
    if (!worker->has_run) /* else its guest may be the cause */
        start_failed(worker->source, reason);
    balance();
}

static void warmed(struct worker *worker, enum worker_future future)
{
    if (future == WORKER_EXITS) {
        coming_lost(worker, "a new worker failed its first run");
        return;
    }
    worker->source->coming--;
    worker->source->failed_starts = 0;
    pool_take_back(worker, future);
}

static void coming_report(struct worker *worker, enum worker_message_type type,
                          const struct worker_report *report, struct slice text)
{
    (void)report, (void)text;
    if (type != WORKER_READY) {
        coming_lost(worker, "the worker spoke out of turn");
        return;
    }
    if (!worker->has_run && !worker->source->waiting.count && config.isolation == ISOLATION_KVM) {
        warm_up(worker, warmed);
        return;
    }
    worker->source->coming--;
    worker->source->failed_starts = 0;
    worker->source->awaited_until_ns = 0;
    make_idle(worker);
    balance();
}

static void idle_lost(struct worker *worker, const char *reason)
{
    (void)reason;
    worker_retire(worker);
    balance();
}

static void idle_report(struct worker *worker, enum worker_message_type type,
                        const struct worker_report *report, struct slice text)
{
    (void)type, (void)report, (void)text;
    idle_lost(worker, NULL);
}

static const struct worker_handler coming_handler = {NULL, coming_report, coming_lost};
static const struct worker_handler idle_handler = {NULL, idle_report, idle_lost};

/* Ends the worker in `list` that has waited longest, if that is `age_ns` or more. */
static bool evict(struct worker_list *list, uint64_t age_ns)
{
    struct worker *oldest = TAILQ_LAST(list, worker_list);
    if (!oldest || clock_now_ns() - oldest->listed_at_ns < age_ns)
        return false;
    if (list == &parked)
        oldest->handler->lost(oldest, "the pool needed the room");
    else
        worker_retire(oldest);
    return true;
}

static bool make_room(const struct source *for_source)
{
    for (struct source *source = sources; source < sources + source_count; source++) {
        if (source != for_source && !source->waiting.count && evict(&source->idle, 0))
            return true;
    }
    return evict(&parked, 0);
}

static bool start_worker(struct source *source)
{
    struct worker *worker = worker_start(source->fd, &coming_handler, NULL);
    if (!worker) {
        struct error reason;
        error_set(&reason, "cannot start a worker: %m");
        start_failed(source, reason.message);
        return false;
    }
    worker->source = source;
    source->coming++;
    return true;
}

/* A worker for each run that could begin now, and one to spare. */
static void provide_workers(struct source *source)
{
    if (source->state != SOURCE_READY || !TAILQ_EMPTY(&source->idle) || brisk.count >= brisk_most)
        return;
    unsigned room = brisk_most - brisk.count;
    unsigned needed = source->waiting.count < room ? source->waiting.count : room;
    while (source->coming < needed && (workers_alive() < config.max_vms || make_room(source))) {
        if (!start_worker(source))
            return;
    }
    if (!source->coming && !source->failed_starts && workers_alive() < config.max_vms)
        start_worker(source);
}

static void grant(struct lease *lease, struct worker *worker, uint64_t now)
{
    lease_move(lease, &brisk, false);
    lease->granted_at_ns = now;
    worker_enlist(worker, NULL);
    lease->granted(lease, worker);
    lease->convoy = NULL;
}

static bool grant_first(struct source *source, uint64_t now)
{
    struct lease *lease = first_in(&source->waiting);
    struct worker *worker = TAILQ_FIRST(&source->idle);
    if (!lease || !worker || brisk.count >= brisk_most || now < source->awaited_until_ns)
        return false;
    unlist(lease);
    /* Under process isolation a guest is a copy of its worker, and could read what was sent ahead. */
    if (brisk.count >= config.cpus && config.isolation == ISOLATION_KVM)
        convoy_form(worker, lease, &source->waiting);
    sent_ahead += worker->convoy.followers.count;
    grant(lease, worker, now);
    return true;
}

static void balance(void)
{
    static size_t turn;
    uint64_t now = clock_now_ns();
    for (struct lease *oldest; (oldest = first_in(&brisk)) && now - oldest->granted_at_ns > BRISK_NS;)
        unlist(oldest);
    for (size_t passed = 0; passed < source_count; turn = (turn + 1) % source_count)
        passed = grant_first(&sources[turn], now) ? 0 : passed + 1;
    bool waiting = false;
    bool any_moment = false;
    for (struct source *source = sources; source < sources + source_count; source++) {
        provide_workers(source);
        waiting |= source->state == SOURCE_READY && source->waiting.count;
        any_moment |= source->waiting.count && now < source->awaited_until_ns;
    }
    if (any_moment) /* The loop stays awake, so that the worker need not spend time on waking it. */
        evtimer_add(&balance_timer, &(struct timeval){0});
    else if (waiting && !evtimer_pending(&balance_timer, NULL))
        timer_start(&balance_timer, BRISK_NS / NS_PER_MS);
}

static void on_balance_timer(int fd, short what, void *unused)
{
    (void)fd, (void)what, (void)unused;
    balance();
}

static void shrink(uint64_t idle_ns, uint64_t parked_ns)
{
    for (struct source *source = sources; source < sources + source_count; source++) {
        struct worker_list *idle = &source->idle;
        while (TAILQ_FIRST(idle) != TAILQ_LAST(idle, worker_list) && evict(idle, idle_ns))
            continue;
    }
    while (evict(&parked, parked_ns))
        continue;
}

static void on_shrink_timer(int fd, short what, void *unused)
{
    (void)fd, (void)what, (void)unused;
    shrink(IDLE_NS, PARKED_NS);
    timer_start(&shrink_timer, SHRINK_EVERY_MS);
}

void pool_trim(void)
{
    shrink(0, 0);
}

static void wait_at(struct lease *lease, struct source *wanted)
{
    lease->source = source_standing_for(wanted);
    if (lease->source)
        lease_move(lease, &lease->source->waiting, false);
    else
        lease->refused(lease, wanted->failure.message);
}

static void source_settled(struct source *source)
{
    bool failed = source->state == SOURCE_FAILED;
    for (struct lease *lease; failed && (lease = first_in(&source->waiting));) {
        unlist(lease);
        wait_at(lease, source);
    }
    balance();
    config.snapshot_done(source->recipe, failed ? source->failure.message : NULL);
}

void lease_request(struct lease *lease, int snapshot)
{
    source_want(&sources[snapshot]);
    wait_at(lease, &sources[snapshot]);
    balance();
}

void lease_relax(struct lease *lease)
{
    bool makes_way = lease->queue == &brisk || lease->convoy;
    if (lease->convoy)
        convoy_disband(lease->convoy, false);
    unlist(lease);
    if (makes_way)
        balance();
}

void pool_reroute(struct worker *worker, bool worker_knows)
{
    if (!worker->convoy.followers.count)
        return;
    convoy_disband(&worker->convoy, worker_knows);
    balance();
}

bool pool_snapshot_ready(int snapshot)
{
    return sources[snapshot].state == SOURCE_READY;
}

unsigned pool_cpus(void)
{
    return config.cpus;
}

void pool_take_back(struct worker *worker, enum worker_future future)
{
    worker->has_run = true;
    if (future != WORKER_TAKES_RUNS)
        convoy_disband(&worker->convoy, true);
    if (worker->convoy.spoilt)
        future = WORKER_EXITS;
    if (worker->convoy.followers.count) {
        grant(first_in(&worker->convoy.followers), worker, clock_now_ns());
    } else if (future == WORKER_TAKES_RUNS) {
        make_idle(worker);
    } else if (future == WORKER_REWINDS || future == WORKER_LEAVES_GUEST) {
        if (future == WORKER_LEAVES_GUEST)
            worker->source->awaited_until_ns = clock_now_ns() + LEAVING_NS;
        worker_assign(worker, &coming_handler, NULL);
        worker->source->coming++;
    } else {
        worker_retire(worker);
    }
    balance();
}

int pool_snapshot_of(const struct worker *worker)
{
    return (int)(worker->source - sources);
}

void pool_park(struct worker *worker)
{
    unsigned count = 0;
    struct worker *other;
    TAILQ_FOREACH (other, &parked, list_entry)
        count++;
    if (count >= PARKED_MOST)
        evict(&parked, 0);
    worker_enlist(worker, &parked);
}

bool pool_start(const struct pool_config *wanted, struct error *error)
{
    config = *wanted;
    if ((config.isolation == ISOLATION_KVM && !pool_probe_kvm(error)) || !workers_prepare(&config, error))
        return false;
    brisk_most = 3 * config.cpus;
    timer_init(&balance_timer, on_balance_timer, NULL);
    timer_init(&shrink_timer, on_shrink_timer, NULL);
    timer_start(&shrink_timer, SHRINK_EVERY_MS);
    return sources_start(&config, source_settled, error);
}

void pool_stop(void)
{
    if (!sources)
        return;
    event_del(&balance_timer);
    event_del(&shrink_timer);
    workers_stop();
    source_count = 0;
}

struct pool_stats pool_stats(void)
{
    struct pool_stats stats = {.sent_ahead = sent_ahead, .state_bytes = states_total_bytes()};
    workers_count(&stats);
    for (const struct source *source = sources; source < sources + source_count; source++) {
        const struct worker *worker;
        TAILQ_FOREACH (worker, &source->idle, list_entry)
            stats.idle++;
        stats.snapshot_bytes += source->state == SOURCE_READY ? store_bytes(source->fd) : 0;
    }
    return stats;
}
