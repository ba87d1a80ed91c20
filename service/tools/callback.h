/* Where a request's webhooks go, and how they are signed. Once parsed, it never changes. */
#pragma once

#include "base/json.h"
#include "service/problem.h"
#include "vmm/net/header.h"
#include "vmm/net/url.h"

#define CALLBACK_MAX_HEADERS 64
#define CALLBACK_MAX_HEADER_BYTES (64 * KIB)
#define CALLBACK_MAX_SECRET 1024

struct callback;

/*
 * Reads `callback_url`, `callback_secret` and `callback_headers` from the object `request`. A field that it
 * lacks comes from `defaults` (a session's, or NULL), except that headers never move to another origin.
 * With none of the three `*parsed` is NULL, which every function here takes. It borrows nothing, and any
 * thread may parse, read, retain or release one.
 */
bool callback_parse(const struct json *request, struct callback *defaults, struct callback **parsed,
                    struct problem *problem);

struct callback *callback_retain(struct callback *callback);
void callback_release(struct callback *callback);

/* NULL if there is none. */
const struct url *callback_url(const struct callback *callback);

/* The headers that may go to `target`, as lines that each end in CR LF. */
struct slice callback_headers(const struct callback *callback, const struct url *target);

bool callback_has_secret(const struct callback *callback);

/* Adds the value of webhook-signature, as Standard Webhooks specifies it. It needs a secret. */
bool callback_sign(const struct callback *callback, struct slice id, struct slice timestamp,
                   struct slice body, struct buffer *out);

/* Reads a field that holds a URL. `value` may be NULL, which leaves `url` as it was. */
bool callback_read_url(const struct json *value, struct url *url, struct error *error);

/*
 * Reads an object of headers, or NULL, into lines. It refuses reserved names, and `own` (ending with NULL).
 */
bool callback_read_headers(const struct json *object, const char *const *own, struct buffer *lines,
                           struct error *error);
