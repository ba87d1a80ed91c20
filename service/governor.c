#include "service/governor.h"

#include "base/clock.h"
#include "base/loop.h"
#include "service/cgroup.h"
#include "service/log.h"
#include "service/memory.h"
#include "service/metrics.h"
#include "service/turns.h"
#include "vmm/pool.h"
#include "vmm/vm.h"

#include <sys/param.h>

#define UNPROVEN_NS (250 * NS_PER_MS)
#define WORKER_DUE_NS (2 * NS_PER_SECOND) /* a busy host can be this slow to start one */
#define MODEST_CPU_NS (150 * NS_PER_MS)   /* well past what a new worker's first faults take */
#define FIRST_SPURT (256 * MIB)           /* what a new run can touch before it is seen and frozen */
#define GROWING_CPU_NS (20 * NS_PER_MS)   /* this much CPU without growth ends a spurt */
#define SETTLING_NS (100 * NS_PER_MS)     /* for memory that was freed to show */
#define STARVED_MOST_NS (10 * NS_PER_SECOND)
#define SMALL_RUN (16 * MIB) /* never waits for memory, until the reserve is touched */

enum {
    TICK_MS = 25,
    LONE_TENANT_HOGS_PER_CPU = 4,
};

static struct {
    struct tenant_list *active;
    struct event timer;
    unsigned cpus;
    unsigned unproven;
    uint64_t now_ns;
    uint64_t trimmed_ns;
} governor;

/* What one look at all the runs found. */
struct survey {
    unsigned tenants;
    uint64_t memory;
    uint64_t releasable;   /* held by large runs that are not waiting for more */
    bool evicting;         /* memory is about to come back */
    struct ticket *leader; /* the largest run that wants more */
    struct tenant *heaviest;
};

static void apply(struct ticket *ticket)
{
    struct ticket_load *load = &ticket->load;
    bool frozen = ticket->vm && !load->evicted && (load->off_turn || load->starved_ns);
    if (frozen == load->frozen)
        return;
    load->frozen = frozen;
    metrics_add(METRIC_FROZEN, NULL, frozen ? 1 : -1);
    vm_freeze(ticket->vm, frozen);
}

static void set_starved(struct ticket *ticket, bool starved)
{
    struct ticket_load *load = &ticket->load;
    if (starved == (load->starved_ns != 0))
        return;
    ticket->tenant->starved_count += starved ? 1 : -1;
    load->starved_ns = starved ? governor.now_ns : 0;
}

static bool wants_memory(const struct ticket *ticket)
{
    const struct ticket_load *load = &ticket->load;
    return !load->evicted && (load->starved_ns || load->growing);
}

static void observe_memory(struct ticket_load *load, const struct vm_usage *usage)
{
    if (usage->memory > load->memory)
        load->cpu_at_growth_ns = usage->cpu_ns;
    load->memory = usage->memory;
    load->growing = !usage->waiting && usage->cpu_ns - load->cpu_at_growth_ns < GROWING_CPU_NS;
}

static void observe(struct ticket *ticket)
{
    struct ticket_load *load = &ticket->load;
    struct vm_usage usage = ticket->vm ? vm_usage(ticket->vm) : (struct vm_usage){.waiting = true};
    turns_observe(load, &usage, governor.now_ns);
    observe_memory(load, &usage);
    uint64_t due_ns = ticket->vm ? WORKER_DUE_NS : UNPROVEN_NS;
    bool begun = usage.cpu_ns > 0 || governor.now_ns - ticket->since_ns > due_ns;
    bool modest = usage.cpu_ns >= MODEST_CPU_NS && usage.memory <= SMALL_RUN;
    if (load->unproven && begun && (!load->growing || modest)) {
        load->unproven = false;
        governor.unproven--;
    }
}

/* Returns what the tenant's runs hold. */
static uint64_t survey_tenant(struct tenant *tenant, struct survey *survey)
{
    uint64_t memory = 0;
    struct ticket *ticket = NULL;
    TAILQ_FOREACH (ticket, &tenant->admitted, link) {
        observe(ticket);
        const struct ticket_load *load = &ticket->load;
        memory += load->memory;
        survey->evicting |= load->evicted;
        if (load->memory > SMALL_RUN && !load->starved_ns)
            survey->releasable += load->memory;
        if (wants_memory(ticket) && (!survey->leader || load->memory > survey->leader->load.memory))
            survey->leader = ticket;
    }
    return memory;
}

static struct survey survey_all(void)
{
    struct survey survey = {0};
    uint64_t most = 0;
    struct tenant *tenant = NULL;
    TAILQ_FOREACH (tenant, governor.active, active) {
        uint64_t memory = survey_tenant(tenant, &survey);
        survey.tenants++;
        survey.memory += memory;
        if (memory > most) {
            most = memory;
            survey.heaviest = tenant;
        }
    }
    memory_note_runs(survey.memory);
    return survey;
}

/* The tenant's largest run, of those that wait for memory if there are any. */
static void evict_from(struct tenant *tenant)
{
    struct ticket *victim = NULL;
    struct ticket *ticket = NULL;
    TAILQ_FOREACH (ticket, &tenant->admitted, link) {
        if ((ticket->load.starved_ns || tenant->starved_count == 0) &&
            (!victim || ticket->load.memory > victim->load.memory))
            victim = ticket;
    }
    if (!victim || victim->load.memory == 0)
        return;
    victim->load.evicted = true;
    set_starved(victim, false);
    apply(victim);
    metrics_add(METRIC_EVICTIONS, NULL, 1);
    LOG(WARNING, "evicted", log_text("tenant", tenant->name),
        log_number("memory_mb", (int64_t)(victim->load.memory / MIB)));
    victim->events->evicted(victim->owner, "The service ran out of memory before this run reached "
                                           "limits.memory_mb. Use less memory, or try again later.");
}

/*
 * When what is free would not see the leader to its limit, the other growing runs wait, so that one at least
 * can finish and free its memory. Within the reserve it waits too, unless its limit is in safe reach.
 */
static void share_memory(const struct survey *survey, uint64_t available)
{
    const struct ticket *leader = survey->leader;
    uint64_t reserve = memory_reserve();
    uint64_t wanted =
        leader ? leader->memory_mb * MIB - MIN(leader->memory_mb * MIB, leader->load.memory) : 0;
    bool tight = available < reserve + wanted;
    bool leader_waits = available < reserve && available < wanted + reserve / 4;
    bool dire = available < reserve * 3 / 4;
    struct tenant *tenant = NULL;
    struct ticket *ticket = NULL;
    TAILQ_FOREACH (tenant, governor.active, active) {
        TAILQ_FOREACH (ticket, &tenant->admitted, link) {
            const struct ticket_load *load = &ticket->load;
            bool unseen = load->unproven && governor.now_ns - ticket->since_ns <= UNPROVEN_NS;
            bool spared = dire ? load->memory <= SMALL_RUN / 4 && !unseen : load->memory <= SMALL_RUN;
            set_starved(ticket,
                        tight && wants_memory(ticket) && !spared && (ticket != leader || leader_waits));
        }
    }
}

/* Whether waiting will not do: memory is nearly gone, or nothing is going to free any. */
static bool must_evict(const struct survey *survey, uint64_t available)
{
    if (survey->evicting || !survey->heaviest)
        return false;
    uint64_t starved_ns = survey->leader ? survey->leader->load.starved_ns : 0;
    uint64_t patience_ns = survey->releasable > 0 ? STARVED_MOST_NS : 2 * SETTLING_NS;
    return available < memory_reserve() / 4 || (starved_ns && governor.now_ns - starved_ns > patience_ns);
}

static void look_again_soon(void)
{
    timer_start(&governor.timer, MIN(TICK_MS, memory_safe_ms()));
}

static void tick(evutil_socket_t fd, short what, void *unused)
{
    (void)fd, (void)what, (void)unused;
    governor.now_ns = clock_now_ns();
    struct survey survey = survey_all();
    uint64_t available = memory_available();
    unsigned seats = governor.cpus * (survey.tenants > 1 ? 1 : LONE_TENANT_HOGS_PER_CPU);
    share_memory(&survey, available);
    struct tenant *tenant = NULL;
    struct ticket *ticket = NULL;
    TAILQ_FOREACH (tenant, governor.active, active) {
        turns_share(tenant, seats, governor.now_ns);
        TAILQ_FOREACH (ticket, &tenant->admitted, link)
            apply(ticket);
    }
    if (available < memory_reserve() + SMALL_RUN && governor.now_ns - governor.trimmed_ns > SETTLING_NS) {
        governor.trimmed_ns = governor.now_ns;
        pool_trim();
    }
    if (must_evict(&survey, available))
        evict_from(survey.heaviest);
    if (survey.tenants > 0)
        look_again_soon();
}

void governor_wake(void)
{
    if (!evtimer_pending(&governor.timer, NULL))
        look_again_soon();
}

/* Only so many runs can be touching memory at once, so a service with room is never held back by this. */
uint64_t governor_headroom(const struct ticket *ticket)
{
    uint64_t spurt = MIN(FIRST_SPURT, ticket->memory_mb * MIB);
    return governor.unproven ? spurt + FIRST_SPURT * MIN(governor.unproven, 2 * governor.cpus - 1) : 0;
}

void governor_watch(struct ticket *ticket)
{
    ticket->load = (struct ticket_load){.waited_ns = ticket->since_ns, .unproven = true};
    governor.unproven++;
    governor_wake();
}

void governor_forget(struct ticket *ticket)
{
    governor.unproven -= ticket->load.unproven;
    set_starved(ticket, false);
    if (ticket->load.frozen)
        metrics_add(METRIC_FROZEN, NULL, -1);
    if (ticket->load.hog && metrics_value(METRIC_FROZEN) > 0)
        timer_start(&governor.timer, 0); /* its seat is free */
    ticket->load = (struct ticket_load){0};
}

void governor_start(struct tenant_list *active)
{
    governor.active = active;
    governor.cpus = cgroup_count_cpus();
    memory_start(governor.cpus);
    timer_init(&governor.timer, tick, NULL);
}
