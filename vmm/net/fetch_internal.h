/* What fetches.c, which takes the guest's messages, shares with fetch.c, which carries one out. */
#pragma once

#include "base/loop.h"
#include "vmm/net/attempt.h"
#include "vmm/net/fetch.h"
#include "vmm/net/records.h"
#include "vmm/net/reframer.h"

#include <sys/queue.h>

struct fetch {
    struct fetches *fetches;
    TAILQ_ENTRY(fetch) link;
    uint16_t channel;
    uint32_t id;
    uint32_t flags;
    bool running;

    struct attempt attempt;
    size_t record;
    unsigned redirects;
    bool redirected; /* The response is a redirect, which will be followed once it has ended. */
    struct transfer *transfer;
    struct reframer reframer;
    bool input_ended;
    struct event step;

    size_t size;
    char message[];
};

TAILQ_HEAD(fetch_list, fetch);

struct fetches {
    const struct allowlist *allowlist;
    uint64_t max_requests;
    struct fetch_events events;
    void *owner;
    struct net_client *client; /* NULL once stopped */

    struct fetch_list running;
    struct fetch_list waiting;
    struct event admit;
    size_t running_count;
    size_t unfinished_count;
    size_t held_bytes;
    uint64_t unrecorded; /* messages that left no record, which are bounded too */
    struct records records;
    struct buffer reply;
};

void fetch_init(struct fetch *fetch);

/* Sends the attempt if it is allowed. The fetch may have been freed when this returns. */
void fetch_begin(struct fetch *fetch);

/* Each ends and frees it. */
void fetch_refuse(struct fetch *fetch, const struct refusal *refusal);
void fetch_end(struct fetch *fetch, const char *error);

void fetch_send_part(struct fetch *fetch, uint32_t last, struct slice bytes);

/* Takes it off its list, and lets another run in its place. */
void fetches_remove(struct fetch *fetch);
