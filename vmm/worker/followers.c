#include "vmm/worker/followers.h"

#include "vmm/worker/mailbox.h"

#include <errno.h>
#include <string.h>

static struct follower {
    struct worker_start start;
    struct abi_frame header;
    uint8_t payload[FOLLOWER_SIZE_MOST];
} followers[FOLLOWERS_MOST];

static size_t first, end;

void followers_add(const struct frame *frame)
{
    errno = EPROTO;
    if (end == FOLLOWERS_MOST || frame->header.size > sizeof *followers)
        die("too much was sent ahead");
    memcpy(&followers[end++], frame->bytes + sizeof frame->header, frame->header.size);
}

bool followers_wait(void)
{
    return first < end;
}

void followers_next(struct worker_start *start)
{
    *start = followers[first].start;
}

static void drop_first(void)
{
    struct follower *follower = &followers[first++];
    explicit_bzero(follower, offsetof(struct follower, payload) + follower->header.size);
    if (first == end)
        first = end = 0;
}

void followers_deliver(void)
{
    const struct abi_frame *header = &followers[first].header;
    mailbox_deliver(&(struct frame){*header, (const uint8_t *)header});
    drop_first();
}

void followers_drop(void)
{
    while (followers_wait())
        drop_first();
}
