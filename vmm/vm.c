#include "vmm/vm.h"

#include "base/clock.h"
#include "vmm/lease.h"
#include "vmm/load.h"
#include "vmm/state.h"
#include "vmm/worker.h"

#include <sched.h>
#include <stdlib.h>

enum {
    STOP_GRACE_MS = 2000,
    LAST_SIGNAL = 64
};

struct vm {
    struct lease lease;
    struct state_waiter waiter;
    struct vm_request request;
    const struct vm_events *events;
    void *owner;
    struct worker *worker;   /* NULL until there is one */
    struct evbuffer *queued; /* frames for it, until then */
    uint64_t messages_sent;

    struct abi_frame arriving; /* the last frame of a message that has more to come */
    struct buffer message;
    struct worker_report report;

    bool idle, held, paused, frozen, stopping;
    bool in_series;
    bool counted;       /* by load_count */
    struct event timer; /* ends a run that no worker will end */
    char *failure;
};

static bool has_nothing_to_do(const struct vm *vm)
{
    return vm->idle && vm->report.messages_taken == vm->messages_sent;
}

static bool is_waiting(const struct vm *vm)
{
    return !vm->worker || vm->held || vm->paused || has_nothing_to_do(vm);
}

static void recount(struct vm *vm)
{
    load_count(&vm->counted, !is_waiting(vm));
}

static void end(struct vm *vm, enum vm_ending ending, const char *detail, enum worker_future future)
{
    struct worker *worker = vm->worker;
    struct vm_state *state = vm->request.state;
    struct vm_outcome outcome = {.ending = ending,
                                 .exit_code = (uint8_t)vm->report.exit_code,
                                 .signal = vm->report.signal <= LAST_SIGNAL ? (int)vm->report.signal : 0,
                                 .detail = detail,
                                 .cpu_ns = vm->report.cpu_ns,
                                 .peak_memory = vm->report.peak_memory};
    vm_freeze(vm, false);
    event_del(&vm->timer);
    state_stop_waiting(&vm->waiter);
    vm->worker = NULL;
    vm->stopping = true;
    recount(vm);
    load_note_end(vm->report.cpu_ns);
    if (worker && state && ending == VM_FINISHED)
        state_hold_finished(state, worker);
    else if (worker)
        pool_take_back(worker, ending == VM_FINISHED ? future : WORKER_EXITS);
    lease_relax(&vm->lease);
    vm->events->ended(vm->owner, &outcome);
    state_save_finished();
    if (vm->queued)
        evbuffer_free(vm->queued);
    buffer_free(&vm->message);
    free(vm->failure);
    free(vm);
}

static void on_lost(struct worker *worker, const char *reason)
{
    struct vm *vm = worker->owner;
    end(vm, vm->stopping ? VM_STOPPED : VM_BROKEN, reason, WORKER_EXITS);
}

static bool continues(const struct abi_frame *last, const struct abi_frame *next)
{
    return next->type == last->type && next->channel == last->channel && next->id == last->id &&
           (uint64_t)next->size + next->remaining == last->remaining;
}

static void on_frame(struct worker *worker, const struct abi_frame *header, struct slice payload)
{
    struct vm *vm = worker->owner;
    if (vm->arriving.remaining || header->remaining) {
        if ((vm->arriving.remaining && !continues(&vm->arriving, header)) ||
            !buffer_add_slice(&vm->message, payload)) {
            on_lost(worker, "the guest sent a malformed or oversized message");
            return;
        }
        vm->arriving = *header;
        if (header->remaining)
            return;
        payload = buffer_slice(&vm->message);
    }
    vm->events->message(vm->owner, &(struct vm_message){header->type, header->channel, header->id, payload});
    buffer_free(&vm->message);
}

static void on_report(struct worker *worker, enum worker_message_type type,
                      const struct worker_report *report, struct slice text)
{
    struct vm *vm = worker->owner;
    vm->report = *report;
    vm->idle = type == WORKER_IDLE;
    recount(vm);
    if (type == WORKER_USAGE)
        worker_set_lengthy(worker, true);
    if (type != WORKER_ENDED)
        pool_reroute(worker, true);
    if (vm->idle) {
        lease_relax(&vm->lease);
        if (has_nothing_to_do(vm) && !vm->stopping)
            vm->events->idle(vm->owner, report->timer_ms);
    } else if (type == WORKER_ENDED && report->ending <= VM_BROKEN) {
        struct error detail;
        error_set(&detail, "%.*s", (int)text.size, text.data);
        end(vm, vm->stopping && report->ending == VM_FINISHED ? VM_STOPPED : report->ending, detail.message,
            report->future);
    } else if (type != WORKER_USAGE) {
        on_lost(worker, "the worker spoke out of turn");
    }
}

static void on_timer(int fd, short what, void *owner)
{
    (void)fd, (void)what;
    struct vm *vm = owner;
    end(vm, vm->failure ? VM_BROKEN : VM_STOPPED, vm->failure, WORKER_EXITS);
}

static void fail_soon(struct vm *vm, const char *reason)
{
    if (!vm->failure)
        vm->failure = strdup(reason);
    timer_start(&vm->timer, 0);
}

static struct worker_start start_of(const struct vm *vm)
{
    return (struct worker_start){.cpu_ns = vm->request.cpu_ms * NS_PER_MS,
                                 .memory = vm->request.memory_mb * MIB,
                                 .keep = vm->request.state != NULL};
}

static void send_ahead(struct lease *lease, struct worker *worker)
{
    struct vm *vm = (struct vm *)lease;
    struct worker_start start = start_of(vm);
    struct slice run = {(const char *)evbuffer_pullup(vm->queued, -1), evbuffer_get_length(vm->queued)};
    if (!link_encode(worker->link.output, (struct abi_frame){.type = WORKER_FOLLOWER},
                     (struct slice){(const char *)&start, sizeof start}, run))
        link_fail(&worker->link);
}

static void send_start(struct vm *vm)
{
    struct link *link = &vm->worker->link;
    struct worker_start start = start_of(vm);
    start.spare_cpu = load_has_spare_cpu();
    start.in_series = vm->in_series;
    start.service_cpu = (int16_t)sched_getcpu();
    link_send(link, (struct abi_frame){.type = WORKER_START},
              (struct slice){(const char *)&start, sizeof start});
    if (vm->queued) {
        evbuffer_add_buffer(link->output, vm->queued);
        link_flush(link);
    }
}

static void attach(struct vm *vm, struct worker *worker)
{
    static const struct worker_handler handler = {on_frame, on_report, on_lost};
    vm->worker = worker;
    recount(vm);
    worker_assign(worker, &handler, vm);
    worker_set_lengthy(worker, false);
    link_hold(&worker->link, vm->held || vm->paused);
    if (vm->lease.convoy) /* The worker need not hear of it until there is more to send. */
        link_send(&worker->link, (struct abi_frame){.type = WORKER_ADOPT}, SLICE(""));
    else
        send_start(vm);
}

static void on_granted(struct lease *lease, struct worker *worker)
{
    struct vm *vm = (struct vm *)lease;
    if (vm->request.state)
        state_restore_into(vm->request.state, worker);
    attach(vm, worker);
}

static void on_refused(struct lease *lease, const char *reason)
{
    fail_soon((struct vm *)lease, reason);
}

static void find_session_worker(struct state_waiter *waiter)
{
    struct vm *vm = (struct vm *)((char *)waiter - offsetof(struct vm, waiter));
    struct vm_state *state = vm->request.state;
    struct worker *worker = state_take_worker(state);
    if (worker)
        attach(vm, worker);
    else if (vm_state_lost(state))
        fail_soon(vm, "the session was lost with its worker");
    else
        lease_request(&vm->lease, state_snapshot(state) < 0 ? vm->request.snapshot : state_snapshot(state));
}

struct vm *vm_start(const struct vm_request *request, const struct vm_events *events, void *owner)
{
    struct vm *vm = malloc(sizeof *vm);
    if (!vm)
        return NULL;
    *vm = (struct vm){.lease = {.granted = on_granted, .refused = on_refused, .send_ahead = send_ahead},
                      .waiter = {.ready = find_session_worker},
                      .request = *request,
                      .events = events,
                      .owner = owner,
                      .in_series = load_is_a_series(),
                      .message = buffer_make(ABI_MESSAGE_MAX)};
    timer_init(&vm->timer, on_timer, vm);
    if (!request->state)
        lease_request(&vm->lease, request->snapshot);
    else if (!state_await_save(request->state, &vm->waiter))
        find_session_worker(&vm->waiter);
    return vm;
}

static void queue(struct vm *vm, struct abi_frame header, struct slice head, struct slice tail)
{
    if (vm->stopping)
        return;
    if (!vm->worker && !vm->queued)
        vm->queued = evbuffer_new();
    struct evbuffer *frames = vm->worker ? vm->worker->link.output : vm->queued;
    if (!frames || !link_encode(frames, header, head, tail))
        fail_soon(vm, "a message for the guest was too large");
    else if (vm->worker)
        link_flush(&vm->worker->link);
}

/* Only a run that is all in one small message can be sent ahead, and it pays only while runs are brief. */
static bool suits_a_convoy(const struct vm *vm, const struct vm_message *message)
{
    return message->type == ABI_RUN && vm->messages_sent == 1 && vm->queued && !vm->failure &&
           !vm->request.state && evbuffer_get_length(vm->queued) <= FOLLOWER_SIZE_MOST &&
           load_is_of_brief_runs();
}

void vm_send(struct vm *vm, const struct vm_message *message, struct slice tail)
{
    vm->messages_sent++;
    recount(vm);
    queue(vm, (struct abi_frame){.type = message->type, .channel = message->channel, .id = message->id},
          message->payload, tail);
    if (suits_a_convoy(vm, message))
        vm->lease.convoy_key = vm->request.tenant;
}

size_t vm_backlog(const struct vm *vm)
{
    const struct evbuffer *frames = vm->worker ? vm->worker->link.output : vm->queued;
    return frames ? evbuffer_get_length(frames) : 0;
}

void vm_hold(struct vm *vm, bool held)
{
    vm->held = held;
    recount(vm);
    if (!vm->worker)
        return;
    link_hold(&vm->worker->link, !vm->stopping && (vm->held || vm->paused));
    if (vm->held || vm->paused || vm->stopping)
        pool_reroute(vm->worker, false);
}

void vm_pause(struct vm *vm, bool paused)
{
    if (vm->paused != paused)
        queue(vm, (struct abi_frame){.type = paused ? WORKER_PAUSE : WORKER_RESUME}, SLICE(""), SLICE(""));
    vm->paused = paused;
    vm_hold(vm, vm->held);
}

void vm_freeze(struct vm *vm, bool frozen)
{
    frozen &= vm->worker && !vm->stopping;
    if (vm->frozen != frozen)
        worker_freeze(vm->worker, frozen);
    vm->frozen = frozen;
    if (frozen)
        pool_reroute(vm->worker, false);
}

struct vm_usage vm_usage(const struct vm *vm)
{
    return (struct vm_usage){vm->report.cpu_ns, vm->report.memory, vm->report.peak_memory, is_waiting(vm)};
}

void vm_stop(struct vm *vm)
{
    if (vm->stopping)
        return;
    vm->stopping = true;
    vm_freeze(vm, false);
    vm_hold(vm, false);
    state_stop_waiting(&vm->waiter);
    lease_relax(&vm->lease);
    if (vm->worker)
        link_shut_down(&vm->worker->link);
    timer_start(&vm->timer, vm->worker ? STOP_GRACE_MS : 0);
}
