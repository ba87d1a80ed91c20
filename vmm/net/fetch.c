#include "vmm/net/fetch_internal.h"

#include <stdlib.h>

/* Past this much that the guest has not taken, servers are made to wait. */
#define BACKLOG_MAX (2 * MIB)

enum {
    FETCH_TIMEOUT_MS = 300000,
    REDIRECTS_MAX = 10,
    GATHER_MS = 2, /* A head waits this long for its body, since each message costs the guest an exit. */
    BACKLOG_POLL_MS = 1,
};

static struct record *record_of(const struct fetch *fetch)
{
    return fetch->record == SIZE_MAX ? NULL : &fetch->fetches->records.items[fetch->record];
}

static void send_reply(struct fetch *fetch, uint16_t type, struct slice head, struct slice tail)
{
    struct vm_message message = {type, fetch->channel, fetch->id, head};
    fetch->fetches->events.send(fetch->fetches->owner, &message, tail);
}

void fetch_send_part(struct fetch *fetch, uint32_t last, struct slice bytes)
{
    struct abi_fetch_part part = {last};
    send_reply(fetch, ABI_FETCH_RESPONSE, (struct slice){(const char *)&part, sizeof part}, bytes);
}

void fetch_end(struct fetch *fetch, const char *error)
{
    struct record *record = record_of(fetch);
    if (record)
        record_end(record, error);
    transfer_cancel(fetch->transfer);
    event_del(&fetch->step);
    reframer_free(&fetch->reframer);
    attempt_free(&fetch->attempt);
    fetches_remove(fetch);
    free(fetch);
}

void fetch_refuse(struct fetch *fetch, const struct refusal *refusal)
{
    struct record *record = record_of(fetch);
    struct abi_fetch_error error = {refusal->failure};
    if (record && !record->status &&
        (error.failure == ABI_FETCH_DENIED || error.failure == ABI_FETCH_INVALID))
        record->allowed = false;
    /* libcurl may quote what the server sent. */
    struct buffer reason = buffer_make(sizeof refusal->reason.message);
    secrets_blank(fetch->reframer.secrets, slice_of(refusal->reason.message), &reason);
    send_reply(fetch, ABI_FETCH_ERROR, (struct slice){(const char *)&error, sizeof error},
               buffer_slice(&reason));
    fetch_end(fetch, buffer_slice(&reason).data);
    buffer_free(&reason);
}

static void fail(struct fetch *fetch, enum abi_fetch_failure failure, const char *detail)
{
    struct refusal refusal;
    attempt_failed(&fetch->attempt, failure, detail, &refusal);
    fetch_refuse(fetch, &refusal);
}

/* Hands the guest one step of the response. Each step has its own turn of the loop. */
static void step(struct fetch *fetch)
{
    struct fetches *fetches = fetch->fetches;
    struct reframer *reframer = &fetch->reframer;
    if (fetches->events.backlog(fetches->owner) > BACKLOG_MAX) {
        if (fetch->transfer)
            transfer_pause(fetch->transfer, true);
        timer_start(&fetch->step, BACKLOG_POLL_MS);
        return;
    }
    buffer_resize(&fetches->reply, 0);
    bool last = reframer_step(reframer, fetch->input_ended, &fetches->reply);
    if (reframer->failure) {
        fail(fetch, reframer->failure, reframer->detail);
    } else if (last) {
        bool closes = reframer->framed && reframer->closes;
        fetch_send_part(fetch, closes ? ABI_FETCH_LAST_AND_CLOSE : ABI_FETCH_LAST,
                        buffer_slice(&fetches->reply));
        fetch_end(fetch, NULL);
    } else {
        if (fetches->reply.size)
            fetch_send_part(fetch, 0, buffer_slice(&fetches->reply));
        if (fetch->transfer)
            transfer_pause(fetch->transfer, reframer_has_work(reframer));
        if (reframer_has_work(reframer))
            evtimer_add(&fetch->step, &(struct timeval){0});
    }
}

static void on_step(evutil_socket_t socket, short what, void *owner)
{
    (void)socket;
    (void)what;
    step(owner);
}

void fetch_init(struct fetch *fetch)
{
    fetch->record = SIZE_MAX;
    timer_init(&fetch->step, on_step, fetch);
    reframer_init(&fetch->reframer, allowlist_secrets(fetch->fetches->allowlist),
                  fetch->flags & ABI_FETCH_FRAMED);
}

static bool is_redirect(int status)
{
    return (status >= 301 && status <= 303) || status == 307 || status == 308;
}

static void on_head(void *owner, const struct transfer_head *head)
{
    struct fetch *fetch = owner;
    struct reframer *reframer = &fetch->reframer;
    struct slice location;
    record_of(fetch)->status = head->status;
    fetch->redirected = (fetch->flags & ABI_FETCH_FOLLOW) && is_redirect(head->status) &&
                        header_find(head->headers, SLICE("Location"), &location);
    if (fetch->redirected)
        return;
    reframer_take_head(reframer, head, strcmp(fetch->attempt.method, "HEAD") == 0,
                       fetch->redirects ? fetch->attempt.url.text : NULL);
    if (reframer->failure)
        fail(fetch, reframer->failure, reframer->detail);
    else
        timer_start(&fetch->step, GATHER_MS);
}

static void on_data(void *owner, struct slice piece)
{
    struct fetch *fetch = owner;
    if (fetch->redirected)
        return;
    reframer_take_data(&fetch->reframer, piece);
    if (fetch->reframer.raw.size >= REFRAMER_STEP) {
        transfer_pause(fetch->transfer, true);
        timer_start(&fetch->step, 0);
    } else if (!event_pending(&fetch->step, EV_TIMEOUT, NULL)) {
        timer_start(&fetch->step, 0);
    }
}

static bool redirect(struct fetch *fetch, const struct transfer_head *head, struct refusal *refusal)
{
    struct records *records = &fetch->fetches->records;
    if (++fetch->redirects > REDIRECTS_MAX)
        return attempt_failed(&fetch->attempt, ABI_FETCH_BROKEN, "there were more than 10 redirects",
                              refusal);
    if (records->count >= fetch->fetches->max_requests || !records_reserve(records))
        return attempt_failed(&fetch->attempt, ABI_FETCH_TOO_LARGE,
                              "its redirect is past limits.http_requests", refusal);
    /* A secret that the server put into the URL must reach neither the next target nor the records. */
    struct slice location = SLICE("");
    struct buffer blanked = buffer_make(MIB);
    header_find(head->headers, SLICE("Location"), &location);
    secrets_blank(fetch->reframer.secrets, location, &blanked);
    bool followed = attempt_redirect(&fetch->attempt, head->status, buffer_slice(&blanked), refusal);
    record_end(record_of(fetch), NULL);
    fetch->record = records_add(records, fetch->attempt.method,
                                followed ? slice_of(fetch->attempt.url.text) : buffer_slice(&blanked));
    buffer_free(&blanked);
    return followed;
}

static void on_done(void *owner, const struct transfer_result *result)
{
    struct fetch *fetch = owner;
    struct refusal refusal;
    fetch->transfer = NULL;
    if (result->failure) {
        fail(fetch, result->failure, result->detail);
    } else if (!fetch->redirected) {
        fetch->input_ended = true;
        step(fetch);
    } else if (redirect(fetch, &result->head, &refusal)) {
        fetch_begin(fetch);
    } else {
        fetch_refuse(fetch, &refusal);
    }
}

void fetch_begin(struct fetch *fetch)
{
    static const struct transfer_events events = {on_head, on_data, on_done};
    struct outgoing outgoing;
    struct refusal refusal;
    if (!attempt_decide(&fetch->attempt, fetch->fetches->allowlist, &outgoing, &refusal)) {
        fetch_refuse(fetch, &refusal);
        return;
    }
    outgoing.request.timeout_ms = FETCH_TIMEOUT_MS;
    outgoing.request.max_body = REFRAMER_BODY_MAX;
    fetch->transfer = transfer_start(fetch->fetches->client, &outgoing.request, &events, fetch);
    if (!fetch->transfer)
        fail(fetch, ABI_FETCH_TOO_LARGE, "memory ran out");
}
