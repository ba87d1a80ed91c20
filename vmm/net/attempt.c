#include "vmm/net/attempt.h"

#include <stdio.h>

/* Some servers act on these in place of the request line that was checked. */
static const char *const method_overrides[] = {"X-HTTP-Method-Override", "X-HTTP-Method", "X-Method-Override",
                                               NULL};
static const char *const target_overrides[] = {"X-Original-URL", "X-Rewrite-URL", "X-Forwarded-Host", NULL};

static const char *const own_credentials[] = {"Authorization", "Cookie", NULL};
/* With these a guest could read an echoed secret in pieces, or in another character set. */
static const char *const past_blanking[] = {"Range", "If-Range", "Accept-Charset", NULL};
static const char *const safe_methods[] = {"GET", "HEAD", "OPTIONS", NULL};

static bool invalid(struct refusal *refusal, const char *what, const char *why)
{
    refusal->failure = ABI_FETCH_INVALID;
    return error_set(&refusal->reason, "%s is refused: %.400s", what, why);
}

static bool deny(const struct attempt *attempt, const char *why, struct refusal *refusal)
{
    refusal->failure = ABI_FETCH_DENIED;
    return error_set(&refusal->reason, "network access to %s:%u is denied: %s", attempt->url.host,
                     attempt->url.port, why);
}

bool attempt_failed(const struct attempt *attempt, enum abi_fetch_failure failure, const char *detail,
                    struct refusal *refusal)
{
    char why[256];
    if (failure == ABI_FETCH_DENIED) {
        snprintf(why, sizeof why, "it is in allowed_domains, but %s", detail);
        return deny(attempt, why, refusal);
    }
    refusal->failure = failure;
    return error_set(&refusal->reason, "the request to %s:%u failed: %s", attempt->url.host,
                     attempt->url.port, detail);
}

bool attempt_parse(struct attempt *attempt, struct slice message, struct refusal *refusal)
{
    *attempt = (struct attempt){.url_text = SLICE("")};
    const char *end = memmem(
        message.data, message.size < ABI_FETCH_HEAD_MAX ? message.size : ABI_FETCH_HEAD_MAX, "\r\n\r\n", 4);
    if (!end)
        return invalid(refusal, "the request", "its URL and headers are larger than 64 KiB");
    attempt->body = message;
    slice_take(&attempt->body, (size_t)(end - message.data) + 4, &attempt->header_lines);
    attempt->header_lines.size -= 2;
    header_take_line(&attempt->header_lines, &attempt->url_text);

    struct slice method = SLICE(" ");
    const char *space = memchr(attempt->url_text.data, ' ', attempt->url_text.size);
    if (space)
        slice_take(&attempt->url_text, (size_t)(space - attempt->url_text.data) + 1, &method);
    if (!method_read(attempt->method, (struct slice){method.data, method.size - 1}))
        return invalid(refusal, "the request", "its method is malformed");
    struct error cause;
    if (!url_parse(&attempt->url, attempt->url_text, &cause))
        return invalid(refusal, "the URL cannot be checked against allowed_domains, and", cause.message);
    if (attempt->body.size > ABI_FETCH_BODY_MAX)
        return invalid(refusal, "the request", "its body is larger than 64 MiB");
    return true;
}

void attempt_free(struct attempt *attempt)
{
    url_free(&attempt->url);
}

static bool accept_verdict(const struct attempt *attempt, const struct allowlist *allowlist,
                           enum allowlist_verdict verdict, struct refusal *refusal)
{
    static const char *const reasons[] = {
        [ALLOWLIST_WRONG_HOST] = "that host is not in allowed_domains",
        [ALLOWLIST_WRONG_PORT] = "allowed_domains does not allow that port or scheme",
        [ALLOWLIST_WRONG_PATH] = "allowed_domains does not allow that path",
        [ALLOWLIST_AMBIGUOUS_PATH] =
            "the path has an encoded '..', which could lead out of what allowed_domains allows",
        [ALLOWLIST_WRONG_METHOD] = "allowed_domains does not allow that method",
    };
    return verdict == ALLOWLIST_ALLOWED ||
           deny(attempt, allowlist ? reasons[verdict] : "allowed_domains is empty, so there is no network",
                refusal);
}

bool attempt_decide_port(const struct attempt *attempt, const struct allowlist *allowlist,
                         struct refusal *refusal)
{
    return accept_verdict(attempt, allowlist, allowlist_match_port(allowlist, &attempt->url), refusal);
}

static bool check_method(const struct attempt *attempt, const struct allowlist *allowlist, const char *method,
                         struct allowlist_grant *grant, struct refusal *refusal)
{
    if (!accept_verdict(attempt, allowlist, allowlist_match(allowlist, method, &attempt->url, grant),
                        refusal))
        return false;
    return !method_is_refused(method) ||
           deny(attempt, "allowed_domains never allows the methods CONNECT and TRACE", refusal);
}

static bool same_headers(const struct allowlist_grant *a, const struct allowlist_grant *b)
{
    return a->header_count == b->header_count &&
           memcmp(a->headers, b->headers, a->header_count * sizeof *a->headers) == 0;
}

static bool check_header(const struct attempt *attempt, const struct allowlist *allowlist,
                         const struct allowlist_grant *grant, struct header header, struct refusal *refusal)
{
    if (header_name_equal(header.name, SLICE("Upgrade")))
        return deny(attempt, "allowed_domains never allows Upgrade, so there are no WebSockets", refusal);
    if (!header_name_among(header.name, method_overrides))
        return true;
    char method[METHOD_SIZE];
    struct allowlist_grant other;
    if (!method_read(method, header.value))
        return invalid(refusal, "the request", "it overrides its method with a malformed one");
    return check_method(attempt, allowlist, method, &other, refusal) &&
           (same_headers(grant, &other) ||
            accept_verdict(attempt, allowlist, ALLOWLIST_WRONG_METHOD, refusal));
}

static bool is_left_out(const struct attempt *attempt, const struct allowlist_grant *grant, struct slice name)
{
    for (size_t i = 0; i < grant->header_count; i++)
        if (header_name_equal(grant->headers[i].name, name))
            return true;
    return header_name_among(name, target_overrides) ||
           (grant->header_count && header_name_among(name, past_blanking)) ||
           (attempt->left_origin && header_name_among(name, own_credentials)) ||
           (attempt->lost_body && header_name_equal(name, SLICE("Content-Type")));
}

static void add_header(struct outgoing *outgoing, struct header header)
{
    struct transfer_request *request = &outgoing->request;
    struct slice value = header.value;
    /* Only what the reframer can undo is asked for. */
    if (header_name_equal(header.name, SLICE("Accept-Encoding")))
        header.value = memmem(value.data, value.size, "gzip", 4) ? SLICE("gzip") : SLICE("identity");
    /* These schemes log the connection in, and the next run to use it would be let in too. */
    if (header_name_equal(header.name, SLICE("Authorization")))
        request->close_after |=
            header_starts_with(value, SLICE("NTLM")) || header_starts_with(value, SLICE("Negotiate"));
    outgoing->headers[request->header_count++] = header;
}

static bool add_guest_headers(const struct attempt *attempt, const struct allowlist *allowlist,
                              const struct allowlist_grant *grant, struct outgoing *outgoing,
                              struct refusal *refusal)
{
    struct slice line;
    struct header header;
    size_t count = 0;
    bool overridden = false;
    for (struct slice rest = attempt->header_lines; header_take_line(&rest, &line);) {
        if (++count > ATTEMPT_HEADERS_MAX)
            return invalid(refusal, "the request", "it has more than 256 headers");
        if (!header_split(line, &header) || !header_is_token(header.name) || !header_is_value(header.value))
            return invalid(refusal, "the request", "a header is malformed, or has a line break in it");
        bool overrides = header_name_among(header.name, method_overrides);
        if (overrides && overridden)
            return invalid(refusal, "the request", "it overrides its method twice");
        overridden |= overrides;
        if (!check_header(attempt, allowlist, grant, header, refusal))
            return false;
        if (!is_left_out(attempt, grant, header.name))
            add_header(outgoing, header);
    }
    return true;
}

bool attempt_decide(const struct attempt *attempt, const struct allowlist *allowlist,
                    struct outgoing *outgoing, struct refusal *refusal)
{
    static const char *const with_body[] = {"POST", "PUT", "PATCH", NULL};
    struct allowlist_grant grant;
    if (!check_method(attempt, allowlist, attempt->method, &grant, refusal))
        return false;
    struct slice method = slice_of(attempt->method);
    outgoing->request = (struct transfer_request){
        .method = attempt->method,
        .url = &attempt->url,
        .body = attempt->body,
        .headers = outgoing->headers,
        .may_resend = header_name_among(method, safe_methods),
        /* A server that expects no body would read it as a second request, which nobody had checked. */
        .close_after = attempt->body.size && !header_name_among(method, with_body),
        .listed_only = grant.header_count && !attempt->url.https,
    };
    for (size_t i = 0; i < grant.header_count; i++)
        add_header(outgoing, grant.headers[i]);
    return add_guest_headers(attempt, allowlist, &grant, outgoing, refusal);
}

bool attempt_redirect(struct attempt *attempt, int status, struct slice location, struct refusal *refusal)
{
    struct url next;
    struct error cause;
    if (!url_follow(&next, &attempt->url, location, &cause))
        return invalid(refusal, "the URL of a redirect cannot be checked against allowed_domains, and",
                       cause.message);
    attempt->left_origin |= !url_same_origin(&attempt->url, &next);
    url_free(&attempt->url);
    attempt->url = next;
    bool becomes_get = status == 303 ? strcmp(attempt->method, "HEAD") != 0
                                     : status <= 302 && strcmp(attempt->method, "POST") == 0;
    if (becomes_get) {
        method_read(attempt->method, SLICE("GET"));
        attempt->body = SLICE("");
        attempt->lost_body = true;
    }
    return true;
}
