/*
 * The libcurl easy handle under a transfer: its options, its guards and what it receives. It is used again.
 */
#pragma once

#include "base/buffer.h"
#include "vmm/net/route.h"

#include <curl/curl.h>

/* What one request has come to. libcurl's callbacks only write here; they call nobody. */
struct easy_progress {
    int status;
    bool version_1_0;
    bool head_whole;
    bool sent;
    bool needs_lookup;  /* libcurl stopped short of a look-up: give it addresses, and start again */
    bool stalled;       /* `body` is full: empty it, then unpause the handle */
    bool socket_opened; /* to an address that the rule allows */
    size_t received;
    enum abi_fetch_failure failure; /* set by a guard, which knows more than libcurl's code will say */
};

struct easy {
    CURL *handle;
    const struct net_route *route;
    void (*received)(void *owner); /* if `streamed`: there is more in `head` or `body` */
    void *owner;

    struct transfer_request request; /* without its method and headers */
    bool streamed;
    bool body_in_pieces;
    struct buffer header_text;
    struct buffer header_nodes;
    struct curl_slist *addresses;
    struct curl_slist connect_to;
    char connect_to_text[ADDRESS_TEXT_SIZE + 3];

    struct easy_progress progress;
    struct buffer head; /* the reason phrase on one line, then the headers */
    struct buffer body;
    struct error detail; /* of `progress.failure` */
    char curl_detail[CURL_ERROR_SIZE];
};

bool easy_init(struct easy *easy, const struct net_route *route, void (*received)(void *owner), void *owner);
void easy_release(struct easy *easy);

/* False, with `progress.failure` set, if it must not be sent. */
bool easy_prepare(struct easy *easy, const struct transfer_request *request);

/* Forgets the request, and gives large buffers back. */
void easy_reset(struct easy *easy);

/* The host to connect to: the proxy, if there is one. */
const struct url *easy_first_hop(const struct easy *easy);

/* Gives the first hop's addresses, separated by commas. */
bool easy_set_addresses(struct easy *easy, const char *addresses);

/* Always false. */
bool easy_fail(struct easy *easy, enum abi_fetch_failure failure, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Turns libcurl's last word into `progress.failure`. */
void easy_conclude(struct easy *easy, CURLcode code);

/* ---- Parts of easy_init ---- */

/* The address rule, certificates, look-ups and the guard against sending twice. */
bool easy_install_guards(struct easy *easy);
void easy_install_receivers(struct easy *easy);

/* Applies the address rule to what is known before a proxy is asked. */
bool easy_check_proxied(struct easy *easy);
