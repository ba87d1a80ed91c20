#include "vmm/net/fetch_internal.h"
#include "vmm/net/tenant_client.h"

#include <stdio.h>
#include <stdlib.h>

/* What one run can make the host hold. */
#define HELD_BYTES_MAX (128 * MIB)

enum {
    RUNNING_MAX = 64,
    UNFINISHED_MAX = 4096,
    UNRECORDED_SPARE = 4096,
};

static void run(struct fetch *fetch)
{
    struct fetches *fetches = fetch->fetches;
    TAILQ_REMOVE(&fetches->waiting, fetch, link);
    TAILQ_INSERT_TAIL(&fetches->running, fetch, link);
    fetch->running = true;
    fetches->running_count++;
    fetch_begin(fetch);
}

static void on_admit(evutil_socket_t socket, short what, void *owner)
{
    (void)socket;
    (void)what;
    struct fetches *fetches = owner;
    while (fetches->running_count < RUNNING_MAX && !TAILQ_EMPTY(&fetches->waiting))
        run(TAILQ_FIRST(&fetches->waiting));
}

void fetches_remove(struct fetch *fetch)
{
    struct fetches *fetches = fetch->fetches;
    struct fetch_list *list = fetch->running ? &fetches->running : &fetches->waiting;
    TAILQ_REMOVE(list, fetch, link);
    fetches->running_count -= fetch->running;
    fetches->unfinished_count--;
    fetches->held_bytes -= fetch->size;
    if (fetch->running && !TAILQ_EMPTY(&fetches->waiting))
        timer_start(&fetches->admit, 0);
}

struct fetches *fetches_create(const struct fetch_config *config, const struct fetch_events *events,
                               void *owner)
{
    struct fetches *fetches = malloc(sizeof *fetches);
    if (!fetches)
        return NULL;
    *fetches = (struct fetches){
        .allowlist = config->allowlist,
        .max_requests = config->max_requests,
        .events = *events,
        .owner = owner,
        .client = tenant_client_acquire(config->tenant ? config->tenant : ""),
        .reply = buffer_make(2 * MIB),
    };
    TAILQ_INIT(&fetches->running);
    TAILQ_INIT(&fetches->waiting);
    timer_init(&fetches->admit, on_admit, fetches);
    if (fetches->client)
        return fetches;
    free(fetches);
    return NULL;
}

static struct fetch *fetch_create(struct fetches *fetches, const struct vm_message *message, uint32_t flags,
                                  struct slice text)
{
    struct fetch *fetch = malloc(sizeof *fetch + text.size);
    if (!fetch)
        return NULL;
    *fetch = (struct fetch){.fetches = fetches,
                            .channel = message->channel,
                            .id = message->id,
                            .flags = flags,
                            .size = text.size};
    memcpy(fetch->message, text.data, text.size);
    fetch_init(fetch);
    TAILQ_INSERT_TAIL(&fetches->waiting, fetch, link);
    fetches->unfinished_count++;
    fetches->held_bytes += text.size;
    return fetch;
}

/*
 * Bounds messages that cost the host work and leave no record. A session may cancel an earlier run's fetch.
 */
static enum fetch_verdict count_unrecorded(struct fetches *fetches)
{
    return ++fetches->unrecorded / 2 > fetches->max_requests + UNRECORDED_SPARE ? FETCH_OVER_LIMIT
                                                                                : FETCH_TAKEN;
}

static bool add_record(struct fetch *fetch)
{
    struct records *records = &fetch->fetches->records;
    const struct attempt *attempt = &fetch->attempt;
    if (records->count >= fetch->fetches->max_requests || !records_reserve(records))
        return false;
    struct slice url = attempt->url.text ? slice_of(attempt->url.text) : attempt->url_text;
    char authority[300];
    if (attempt->url.text && (fetch->flags & ABI_FETCH_PROBE)) {
        snprintf(authority, sizeof authority, "%s:%u", attempt->url.host, attempt->url.port);
        url = slice_of(authority);
    }
    fetch->record = records_add(records, attempt->method, url);
    return true;
}

/* A fetch that must wait its turn is decided now as well, so that a denial is never late. */
static bool may_wait(struct fetch *fetch, struct refusal *refusal)
{
    struct fetches *fetches = fetch->fetches;
    struct outgoing outgoing;
    if (!attempt_decide(&fetch->attempt, fetches->allowlist, &outgoing, refusal))
        return false;
    return (fetches->unfinished_count <= UNFINISHED_MAX && fetches->held_bytes <= HELD_BYTES_MAX) ||
           attempt_failed(&fetch->attempt, ABI_FETCH_TOO_LARGE,
                          "more than 4096 requests, or 128 MiB of them, are unfinished", refusal);
}

static enum fetch_verdict take_fetch(struct fetch *fetch)
{
    struct fetches *fetches = fetch->fetches;
    struct refusal refusal;
    bool parsed = attempt_parse(&fetch->attempt, (struct slice){fetch->message, fetch->size}, &refusal);
    bool probe = fetch->flags & ABI_FETCH_PROBE;
    if (parsed && probe && attempt_decide_port(&fetch->attempt, fetches->allowlist, &refusal)) {
        fetch_send_part(fetch, ABI_FETCH_LAST, SLICE(""));
        fetch_end(fetch, NULL);
        return count_unrecorded(fetches);
    }
    if (!add_record(fetch)) {
        fetch_end(fetch, NULL);
        return FETCH_OVER_LIMIT;
    }
    bool has_room = fetches->unfinished_count <= RUNNING_MAX && fetches->held_bytes <= HELD_BYTES_MAX;
    if (!parsed || probe || (!has_room && !may_wait(fetch, &refusal)))
        fetch_refuse(fetch, &refusal);
    else if (has_room)
        run(fetch);
    return FETCH_TAKEN;
}

static struct fetch *find(struct fetch_list *list, const struct vm_message *message)
{
    struct fetch *fetch;
    TAILQ_FOREACH (fetch, list, link)
        if (fetch->channel == message->channel && fetch->id == message->id)
            break;
    return fetch;
}

enum fetch_verdict fetches_receive(struct fetches *fetches, const struct vm_message *message)
{
    if (!fetches->client)
        return FETCH_TAKEN;
    if (message->type == ABI_FETCH_CANCEL) {
        struct fetch *fetch = find(&fetches->running, message);
        if (fetch || (fetch = find(&fetches->waiting, message)))
            fetch_end(fetch, "the program gave up on it");
        return count_unrecorded(fetches);
    }
    struct slice text = message->payload;
    struct abi_fetch head;
    if (!slice_read(&text, &head, sizeof head) ||
        head.flags & ~(uint32_t)(ABI_FETCH_FOLLOW | ABI_FETCH_FRAMED | ABI_FETCH_PROBE))
        return FETCH_MALFORMED;
    struct fetch *fetch = fetch_create(fetches, message, head.flags, text);
    return fetch ? take_fetch(fetch) : FETCH_OVER_LIMIT;
}

bool fetches_pending(const struct fetches *fetches)
{
    return fetches && fetches->unfinished_count > 0;
}

struct fetch_counts fetches_count(const struct fetches *fetches)
{
    struct fetch_counts counts = {0};
    for (size_t i = 0; fetches && i < fetches->records.count; i++) {
        counts.allowed += fetches->records.items[i].allowed;
        counts.denied += !fetches->records.items[i].allowed;
    }
    return counts;
}

void fetches_write_records(const struct fetches *fetches, struct buffer *out)
{
    records_write(fetches ? &fetches->records : &(struct records){0}, out);
}

static void end_all(struct fetch_list *list)
{
    for (struct fetch *next, *fetch = TAILQ_FIRST(list); fetch; fetch = next) {
        next = TAILQ_NEXT(fetch, link);
        fetch_end(fetch, "the run ended first");
    }
}

void fetches_stop(struct fetches *fetches)
{
    if (!fetches || !fetches->client)
        return;
    end_all(&fetches->waiting);
    end_all(&fetches->running);
    event_del(&fetches->admit);
    buffer_free(&fetches->reply);
    tenant_client_release(fetches->client);
    fetches->client = NULL;
}

void fetches_free(struct fetches *fetches)
{
    if (!fetches)
        return;
    fetches_stop(fetches);
    records_free(&fetches->records);
    free(fetches);
}
