/*
 * A request's `allowed_domains`. Once parsed it never changes and borrows nothing, so any thread may use it.
 */
#pragma once

#include "base/buffer.h"
#include "base/json.h"
#include "vmm/net/header.h"
#include "vmm/net/secrets.h"
#include "vmm/net/url.h"

#define ALLOWLIST_MAX_ENTRIES 4096
#define ALLOWLIST_MAX_HEADERS 128 /* in all entries together */

struct allowlist;

/* `entries` may be NULL. With no entries, `*parsed` is NULL, which every function here takes. */
bool allowlist_parse(const struct json *entries, struct allowlist **parsed, struct error *error);

void allowlist_free(struct allowlist *allowlist);

/* Adds a line such as "- https://api.example.net/v1 (GET only)\n" for each entry, with no secret in it. */
void allowlist_describe(const struct allowlist *allowlist, struct buffer *out);

/* How near the nearest entry came. Each value implies that the checks before it passed. */
enum allowlist_verdict {
    ALLOWLIST_WRONG_HOST,
    ALLOWLIST_WRONG_PORT, /* or scheme */
    ALLOWLIST_WRONG_PATH,
    ALLOWLIST_AMBIGUOUS_PATH, /* it has the prefix, but a server could read it as a path outside */
    ALLOWLIST_WRONG_METHOD,
    ALLOWLIST_ALLOWED,
};

/* The headers to add to a request. Of two entries that give one name, the more specific wins. */
struct allowlist_grant {
    struct header headers[ALLOWLIST_MAX_HEADERS];
    size_t header_count;
};

enum allowlist_verdict allowlist_match(const struct allowlist *allowlist, const char *method,
                                       const struct url *url, struct allowlist_grant *grant);

/* As allowlist_match, for some scheme, path and method. */
enum allowlist_verdict allowlist_match_port(const struct allowlist *allowlist, const struct url *url);

/* What must be blanked out of responses. */
const struct secrets *allowlist_secrets(const struct allowlist *allowlist);
