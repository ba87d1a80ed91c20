/* The relay pays only on a CPU that is really free, and nobody can tell in advance. So it backs off. */
#include "vmm/worker/run_relay.h"

#include "base/clock.h"
#include "vmm/worker/channel.h"
#include "vmm/worker/mailbox.h"
#include "vmm/worker/placement.h"
#include "vmm/worker/relay.h"
#include "vmm/worker/space.h"

enum {
    PATIENCE_NS = 600000,
    SMALL_RUN_CPU_NS = 1000000,
    /* A hostile guest could compute while it claims to wait, so only this part of its limit is forgiven. */
    WAITING_SHARE = 4,
    DOUBLINGS_MOST = 5
};

static struct backoff endings;

static void back_off(struct backoff *backoff)
{
    backoff->to_pass = (1U << backoff->failures) - 1;
    backoff->failures += backoff->failures < DOUBLINGS_MOST;
}

static void succeed(struct backoff *backoff)
{
    *backoff = (struct backoff){.failures = backoff->failures / 2};
}

static void let_pass(struct backoff *backoff)
{
    backoff->to_pass -= backoff->to_pass > 0;
}

static bool may_spin(const struct run *run)
{
    return run->limits.spare_cpu && run->waiting_cpu_ns < run->limits.cpu_ns / WAITING_SHARE;
}

static uint64_t patience_ns(const struct run *run)
{
    return run->replies == REPLIES_QUICK && !run->waits.to_pass && may_spin(run) ? PATIENCE_NS : 0;
}

static bool reply_is_late(const struct run *run)
{
    return clock_now_ns() - run->asked_at_ns > PATIENCE_NS;
}

/* While this CPU is busy, the service and a tool on this host wake on another, where the relay needs them. */
void run_relay_read(struct run *run, uint64_t timeout_ns)
{
    if (run->replies == REPLIES_SLOW || reply_is_late(run) || timeout_ns < PATIENCE_NS || !may_spin(run)) {
        channel_read(timeout_ns);
        return;
    }
    uint64_t first_cpu_ns = backend->cpu_ns();
    placement_keep_off(run->limits.service_cpu);
    channel_spin(run->asked_at_ns + PATIENCE_NS);
    run->waiting_cpu_ns += backend->cpu_ns() - first_cpu_ns;
}

void run_relay_learn(struct run *run, bool replied)
{
    if (reply_is_late(run)) {
        run->replies = run->replies == REPLIES_QUICK ? REPLIES_IN_DOUBT : REPLIES_SLOW;
    } else if (replied) {
        run->replies = REPLIES_QUICK;
        run->quick_reply_at_ns = clock_now_ns();
        let_pass(&run->waits);
    }
}

static enum relay_next finish(struct run *run)
{
    run_check_cpu(run);
    run_check_memory(run);
    if (run->ended)
        return RELAY_RESTS;
    run_end(run, VM_FINISHED, NULL);
    run_report_end(run, false);
    run->result.reported = true;
    channel_hand_off();
    space_mailbox()->call = ABI_CALL_NONE;
    return RELAY_SENDS_RESULT;
}

static enum relay_next answer(struct run *run)
{
    struct abi_mailbox *mailbox = space_mailbox();
    struct frame frame;
    if (!run_deliver(run))
        return channel_stopped() || channel_peek(&frame) ? RELAY_RESTS : RELAY_AWAITS_INPUT;
    run->relay_awaits_reply = false;
    run->quick_reply_at_ns = clock_now_ns();
    succeed(&run->waits);
    mailbox->input_waiting = channel_peek(&frame);
    run->waiting_cpu_ns += backend->cpu_ns() - run->cpu_ns_when_asked;
    mailbox->relay_patience_ns = patience_ns(run);
    mailbox->relay_listening = true;
    __atomic_store_n(&mailbox->call, ABI_CALL_NONE, __ATOMIC_RELEASE);
    return RELAY_LISTENS;
}

/* Whatever this leaves undone is done when the guest's patience ends. */
static enum relay_next serve(void *owner)
{
    struct run *run = owner;
    uint64_t call = __atomic_load_n(&space_mailbox()->call, __ATOMIC_ACQUIRE);
    bool waits = call == ABI_CALL_RECEIVE && patience_ns(run);
    bool ends = call == ABI_CALL_FINISH;
    if (run->ended || !(waits || ends) || !channel_try_flush() || !run_collect(run))
        return RELAY_RESTS;
    if (ends)
        return finish(run);
    if (run->relay_awaits_reply) {
        channel_read_now();
    } else {
        run->relay_awaits_reply = true;
        run->cpu_ns_when_asked = backend->cpu_ns();
        mailbox_open_inbox();
    }
    return channel_try_flush() ? answer(run) : RELAY_RESTS;
}

static void note_doorbell(struct run *run, uint64_t call)
{
    const struct abi_mailbox *mailbox = space_mailbox();
    if (run->result.reported)
        succeed(&endings);
    else if (call == ABI_CALL_FINISH)
        endings.to_pass ? let_pass(&endings) : back_off(&endings);
    else if (call == ABI_CALL_RECEIVE && patience_ns(run) &&
             (run->relay_awaits_reply || (mailbox->outbox_used && mailbox->arguments[0])))
        back_off(&run->waits);
}

/* After a pause it is quicker for the guest to wake wherever Linux likes, since the other CPU is asleep. */
static bool needs_room(const struct run *run)
{
    bool ends_soon = run->result.report.cpu_ns < SMALL_RUN_CPU_NS && !endings.to_pass;
    bool converses = clock_now_ns() - run->quick_reply_at_ns < ABI_TICK_NS;
    return run->limits.spare_cpu && (converses || (run->limits.in_series && ends_soon));
}

enum guest_exit run_relay_enter(struct run *run)
{
    placement_keep_off(needs_room(run) ? run->limits.service_cpu : NO_CPU);
    if (!run->limits.spare_cpu)
        return backend->enter();
    placement_part_threads();
    relay_expect_runs(run->limits.in_series);
    struct abi_mailbox *mailbox = space_mailbox();
    mailbox->relay_ends_runs = !endings.to_pass;
    mailbox->relay_patience_ns = patience_ns(run);
    relay_open(serve, run);
    enum guest_exit exit = backend->enter();
    relay_close();
    if (run->result.reported)
        channel_take_back();
    if (exit == GUEST_DOORBELL)
        note_doorbell(run, mailbox->call);
    run->relay_awaits_reply = false;
    return exit;
}
