#include "guest/kernel/host.h"

#include "guest/kernel/clock.h"
#include "guest/kernel/heap.h"
#include "guest/kernel/loader.h"
#include "guest/kernel/process.h"

#include <asm/signal.h>

typedef struct abi_frame __attribute__((aligned(1))) unaligned_frame;

static unaligned_frame *last_frame; /* in the outbox */
static struct message *arriving;
static size_t arrived_size;

/*
 * The compiler must keep the order of writes: the host collects the outbox even from a guest that it kills.
 */
static inline void barrier(void)
{
    __asm__ volatile("" : : : "memory");
}

static bool relay_answers(uint64_t deadline_ns)
{
    volatile struct abi_mailbox *mailbox = MAILBOX;
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    if (!mailbox->relay_listening)
        *(volatile uint32_t *)ABI_RELAY_BELL = 1;
    uint64_t until_ns = MIN(deadline_ns, clock_monotonic_ns() + mailbox->relay_patience_ns);
    while (mailbox->call && clock_monotonic_ns() < until_ns)
        continue;
    bool answered = !mailbox->call;
    barrier();
    return answered;
}

void host_call(enum abi_call call, uint64_t first, uint64_t second, uint64_t third)
{
    bool expects_reply = call == ABI_CALL_RECEIVE && first && MAILBOX->outbox_used;
    MAILBOX->arguments[0] = first;
    MAILBOX->arguments[1] = second;
    MAILBOX->arguments[2] = third;
    last_frame = NULL;
    barrier();
    MAILBOX->call = call;
    barrier();
    if (expects_reply && MAILBOX->relay_patience_ns && relay_answers(first))
        return;
    if (call == ABI_CALL_FINISH && MAILBOX->relay_ends_runs)
        relay_answers(0);
    if (MAILBOX->doorbell_routine)
        ((void (*)(void))MAILBOX->doorbell_routine)();
    else
        *(volatile uint32_t *)ABI_DOORBELL = 1;
    barrier();
    clock_synchronise();
}

const uint8_t *host_image(void)
{
    if (!MAILBOX->image_mapped)
        host_call(ABI_CALL_MAP_IMAGE, 0, 0, 0);
    return (const uint8_t *)ABI_IMAGE_BASE;
}

void host_send(uint16_t type, uint16_t channel, uint32_t id, const struct iovec *parts, size_t count)
{
    size_t remaining = 0;
    for (size_t part = 0; part < count; part++)
        remaining += parts[part].iov_len;
    size_t offset = 0;
    do {
        size_t size = MIN(remaining, ABI_FRAME_MAX - sizeof(struct abi_frame));
        if (MAILBOX->outbox_used + sizeof(struct abi_frame) + size > ABI_BOX_SIZE)
            host_call(ABI_CALL_SEND, 0, 0, 0);
        remaining -= size;
        unaligned_frame *frame = (void *)(MAILBOX->outbox + MAILBOX->outbox_used);
        *frame = (struct abi_frame){(uint32_t)size, (uint32_t)remaining, type, channel, id};
        for (size_t copied = 0; copied < size;) {
            size_t step = MIN(size - copied, parts->iov_len - offset);
            memcpy((uint8_t *)(frame + 1) + copied, (const uint8_t *)parts->iov_base + offset, step);
            copied += step;
            offset += step;
            if (offset == parts->iov_len)
                parts++, offset = 0;
        }
        barrier();
        MAILBOX->outbox_used += sizeof *frame + size;
        last_frame = frame;
    } while (remaining);
}

void host_send_stream(uint16_t type, const void *data, size_t size)
{
    if (last_frame && last_frame->type == type && last_frame->size + size <= ABI_FRAME_MAX &&
        MAILBOX->outbox_used + size <= ABI_BOX_SIZE) {
        memcpy(MAILBOX->outbox + MAILBOX->outbox_used, data, size);
        barrier();
        last_frame->size += (uint32_t)size;
        barrier();
        MAILBOX->outbox_used += size;
        return;
    }
    for (size_t sent = 0, step; sent < size; sent += step) {
        step = MIN(size - sent, ABI_FRAME_MAX - sizeof(struct abi_frame));
        host_send(type, ABI_CHANNEL_KERNEL, 0, &(struct iovec){(uint8_t *)data + sent, step}, 1);
    }
}

void message_free(struct message *message)
{
    if (!message)
        return;
    heap_free(message->payload, message->header.size);
    heap_free(message, sizeof *message);
}

static void hand_over(struct message *message)
{
    if (message->header.channel != ABI_CHANNEL_KERNEL) {
        channel_receive(message);
        return;
    }
    switch (message->header.type) {
    case ABI_BOOT:
        loader_receive(message);
        break;
    case ABI_INPUT_FILE:
    case ABI_INPUT_DATA:
    case ABI_INPUT_MOUNT:
        inputs_receive(message);
        break;
    case ABI_MOUNT_REPLY:
        mount_receive(message);
        break;
    case ABI_FETCH_RESPONSE:
    case ABI_FETCH_ERROR:
        inet_receive(message);
        break;
    default:
        message_free(message);
    }
}

static void take_frame(const unaligned_frame *frame)
{
    if (!arriving) {
        uint32_t size = frame->size + frame->remaining;
        arriving = heap_alloc(sizeof *arriving);
        uint8_t *payload = heap_alloc(size);
        if (!arriving || !payload)
            process_exit(0, SIGKILL);
        *arriving =
            (struct message){.header = {size, 0, frame->type, frame->channel, frame->id}, .payload = payload};
        arrived_size = 0;
    }
    memcpy(arriving->payload + arrived_size, frame + 1, frame->size);
    arrived_size += frame->size;
    if (!frame->remaining) {
        struct message *message = arriving;
        arriving = NULL;
        hand_over(message);
    }
}

static void take_inbox(void)
{
    for (size_t at = 0; at < MAILBOX->inbox_used;) {
        const unaligned_frame *frame = (const void *)(MAILBOX->inbox + at);
        at += sizeof *frame + frame->size;
        take_frame(frame);
    }
    MAILBOX->inbox_used = 0;
}

void host_receive(uint64_t deadline_ns)
{
    host_call(ABI_CALL_RECEIVE, deadline_ns, 0, 0);
    take_inbox();
}

void host_begin_run(void)
{
    message_free(arriving);
    arriving = NULL;
    take_inbox();
}
