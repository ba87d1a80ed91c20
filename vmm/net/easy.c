#include "vmm/net/easy.h"

#include <stdarg.h>
#include <stdio.h>

#define HEAD_MAX (256 * KIB)
#define KEPT_BUFFER_MAX (16 * KIB)

enum {
    ADDRESS_CACHE_S = 5,
    IDLE_S = 118, /* libcurl's default */
    /*
     * Node, uvicorn and Apache close a connection that has been idle for 5 s, and a request that crosses the
     * close is lost. libcurl rounds down, so this means under 4 s.
     */
    IDLE_WITHOUT_RESEND_S = 3,
    READ_SIZE = 64 * 1024,
};

static bool set_fixed_options(struct easy *easy)
{
    CURL *handle = easy->handle;
    const struct net_proxy *proxy = easy->route->proxy;
    curl_easy_setopt(handle, CURLOPT_PRIVATE, easy->owner);
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, easy->curl_detail);
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_BUFFERSIZE, (long)READ_SIZE);
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, easy->route->connect_timeout_s);
    curl_easy_setopt(handle, CURLOPT_DNS_CACHE_TIMEOUT, (long)ADDRESS_CACHE_S);
    curl_easy_setopt(handle, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(handle, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(handle, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    /* A paused HTTP/2 stream goes on filling memory, and one connection would carry many runs' requests. */
    curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(handle, CURLOPT_PROXYPORT, (long)proxy->url.port);
    return curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https") == CURLE_OK &&
           curl_easy_setopt(handle, CURLOPT_PROXY, proxy->text ? proxy->text : "") == CURLE_OK &&
           curl_easy_setopt(handle, CURLOPT_NOPROXY, "") == CURLE_OK;
}

bool easy_init(struct easy *easy, const struct net_route *route, void (*received)(void *owner), void *owner)
{
    *easy = (struct easy){
        .handle = curl_easy_init(),
        .route = route,
        .received = received,
        .owner = owner,
        .header_text = buffer_make(4 * HEAD_MAX),
        .header_nodes = buffer_make(4 * HEAD_MAX),
        .head = buffer_make(HEAD_MAX),
        .body = buffer_make(SIZE_MAX / 4),
    };
    if (!easy->handle)
        return false;
    easy_install_receivers(easy);
    return set_fixed_options(easy) && easy_install_guards(easy);
}

static void empty_buffers(struct easy *easy, size_t kept_max)
{
    struct buffer *buffers[] = {&easy->header_text, &easy->header_nodes, &easy->head, &easy->body};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        if (buffers[i]->capacity >= kept_max || buffers[i]->overflowed)
            buffer_free(buffers[i]);
        buffer_resize(buffers[i], 0);
    }
}

void easy_reset(struct easy *easy)
{
    if (easy->addresses) {
        curl_easy_setopt(easy->handle, CURLOPT_RESOLVE, NULL);
        curl_slist_free_all(easy->addresses);
        easy->addresses = NULL;
    }
    easy->progress = (struct easy_progress){0};
    empty_buffers(easy, KEPT_BUFFER_MAX);
}

void easy_release(struct easy *easy)
{
    curl_easy_cleanup(easy->handle);
    curl_slist_free_all(easy->addresses);
    empty_buffers(easy, 0);
}

bool easy_fail(struct easy *easy, enum abi_fetch_failure failure, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(easy->detail.message, sizeof easy->detail.message, format, arguments);
    va_end(arguments);
    easy->progress.failure = failure;
    return false;
}

/* To libcurl, "Name:" means "leave yours out", and "Name;" is a header with no value. */
static void add_header(struct buffer *text, struct header header)
{
    struct slice value = header_trim(header.value);
    buffer_add_slice(text, header.name);
    buffer_add_text(text, value.size ? ": " : ";");
    buffer_add_slice(text, value);
    buffer_add(text, "", 1);
}

static bool write_headers(struct easy *easy, const struct transfer_request *request)
{
    static const char left_out[] = "Accept:\0Content-Type:\0Expect:";
    for (size_t i = 0; i < request->header_count; i++) {
        struct header header = request->headers[i];
        if (!header_is_token(header.name) || !header_is_value(header.value))
            return easy_fail(easy, ABI_FETCH_INVALID, "a header has a character that HTTP does not allow");
        if (!header_is_reserved(header.name))
            add_header(&easy->header_text, header);
    }
    if (request->close_after)
        add_header(&easy->header_text, (struct header){SLICE("Connection"), SLICE("close")});
    return buffer_add(&easy->header_text, left_out, sizeof left_out) ||
           easy_fail(easy, ABI_FETCH_TOO_LARGE, "the request's headers are too large");
}

/* The list's nodes lie in one buffer, so that a request allocates nothing for them. */
static bool link_headers(struct easy *easy)
{
    struct buffer *text = &easy->header_text;
    for (char *line = text->data; line < text->data + text->size; line += strlen(line) + 1)
        buffer_add(&easy->header_nodes, &(struct curl_slist){.data = line}, sizeof(struct curl_slist));
    if (easy->header_nodes.overflowed)
        return easy_fail(easy, ABI_FETCH_TOO_LARGE, "the request has too many headers");
    struct curl_slist *nodes = (struct curl_slist *)easy->header_nodes.data;
    for (size_t i = 1; i < easy->header_nodes.size / sizeof *nodes; i++)
        nodes[i - 1].next = &nodes[i];
    curl_easy_setopt(easy->handle, CURLOPT_HTTPHEADER, nodes);
    return true;
}

static bool set_method(struct easy *easy, const char *method, struct slice body)
{
    static const char *const with_body[] = {"POST", "PUT", "PATCH", NULL};
    CURL *handle = easy->handle;
    bool is_head = strcmp(method, "HEAD") == 0;
    if (!header_is_token(slice_of(method)))
        return easy_fail(easy, ABI_FETCH_INVALID, "the method is malformed");
    curl_easy_setopt(handle, CURLOPT_HTTPGET, 1L);
    if (is_head) {
        curl_easy_setopt(handle, CURLOPT_NOBODY, 1L);
    } else if (body.size || header_name_among(slice_of(method), with_body)) {
        curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.size);
        curl_easy_setopt(handle, CURLOPT_POSTFIELDS, body.size ? body.data : "");
    }
    return curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, method) == CURLE_OK ||
           easy_fail(easy, ABI_FETCH_TOO_LARGE, "memory ran out");
}

/* Unlike a cached address, this one is part of what a pooled connection must match. */
static void set_address(struct easy *easy, const struct address *address)
{
    if (address) {
        char text[ADDRESS_TEXT_SIZE];
        address_format(address, text);
        snprintf(easy->connect_to_text, sizeof easy->connect_to_text, "::%s:", text);
        easy->connect_to.data = easy->connect_to_text;
    }
    curl_easy_setopt(easy->handle, CURLOPT_CONNECT_TO, address ? &easy->connect_to : NULL);
}

bool easy_prepare(struct easy *easy, const struct transfer_request *request)
{
    easy->request = *request;
    easy->request.method = NULL;
    easy->request.headers = NULL;
    curl_easy_setopt(easy->handle, CURLOPT_CURLU, request->url->parsed);
    curl_easy_setopt(easy->handle, CURLOPT_FORBID_REUSE, (long)request->close_after);
    curl_easy_setopt(easy->handle, CURLOPT_MAXAGE_CONN,
                     (long)(request->may_resend ? IDLE_S : IDLE_WITHOUT_RESEND_S));
    set_address(easy, request->address);
    return set_method(easy, request->method, request->body) && write_headers(easy, request) &&
           link_headers(easy) && easy_check_proxied(easy);
}

const struct url *easy_first_hop(const struct easy *easy)
{
    return easy->route->proxy->text ? &easy->route->proxy->url : easy->request.url;
}

bool easy_set_addresses(struct easy *easy, const char *addresses)
{
    const struct url *hop = easy_first_hop(easy);
    struct buffer entry = buffer_make(16 * KIB);
    curl_slist_free_all(easy->addresses);
    /* With the plus sign the entry expires, as one that libcurl had looked up would. */
    bool written = buffer_printf(&entry, "+%s:%u:%s", hop->host, hop->port, addresses);
    easy->addresses = written ? curl_slist_append(NULL, entry.data) : NULL;
    buffer_free(&entry);
    curl_easy_setopt(easy->handle, CURLOPT_RESOLVE, easy->addresses);
    return easy->addresses != NULL;
}

static enum abi_fetch_failure failure_of(CURLcode code)
{
    switch (code) {
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
        return ABI_FETCH_NO_NAME;
    case CURLE_COULDNT_CONNECT:
        return ABI_FETCH_NO_CONNECTION;
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CONNECT_ERROR:
        return ABI_FETCH_TLS;
    case CURLE_OPERATION_TIMEDOUT:
        return ABI_FETCH_TIMEOUT;
    default:
        return ABI_FETCH_BROKEN;
    }
}

void easy_conclude(struct easy *easy, CURLcode code)
{
    if (easy->progress.failure)
        return;
    if (code != CURLE_OK)
        easy_fail(easy, failure_of(code), "%s",
                  *easy->curl_detail ? easy->curl_detail : curl_easy_strerror(code));
    else if (!easy->progress.head_whole)
        easy_fail(easy, ABI_FETCH_BROKEN, "the server sent no whole response");
}
