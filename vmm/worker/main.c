/* mayfly-worker holds one guest. The service starts it; see vmm/protocol.h. */
#include "base/clock.h"
#include "vmm/vm.h"
#include "vmm/worker/backend.h"
#include "vmm/worker/followers.h"
#include "vmm/worker/mailbox.h"
#include "vmm/worker/placement.h"
#include "vmm/worker/residency.h"
#include "vmm/worker/run.h"
#include "vmm/worker/space.h"
#include "vmm/worker/store.h"
#include "vmm/worker/tick.h"
#include "vmm/worker/tsc.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

/* Room in the snapshot that small runs allocate from, so that they need no grant and stay warm. */
#define SNAPSHOT_SPARE (2 * MIB)

const struct backend *backend;

static bool booting;
static struct store_header snapshot;

static void be_expendable(void)
{
    prctl(PR_SET_NAME, "mayfly-worker");
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* A frozen worker would not notice that its socket had closed. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    int fd = open("/proc/self/oom_score_adj", O_WRONLY);
    if (fd < 0 || write(fd, "1000", 4) != 4)
        die("cannot set oom_score_adj");
    close(fd);
}

static void prepare(void)
{
    be_expendable();
    if (booting)
        snapshot.tsc_khz = tsc_measure_khz();
    else
        snapshot = store_open_snapshot();
    space_prepare(booting ? NULL : snapshot.ends);
    close_range(WORKER_FD_IMAGE, WORKER_FD_END, 0);
    tick_prepare();
    backend->prepare(booting ? space_kernel->boot : space_kernel->resume);
}

/* Frames for a run that has ended are dropped. */
static struct frame await_order(void)
{
    for (struct frame frame;;) {
        while (!channel_peek(&frame)) {
            if (channel_stopped())
                _exit(0);
            channel_read(ABI_FOREVER);
        }
        channel_consume(&frame);
        if (frame.header.type == WORKER_FOLLOWER)
            followers_add(&frame);
        if (frame.header.type == WORKER_RESTORE || frame.header.type == WORKER_START ||
            frame.header.type == WORKER_SAVE)
            return frame;
    }
}

static void send_reports(enum worker_future future)
{
    channel_flush();
    if (future == WORKER_EXITS)
        _exit(0);
}

static void announce_ready(enum worker_future future, uint64_t memory)
{
    struct worker_report report = {
        .future = future, .memory = memory, .inherited_memory = residency_inherited_bytes()};
    channel_report(WORKER_READY, &report, NULL);
    send_reports(future);
}

static struct store_header describe_memory(const struct run_result *result)
{
    struct store_header header = {.tsc_khz = booting ? tsc_measure_khz() : snapshot.tsc_khz};
    for (enum abi_area area = 0; area < ABI_AREAS; area++) {
        header.ends[area] = space_areas[area].granted_end;
        if (booting && area != ABI_AREA_STACKS && result->used_ends[area] <= header.ends[area])
            header.ends[area] =
                (result->used_ends[area] + SNAPSHOT_SPARE + ABI_HUGE_PAGE - 1) & ~(ABI_HUGE_PAGE - 1UL);
    }
    return header;
}

static void save(const struct run_result *result)
{
    struct frame order = await_order();
    errno = EPROTO;
    if (order.header.type != WORKER_SAVE)
        die("a kept run was not saved");
    if (order.header.id & WORKER_SAVE_NEW_LAYER)
        store_select_layer(channel_take_fd());
    struct store_header header = describe_memory(result);
    store_begin_save(&header, order.header.id & WORKER_SAVE_WHOLE);
    bool goes_on = backend->save_changes() && !booting;
    if (!goes_on)
        store_select_layer(-1);
    mailbox_wipe();
    announce_ready(goes_on ? WORKER_TAKES_RUNS : WORKER_EXITS, result->report.memory);
}

static void serve_run(const struct worker_start *start, bool is_follower)
{
    struct run_result result = run_guest(start, is_follower, snapshot.tsc_khz);
    if (result.report.future != WORKER_TAKES_RUNS)
        followers_drop();
    if (result.report.future == WORKER_LEAVES_GUEST)
        announce_ready(WORKER_TAKES_RUNS, 0);
    send_reports(result.report.future);
    /*
     * The response often wakes its reader on this CPU. Unless a run is to follow at once, the rewind can wait
     * for that.
     */
    if (result.reported && !start->in_series)
        placement_yield();
    if (start->keep) {
        save(&result);
    } else {
        backend->rewind();
        mailbox_wipe();
    }
    channel_wipe();
    if (!start->keep)
        backend->get_ready();
    if (result.report.future == WORKER_REWINDS)
        announce_ready(WORKER_TAKES_RUNS, 0);
    if (start->in_series && start->spare_cpu && !followers_wait())
        channel_spin(clock_now_ns() + SERIES_GAP_NS);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        (void)fputs("mayfly-worker is started by mayfly, not by hand.\n", stderr);
        return 2;
    }
    backend = strcmp(argv[1], "process") == 0 ? &process_backend : &kvm_backend;
    booting = strcmp(argv[2], "boot") == 0;
    prepare();
    backend->get_ready();
    announce_ready(WORKER_TAKES_RUNS, 0);
    for (bool restored = false;;) {
        struct frame order = await_order();
        if (order.header.type == WORKER_RESTORE) {
            store_restore(channel_take_fd());
            restored = true;
            continue;
        }
        struct worker_start start;
        errno = EPROTO;
        if (order.header.type != WORKER_START || order.header.size != sizeof start)
            die("the service sent a frame out of turn");
        memcpy(&start, order.bytes + sizeof order.header, sizeof start);
        start.spare_cpu &= backend->has_relay && !placement_is_crowded();
        if (restored)
            backend->restored();
        restored = false;
        serve_run(&start, false);
        while (followers_wait()) {
            followers_next(&start);
            serve_run(&start, true);
        }
    }
}
