#include "vmm/worker/channel.h"

#include "base/clock.h"
#include "vmm/worker/placement.h"
#include "vmm/worker/tick.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    REPORTS_ROOM = 4096,
    TEXT_MOST = 512,
    FDS_MOST = 32
};

struct queue {
    size_t start, end, high_water;
    uint8_t bytes[ABI_BOX_SIZE + REPORTS_ROOM];
};

static struct queue in, out;
static bool stopped;
static unsigned adoptions_due;
static int fds[FDS_MOST];
static size_t fd_count;

static void extend(struct queue *queue, size_t size)
{
    queue->end += size;
    if (queue->end > queue->high_water)
        queue->high_water = queue->end;
}

static bool peek_any(struct frame *frame)
{
    if (in.end - in.start < sizeof frame->header)
        return false;
    frame->bytes = in.bytes + in.start;
    memcpy(&frame->header, frame->bytes, sizeof frame->header);
    return in.end - in.start - sizeof frame->header >= frame->header.size;
}

void channel_consume(const struct frame *frame)
{
    in.start += sizeof frame->header + frame->header.size;
}

bool channel_peek(struct frame *frame)
{
    for (; adoptions_due && peek_any(frame); channel_consume(frame))
        adoptions_due -= frame->header.type == WORKER_ADOPT;
    return peek_any(frame);
}

void channel_await_adoption(void)
{
    adoptions_due++;
}

static void compact_input(void)
{
    memmove(in.bytes, in.bytes + in.start, in.end - in.start);
    in.end -= in.start;
    in.start = 0;
}

static void keep_fds(struct msghdr *message)
{
    struct cmsghdr *control = CMSG_FIRSTHDR(message);
    if (!control)
        return;
    size_t size = control->cmsg_len - CMSG_LEN(0);
    if (size > (FDS_MOST - fd_count) * sizeof fds[0])
        die("too many descriptors");
    memcpy(fds + fd_count, CMSG_DATA(control), size);
    fd_count += size / sizeof fds[0];
}

void channel_read_now(void)
{
    if (in.start)
        compact_input();
    if (in.end == sizeof in.bytes)
        return;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fds)];
    struct iovec room = {in.bytes + in.end, sizeof in.bytes - in.end};
    struct msghdr message = {
        .msg_iov = &room, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
    ssize_t size = recvmsg(WORKER_FD_SOCKET, &message, MSG_DONTWAIT);
    if (size > 0) {
        extend(&in, (size_t)size);
        keep_fds(&message);
    } else if (size == 0 || errno != EAGAIN) {
        stopped = true;
    }
}

/* A wait in recvmsg would also be woken, for nothing, each time that the service read from its end. */
void channel_read(uint64_t timeout_ns)
{
    struct pollfd socket = {.fd = WORKER_FD_SOCKET, .events = POLLIN | POLLRDHUP};
    struct timespec timeout = {(time_t)(timeout_ns / NS_PER_SECOND), (long)(timeout_ns % NS_PER_SECOND)};
    if (ppoll(&socket, 1, timeout_ns == ABI_FOREVER ? NULL : &timeout, NULL) < 0)
        tick_rest();
    else if (socket.revents & ~POLLIN)
        stopped = true;
    else if (socket.revents)
        channel_read_now();
}

void channel_spin(uint64_t until_ns)
{
    struct frame frame;
    for (channel_read_now(); !channel_peek(&frame) && !stopped && clock_now_ns() < until_ns;
         channel_read_now())
        placement_yield();
}

bool channel_stopped(void)
{
    return stopped;
}

int channel_take_fd(void)
{
    if (!fd_count)
        die("a descriptor did not arrive");
    int fd = fds[0];
    memmove(fds, fds + 1, --fd_count * sizeof fds[0]);
    return fd;
}

uint8_t *channel_room(void)
{
    channel_flush();
    return out.bytes;
}

void channel_queued(size_t size)
{
    extend(&out, size);
}

static void add(const void *bytes, size_t size)
{
    memcpy(out.bytes + out.end, bytes, size);
    extend(&out, size);
}

void channel_report(enum worker_message_type type, const struct worker_report *report, const char *text)
{
    size_t text_size = text ? strnlen(text, TEXT_MOST) : 0;
    struct abi_frame header = {.size = (uint32_t)(sizeof *report + text_size), .type = (uint16_t)type};
    if (sizeof header + header.size > sizeof out.bytes - out.end)
        channel_flush();
    add(&header, sizeof header);
    add(report, sizeof *report);
    add(text ? text : "", text_size);
}

static bool send_queued(int flags)
{
    if (out.start < out.end) {
        ssize_t sent =
            send(WORKER_FD_SOCKET, out.bytes + out.start, out.end - out.start, MSG_NOSIGNAL | flags);
        if (sent < 0 && errno != EINTR && errno != EAGAIN)
            _exit(0);
        out.start += sent < 0 ? 0 : (size_t)sent;
    }
    if (out.start == out.end)
        out.start = out.end = 0;
    return out.end == 0;
}

void channel_flush(void)
{
    while (!send_queued(0))
        tick_rest();
}

bool channel_try_flush(void)
{
    return send_queued(MSG_DONTWAIT);
}

/* sendmmsg stores the count before it returns, so the count shows even while the sender waits for a CPU. */
static struct mmsghdr handed;

void channel_hand_off(void)
{
    static struct iovec bytes;
    bytes = (struct iovec){out.bytes + out.start, out.end - out.start};
    handed = (struct mmsghdr){.msg_hdr = {.msg_iov = &bytes, .msg_iovlen = 1}, .msg_len = UINT_MAX};
}

void channel_send_handed(void)
{
    if (sendmmsg(WORKER_FD_SOCKET, &handed, 1, MSG_NOSIGNAL | MSG_DONTWAIT) < 0)
        __atomic_store_n(&handed.msg_len, 0, __ATOMIC_RELEASE);
}

void channel_take_back(void)
{
    while (__atomic_load_n(&handed.msg_len, __ATOMIC_ACQUIRE) == UINT_MAX)
        sched_yield();
    out.start += handed.msg_len;
}

void channel_wipe(void)
{
    explicit_bzero(in.bytes, in.start);
    explicit_bzero(in.bytes + in.end, in.high_water - in.end);
    in.high_water = in.end;
    explicit_bzero(out.bytes, out.high_water);
    out.high_water = 0;
}

void die(const char *what)
{
    char text[TEXT_MOST];
    (void)snprintf(text, sizeof text, "%s: %s", what, strerror(errno));
    channel_report(WORKER_FAILED, &(struct worker_report){0}, text);
    channel_flush();
    _exit(1);
}
