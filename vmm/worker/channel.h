/* The worker's socket to the service. */
#pragma once

#include "vmm/protocol.h"

#include <stdbool.h>
#include <sys/types.h>

/* A frame in the input buffer, valid until it is consumed. */
struct frame {
    struct abi_frame header;
    const uint8_t *bytes; /* from its header on */
};

/* The first frame, if all of it has been read. */
bool channel_peek(struct frame *frame);
void channel_consume(const struct frame *frame);

/* Frames up to one more WORKER_ADOPT are for earlier runs, and will be dropped. */
void channel_await_adoption(void);

/* Reads more, waiting up to `timeout_ns` or ABI_FOREVER. A tick may cut the wait short. */
void channel_read(uint64_t timeout_ns);

/* Reads what is there. Unlike channel_read, it misses a stop that unread frames hide. */
void channel_read_now(void);

/*
 * Repeats that until there is a frame. A CPU that falls idle can take longer to wake than a small run takes.
 */
void channel_spin(uint64_t until_ns);

/* Whether the service has asked for a stop, or is gone. */
bool channel_stopped(void);

/* The oldest descriptor that has come with the frames. */
int channel_take_fd(void);

/* Room for up to ABI_BOX_SIZE bytes of frames. channel_queued says how many of them are to be sent. */
uint8_t *channel_room(void);
void channel_queued(size_t size);

/* `text` may be NULL. */
void channel_report(enum worker_message_type type, const struct worker_report *report, const char *text);
void channel_flush(void);

/* Sends what the socket takes without waiting. Says whether that was all. */
bool channel_try_flush(void);

/*
 * The same in three steps, for a thread that must hold no lock while it sends: the service, once woken, often
 * takes that thread's CPU. Between the first and the last, only the second may use the channel.
 */
void channel_hand_off(void);
void channel_send_handed(void);
void channel_take_back(void);

/* Erases what past frames left in the buffers. */
void channel_wipe(void);

/* Tells the service what failed, with errno's meaning, and exits. */
_Noreturn void die(const char *what);
