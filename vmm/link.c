#include "vmm/link.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    READ_SIZE = 64 * KIB,
    WRITE_PARTS = 16
};

static void deliver_frames(struct link *link)
{
    struct slice rest = buffer_slice(&link->input);
    while (!link->held) {
        struct slice after = rest;
        struct abi_frame header;
        struct slice payload;
        if (!slice_read(&after, &header, sizeof header))
            break;
        link->failed |= header.size > ABI_FRAME_MAX;
        if (link->failed || !slice_take(&after, header.size, &payload))
            break;
        rest = after;
        link->received(link, &header, payload);
        if (link->fd < 0)
            return;
    }
    if (rest.size < link->input.size)
        memmove(link->input.data, rest.data, rest.size);
    buffer_resize(&link->input, rest.size);
    if (rest.size == 0 && link->input.capacity > READ_SIZE)
        buffer_free(&link->input);
}

static bool read_more(struct link *link)
{
    char *room = buffer_reserve(&link->input, READ_SIZE);
    ssize_t size = room ? recv(link->fd, room, READ_SIZE, 0) : 0;
    if (size > 0)
        buffer_resize(&link->input, link->input.size + (size_t)size);
    return size > 0 || (size < 0 && errno == EAGAIN);
}

/*
 * Frames that a hold left in the buffer come first, so that they are delivered even if the worker has gone.
 */
static void on_readable(int fd, short what, void *owner)
{
    (void)fd, (void)what;
    struct link *link = owner;
    if (link->input.size)
        deliver_frames(link);
    if (link->fd >= 0 && !link->held && !link->failed) {
        link->failed = !read_more(link);
        deliver_frames(link);
    }
    if (link->fd >= 0 && link->failed && !link->held)
        link->broke(link);
}

static void on_writable(int fd, short what, void *link)
{
    (void)fd, (void)what;
    link_flush(link);
}

bool link_open(struct link *link, int fd)
{
    link->fd = fd;
    link->input = buffer_make(sizeof(struct abi_frame) + ABI_FRAME_MAX + READ_SIZE);
    link->output = evbuffer_new();
    event_assign(&link->readable, loop_base(), fd, EV_READ | EV_PERSIST, on_readable, link);
    event_assign(&link->writable, loop_base(), fd, EV_WRITE, on_writable, link);
    return link->output && event_add(&link->readable, NULL) == 0;
}

void link_close(struct link *link)
{
    if (link->fd < 0)
        return;
    event_del(&link->readable);
    event_del(&link->writable);
    close(link->fd);
    link->fd = -1;
    if (link->output)
        evbuffer_free(link->output);
    link->output = NULL;
}

void link_release(struct link *link)
{
    buffer_free(&link->input);
}

bool link_encode(struct evbuffer *queue, struct abi_frame header, struct slice head, struct slice tail)
{
    size_t remaining = head.size + tail.size;
    if (remaining > ABI_MESSAGE_MAX)
        return false;
    do {
        /* The allocator rounds up to a power of two, which the frame should fill but not pass. */
        size_t size = remaining < ABI_FRAME_MAX - KIB ? remaining : ABI_FRAME_MAX - KIB;
        size_t from_head = head.size < size ? head.size : size;
        remaining -= size;
        header.size = (uint32_t)size;
        header.remaining = (uint32_t)remaining;
        struct evbuffer_iovec room;
        if (evbuffer_reserve_space(queue, (ssize_t)(sizeof header + size), &room, 1) != 1)
            return false;
        char *payload = mempcpy(room.iov_base, &header, sizeof header);
        if (from_head)
            slice_read(&head, payload, from_head);
        if (size > from_head)
            slice_read(&tail, payload + from_head, size - from_head);
        room.iov_len = sizeof header + size;
        evbuffer_commit_space(queue, &room, 1);
    } while (remaining);
    return true;
}

void link_send(struct link *link, struct abi_frame header, struct slice payload)
{
    if (!link_encode(link->output, header, payload, SLICE("")))
        link_fail(link);
}

void link_pass_fd(struct link *link, int fd)
{
    if (link->fd_count < LINK_FDS_MOST)
        link->fds[link->fd_count++] = fd;
    else
        link_fail(link);
}

void link_flush(struct link *link)
{
    if (evbuffer_get_length(link->output) == 0)
        return;
    struct evbuffer_iovec parts[WRITE_PARTS];
    int count = evbuffer_peek(link->output, -1, NULL, parts, WRITE_PARTS);
    struct msghdr message = {.msg_iov = parts,
                             .msg_iovlen = (size_t)(count < WRITE_PARTS ? count : WRITE_PARTS)};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof link->fds)] = "";
    if (link->fd_count) {
        size_t size = link->fd_count * sizeof link->fds[0];
        message.msg_control = control;
        message.msg_controllen = CMSG_SPACE(size);
        struct cmsghdr *rights = (struct cmsghdr *)control;
        *rights =
            (struct cmsghdr){.cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(rights), link->fds, size);
    }
    ssize_t sent = sendmsg(link->fd, &message, MSG_NOSIGNAL);
    if (sent > 0) {
        evbuffer_drain(link->output, (size_t)sent);
        link->fd_count = 0;
    } else if (errno == EPIPE) { /* Its last words may still be waiting to be read. */
        link_shut_down(link);
    } else if (errno != EAGAIN) {
        link_fail(link);
        return;
    }
    if (evbuffer_get_length(link->output))
        event_add(&link->writable, NULL);
}

void link_shut_down(struct link *link)
{
    evbuffer_drain(link->output, evbuffer_get_length(link->output));
    link->fd_count = 0;
    shutdown(link->fd, SHUT_WR);
}

void link_hold(struct link *link, bool held)
{
    if (link->held == held)
        return;
    link->held = held;
    if (held) {
        event_del(&link->readable);
        return;
    }
    link->failed |= event_add(&link->readable, NULL) != 0;
    event_active(&link->readable, EV_READ, 0);
}

void link_fail(struct link *link)
{
    link->failed = true;
    if (!link->held)
        event_active(&link->readable, EV_READ, 0);
}
