#include "vmm/worker/run.h"

#include "base/clock.h"
#include "vmm/worker/backend.h"
#include "vmm/worker/followers.h"
#include "vmm/worker/mailbox.h"
#include "vmm/worker/run_relay.h"
#include "vmm/worker/space.h"
#include "vmm/worker/store.h"
#include "vmm/worker/tick.h"

#include <signal.h>
#include <sys/random.h>
#include <unistd.h>

/* Programs map far more than they touch, so the grant only backs up the limit on resident memory. */
#define GRANT_BEYOND_LIMIT (UINT64_C(2) << 30)
#define COMPARED_BYTES_PER_NS 16
#define SHORT_NAP_MS 20
#define REPORT_EVERY_CPU_NS (20 * NS_PER_MS)

static bool image_mapped;

static uint64_t guest_now_ns(const struct run *run)
{
    return clock_now_ns() - run->paused_ns;
}

static void tell(struct run *run, enum worker_message_type type)
{
    run->told = run->result.report;
    run->told_idle = type == WORKER_IDLE;
    channel_report(type, &run->told, NULL);
    followers_drop();
}

static void publish(const struct run *run)
{
    struct abi_mailbox *mailbox = space_mailbox();
    struct frame frame;
    mailbox->input_waiting = channel_peek(&frame);
    mailbox->image_mapped = image_mapped;
    mailbox->memory_peak = run->result.report.peak_memory;
    for (enum abi_area area = 0; area < ABI_AREAS; area++)
        mailbox->granted_end[area] = space_areas[area].granted_end;
    mailbox->cpu_ns = run->result.report.cpu_ns;
    uint64_t now = guest_now_ns(run);
    /* In this order the offset errs late, by nanoseconds, unless the worker loses the CPU between the two. */
    uint64_t offset = clock_read_ns(CLOCK_REALTIME) - now;
    if (guest_now_ns(run) - now < NS_PER_MS / 10 || !mailbox->realtime_offset_ns) {
        if (offset - mailbox->realtime_offset_ns + NS_PER_MS / 2 > NS_PER_MS)
            mailbox->realtime_offset_ns = offset;
    }
    mailbox->monotonic_ns = now;
}

/* Carries out the service's own frames, up to the first that is for the guest. Says if there is one. */
static bool obey_service(struct run *run)
{
    for (struct frame frame; channel_peek(&frame);) {
        if (frame.header.type <= ABI_LAST_TO_GUEST)
            return true;
        channel_consume(&frame);
        if (frame.header.type != WORKER_PAUSE)
            continue;
        uint64_t paused_at = clock_now_ns();
        channel_flush();
        while (!channel_peek(&frame) && !channel_stopped())
            channel_read(ABI_FOREVER);
        run->paused_ns += clock_now_ns() - paused_at;
    }
    return false;
}

static bool fill_inbox(struct run *run)
{
    bool any = false;
    while (obey_service(run) && run_deliver(run))
        any = true;
    return any;
}

/* A guest that keeps taking short naps is not reported after each. */
static void tell_idle(struct run *run, uint64_t timer_ms)
{
    struct worker_report *report = &run->result.report;
    report->timer_ms = timer_ms;
    if (!report->memory)
        run_check_memory(run);
    if (!run->told_idle || run->told.messages_taken != report->messages_taken ||
        (timer_ms > run->told.timer_ms && timer_ms > SHORT_NAP_MS))
        tell(run, WORKER_IDLE);
}

static void receive(struct run *run, uint64_t deadline_ns)
{
    mailbox_open_inbox();
    bool replied;
    for (bool polled = false; !(replied = fill_inbox(run)) && !channel_stopped() && !run->ended;
         polled = true) {
        uint64_t now = guest_now_ns(run);
        if (deadline_ns <= now && polled)
            break;
        if (deadline_ns > now)
            tell_idle(run, deadline_ns == ABI_FOREVER ? ABI_FOREVER : (deadline_ns - now) / NS_PER_MS);
        channel_flush();
        run_relay_read(run, deadline_ns == ABI_FOREVER ? ABI_FOREVER
                            : deadline_ns > now        ? deadline_ns - now
                                                       : 0);
    }
    run_relay_learn(run, replied);
}

static void discard(struct run *run, uint64_t address, uint64_t size)
{
    enum abi_area area = space_find_granted(address, size);
    if (area == ABI_AREAS) {
        run_end(run, VM_BROKEN, "the guest gave back memory that it was not granted");
        return;
    }
    run_check_memory(run);
    backend->map_fresh(area, address, address + size);
    if (run->limits.keep)
        store_discard(address, address + size);
}

static void finish(struct run *run, enum vm_ending ending)
{
    run_check_memory(run);
    run_end(run, ending, NULL);
}

static void serve_call(struct run *run)
{
    volatile struct abi_mailbox *mailbox = space_mailbox();
    uint64_t call = mailbox->call;
    uint64_t arguments[] = {mailbox->arguments[0], mailbox->arguments[1], mailbox->arguments[2]};
    mailbox->call = ABI_CALL_NONE;
    if (!run_collect(run))
        return;
    switch (call) {
    case ABI_CALL_NONE: /* the relay served it just as the guest gave up */
    case ABI_CALL_SEND:
        break;
    case ABI_CALL_RECEIVE:
        receive(run, arguments[0]);
        break;
    case ABI_CALL_GROW:
        if (arguments[0] < ABI_AREAS)
            space_grow((enum abi_area)arguments[0], arguments[1],
                       2 * run->limits.memory + GRANT_BEYOND_LIMIT);
        break;
    case ABI_CALL_DISCARD:
        discard(run, arguments[0], arguments[1]);
        break;
    case ABI_CALL_MAP_IMAGE:
        if (!image_mapped)
            backend->map_image(space_image_size());
        image_mapped = true;
        break;
    case ABI_CALL_FINISH:
        memcpy(run->result.used_ends, arguments, sizeof arguments);
        finish(run, VM_FINISHED);
        break;
    case ABI_CALL_EXIT:
        run->result.report.exit_code = (uint8_t)arguments[0];
        run->result.report.signal = (uint8_t)arguments[1];
        finish(run, run->result.report.signal ? VM_SIGNALLED : VM_EXITED);
        break;
    default:
        run_end(run, VM_BROKEN, "the guest made an unknown call");
    }
}

/* On each tick. Returns whether the guest kernel has something to do. */
static bool look_in(struct run *run)
{
    const struct worker_report *report = &run->result.report;
    /*
     * Tracking a session's writes costs a fault a page. A run this long can afford a full comparison instead.
     */
    if (run->limits.keep && report->cpu_ns > store_saved_bytes() / COMPARED_BYTES_PER_NS)
        backend->stop_tracking();
    run_check_memory(run);
    if (report->memory / MIB != run->told.memory / MIB ||
        report->cpu_ns - run->told.cpu_ns > (followers_wait() ? FOLLOWED_CPU_NS : REPORT_EVERY_CPU_NS))
        tell(run, WORKER_USAGE);
    channel_read(0);
    volatile struct abi_mailbox *mailbox = space_mailbox();
    if (!obey_service(run) && !mailbox->outbox_used && mailbox->interrupt_at_ns > guest_now_ns(run))
        return false;
    mailbox->interrupt_pending = true;
    return true;
}

static void begin(struct run *run, bool is_follower, uint64_t tsc_khz)
{
    backend->begin_run();
    struct abi_mailbox *mailbox = space_mailbox();
    mailbox->tsc_khz = tsc_khz;
    mailbox->image_size = space_image_size();
    mailbox->memory_limit = run->limits.memory;
    mailbox->memory_kept = run->limits.keep;
    for (enum abi_area area = 0; area < ABI_AREAS; area++)
        mailbox->snapshot_end[area] = space_areas[area].snapshot_end;
    if (getrandom(mailbox->entropy, sizeof mailbox->entropy, 0) != sizeof mailbox->entropy)
        die("getrandom");
    mailbox_open_inbox();
    if (is_follower) {
        channel_await_adoption();
        followers_deliver();
        run->result.report.messages_taken = 1;
    }
    while (!is_follower && !fill_inbox(run) && !channel_stopped())
        channel_read(ABI_FOREVER);
    tick_take();
    run_start_meters(run);
}

struct run_result run_guest(const struct worker_start *start, bool is_follower, uint64_t tsc_khz)
{
    struct run run = {.limits = *start};
    bool interrupt = false;
    for (begin(&run, is_follower, tsc_khz); !run.ended && !channel_stopped();) {
        channel_flush();
        publish(&run);
        if (interrupt)
            backend->interrupt();
        tick_keep_going();
        enum guest_exit exit = run_relay_enter(&run);
        if (run.result.reported && exit == GUEST_LOST)
            _exit(0);
        if (run.result.reported)
            return run.result;
        if (exit == GUEST_LOST) {
            run.result.report.signal = SIGSEGV;
            run_end(&run, VM_SIGNALLED, NULL);
            break;
        }
        run_check_cpu(&run);
        if (exit == GUEST_DOORBELL)
            serve_call(&run);
        interrupt = !run.ended && tick_take() && look_in(&run) && exit == GUEST_TICK;
    }
    run_end(&run, VM_STOPPED, NULL);
    run_collect(&run);
    run_report_end(&run, true);
    return run.result;
}
