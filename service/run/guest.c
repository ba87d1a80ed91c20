/* Starts an execution's VM, and judges how it ended. */
#include "base/clock.h"
#include "service/request/sandbox.h"
#include "service/run/crash.h"
#include "service/run/state.h"
#include "service/sessions/session.h"
#include "vmm/pool.h"

#include <inttypes.h>
#include <signal.h>

static void guest_idle(void *owner, uint64_t timer_ms)
{
    struct execution *execution = owner;
    execution->idle = !execution->mount_server.call;
    execution->timer_due_ns = timer_ms >= UINT32_MAX ? ABI_FOREVER : clock_now_ns() + timer_ms * NS_PER_MS;
    pause_consider(execution);
}

/* ---- The VM's end ---- */

static void describe_signal(struct execution *execution, int signal)
{
    struct verdict *verdict = &execution->verdict;
    const char *name = sigabbrev_np(signal);
    verdict_impose(verdict, RUN_CRASHED, "the program was killed by SIG%s (%s)", name ? name : "RT",
                   name ? sigdescr_np(signal) : "a real-time signal");
    /* In a session, "<code>" may be an earlier run's. */
    struct slice code = execution->request->in_session ? SLICE("") : execution->request->code;
    verdict->own_traceback = buffer_make(2 * CRASH_MAX_REPORT);
    verdict->line =
        crash_write_traceback(buffer_slice(&execution->crash_report), code, &verdict->own_traceback);
    verdict->traceback = buffer_slice(&verdict->own_traceback);
}

static void judge_ending(struct execution *execution, const struct vm_outcome *outcome)
{
    struct verdict *verdict = &execution->verdict;
    switch (outcome->ending) {
    case VM_FINISHED:
        if (execution->phase != PHASE_FINISHING || execution->files.receiving)
            verdict_impose(verdict, RUN_CRASHED, "the sandbox broke the protocol: it finished too soon");
        break;
    case VM_EXITED:
        verdict_impose_exit(verdict, outcome->exit_code);
        break;
    case VM_SIGNALLED:
        describe_signal(execution, outcome->signal);
        break;
    case VM_CPU_LIMIT:
        verdict_impose(verdict, RUN_TIMEOUT, "the code used more CPU time than limits.cpu_ms (%" PRIu64 ")",
                       execution->limits.cpu_ms);
        break;
    case VM_MEMORY_LIMIT:
        verdict_impose_memory_limit(verdict, execution->limits.memory_mb);
        break;
    case VM_STOPPED:
    case VM_BROKEN:
        verdict_impose(verdict, RUN_CRASHED, "the sandbox failed: %s",
                       outcome->detail ? outcome->detail : "it was stopped");
        break;
    }
}

static void settle_session(struct execution *execution, bool finished)
{
    if (finished && execution->phase != PHASE_STOPPING && !verdict_undoes(&execution->verdict)) {
        session_advance(execution->session, execution->request);
        return;
    }
    if (finished)
        vm_state_roll_back(execution->session->state);
    execution->rolled_back = true;
}

static void guest_ended(void *owner, const struct vm_outcome *outcome)
{
    struct execution *execution = owner;
    if (execution->reading) /* Only a VM that was stopped, or died, ends while it is held. */
        EXECUTION_FAIL(execution, RUN_CRASHED, "the sandbox failed");
    input_feed_stop(&execution->feed);
    mount_server_stop(&execution->mount_server);
    calls_stop(execution->calls);
    fetches_stop(execution->fetches);
    execution->vm = execution->ticket.vm = NULL;
    execution->cpu_ns += outcome->cpu_ns;
    execution->peak_memory = outcome->peak_memory;
    if (execution->phase != PHASE_STOPPING)
        judge_ending(execution, outcome);
    if (execution->session && !execution->screening)
        settle_session(execution, outcome->ending == VM_FINISHED);

    if (execution->screening && execution->phase == PHASE_FINISHING && execution->verdict.status == RUN_OK) {
        execution->screening = false;
        verdict_free(&execution->verdict);
        pause_at_gate(execution);
    } else if (!execution->reading) {
        execution_conclude(execution);
    }
}

const struct vm_events guest_events = {guest_message, guest_idle, guest_ended};

/* ---- The VM's start ---- */

static void send_code(void *owner)
{
    struct execution *execution = owner;
    struct request *request = execution->request;
    struct sandbox_mode mode = {
        .check_only = execution->screening,
        .forked = execution->session && execution->session->forked,
    };
    struct buffer settings = buffer_make(ABI_MESSAGE_MAX - REQUEST_MAX_CODE);
    if (sandbox_write_settings(request, mode, &settings)) {
        const struct vm_message message = {ABI_RUN, ABI_CHANNEL_RUNTIME, (uint32_t)request->code.size,
                                           request->code};
        execution->phase = PHASE_RUNNING;
        guest_send(execution, &message, buffer_slice(&settings));
    } else {
        guest_fail_for_memory(execution);
    }
    buffer_free(&settings);
    if (!execution->screening && request->inputs.count)
        request_drop_inputs(request);
}

/* Nobody knows what a session's later runs will import, and what its snapshot holds costs it no memory. */
static int snapshot_for(const struct request *request)
{
    int richest = request->in_session ? image_richest_snapshot(sandbox_image(), request->language) : -1;
    return richest >= 0 && pool_snapshot_ready(richest) ? richest : request->snapshot;
}

void guest_start(struct execution *execution)
{
    const struct request *request = execution->request;
    const struct vm_request vm_request = {
        .snapshot = snapshot_for(request),
        .state = execution->session && !execution->screening ? execution->session->state : NULL,
        .tenant = execution->ticket.tenant,
        .cpu_ms = execution->limits.cpu_ms,
        .memory_mb = execution->limits.memory_mb,
    };
    execution->phase = PHASE_FEEDING;
    struct vm *vm = execution->vm = execution->ticket.vm = vm_start(&vm_request, &guest_events, execution);
    if (!vm) {
        guest_fail_for_memory(execution);
    } else if (execution->screening) {
        send_code(execution);
    } else {
        execution->files.file_bytes = execution->limits.file_bytes;
        execution->mount_server = (struct mount_server){.vm = vm, .mounts = request->mounts};
        execution->feed = (struct input_feed){.vm = vm,
                                              .mounts = request->mounts,
                                              .lists = {&request->inputs},
                                              .done = send_code,
                                              .owner = execution};
        input_feed_start(&execution->feed);
    }
}
