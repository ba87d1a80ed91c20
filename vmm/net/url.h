/*
 * An http or https URL, parsed once. What these fields show is what a transfer sends. Any thread may use it.
 */
#pragma once

#include "base/error.h"
#include "base/slice.h"
#include "vmm/net/address.h"

#define URL_MAX (32 * KIB)

struct url {
    char *text; /* the whole, normalised, with no fragment */
    char
        *host; /* lower case ASCII with no trailing dot, or an address in its usual form (IPv6 in brackets) */
    char *path; /* from its first slash, without the query */
    uint16_t port;
    bool https;
    bool has_port; /* the port was written out */
    bool has_query;
    bool is_address;
    struct address address; /* if `is_address` */
    struct Curl_URL *parsed;
};

/*
 * Refuses other schemes, user info, backslashes before the query, control characters and malformed hosts.
 * `error` gets a phrase such as "it has user info", which never quotes the URL. On failure `url` is all
 * zeros.
 */
bool url_parse(struct url *url, struct slice text, struct error *error);

/* As url_parse, for a reference such as a Location header, which may be relative to `base`. */
bool url_follow(struct url *url, const struct url *base, struct slice reference, struct error *error);

static inline uint16_t url_default_port(const struct url *url)
{
    return url->https ? 443 : 80;
}

bool url_same_origin(const struct url *a, const struct url *b);

/* Whether the host is a subdomain of `domain`, at any depth. */
bool url_host_is_under(const struct url *url, const char *domain);

/* Whether the host's address is known without a look-up: it is one, or it is localhost. */
bool url_fixed_address(const struct url *url, struct address *address);

/* Harmless on one that is all zeros. */
void url_free(struct url *url);
