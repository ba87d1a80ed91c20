/*
 * One HTTP request and its answer, as a route's handler sees them. For the loop's thread only.
 *
 * A handler is called once the caller is known and the whole body is in. It must finish the exchange exactly
 * once, at once or later, with an exchange_reply function, exchange_refuse or exchange_stream_end.
 * The exchange lasts until then, even if the client has left, and must not be touched afterwards.
 */
#pragma once

#include "base/buffer.h"
#include "service/http/body.h"
#include "service/problem.h"
#include "service/tenants.h"

#define MEDIA_JSON "application/json"
#define MEDIA_EVENT_STREAM "text/event-stream"

struct exchange;
struct header;

/* ---- The request. Its strings last until the exchange is finished or its stream starts. ---- */

const char *exchange_method(const struct exchange *exchange);

/* The path as it was sent, still encoded, without the query. */
const char *exchange_path(const struct exchange *exchange);

/* The path and the query, as they were sent. */
const char *exchange_target(const struct exchange *exchange);

/* What stood for {id} in the route, or NULL if it has none. */
const char *exchange_path_id(const struct exchange *exchange);

/* NULL if absent. Header names match in any case. */
const char *exchange_header(const struct exchange *exchange, const char *name);
const char *exchange_query(const struct exchange *exchange, const char *name);

/* Steps `header`, which starts zeroed, to the next one. Its name and value each end in a NUL. */
bool exchange_next_header(const struct exchange *exchange, struct header *header);

/* Lists the headers, as far as there is room. Returns how many there are. */
size_t exchange_headers(const struct exchange *exchange, struct header *out, size_t room);

/* Whether any header of this name lists `token`, in any case, as Accept and Prefer do, and not with q=0. */
bool exchange_header_lists(const struct exchange *exchange, const char *name, const char *token);

/* NULL if empty. Retain it to use it past the end of the exchange. */
struct body *exchange_body(const struct exchange *exchange);

/* NULL only on a route that needs no key. */
const struct caller *exchange_caller(const struct exchange *exchange);

/* ---- Notices. They come from the loop, never from inside an exchange_ function. ---- */

struct exchange_events {
    /* The client has left. The exchange must still be finished, here or later; the answer is dropped. */
    void (*left)(void *owner);
    /* A stream that was full has room again. May be NULL. */
    void (*drained)(void *owner);
};

/* Replaces any earlier watcher. If the client has already left, `left` still comes. */
void exchange_watch(struct exchange *exchange, const struct exchange_events *events, void *owner);

/* ---- The answer ---- */

/* Adds a header to the answer that follows. Both strings are copied. */
void exchange_add_header(struct exchange *exchange, const char *name, const char *value);

/* Takes the bytes of `body` without a copy, and leaves it empty. Both pointers are NULL for no content. */
void exchange_reply(struct exchange *exchange, unsigned status, const char *media_type, struct buffer *body);

/* Borrows `body` until it calls `release`, which may be before it returns. */
void exchange_reply_shared(struct exchange *exchange, unsigned status, const char *media_type,
                           struct slice body, void (*release)(void *owner), void *owner);

/* For bytes that last as long as the program. */
void exchange_reply_static(struct exchange *exchange, unsigned status, const char *media_type,
                           struct slice body);

/* Counts the refusal and adds its headers, such as Retry-After, for a handler that words the body itself. */
void exchange_note_problem(struct exchange *exchange, const struct problem *problem);

/* Does that, and answers with the problem. */
void exchange_refuse(struct exchange *exchange, const struct problem *problem);

/* ---- Or an answer in pieces ---- */

void exchange_stream_start(struct exchange *exchange, unsigned status, const char *media_type);

/*
 * Copies all of `data`. False means that the stream is now full: stop the source until `drained` or `left`.
 */
bool exchange_stream_write(struct exchange *exchange, struct slice data);

/* As exchange_stream_write, but takes the bytes without a copy, and leaves `data` empty. */
bool exchange_stream_take(struct exchange *exchange, struct buffer *data);

/*
 * What was written is still sent. If not `complete`, the connection is then cut, so that the client can tell.
 */
void exchange_stream_end(struct exchange *exchange, bool complete);
