/*
 * Finds where each HTTP/1 request in a stream ends, and rewrites it as ABI_FETCH. The host checks the rest.
 */
#pragma once

#include "guest/kernel/io/queue.h"

enum request_stage {
    REQUEST_LINE,
    REQUEST_HEADERS,
    REQUEST_BODY,
    REQUEST_CHUNK_SIZE,
    REQUEST_CHUNK,
    REQUEST_CHUNK_END,
    REQUEST_TRAILERS,
    REQUEST_WHOLE,
};

struct request {
    enum request_stage stage;
    struct byte_queue text; /* the message so far, after its struct abi_fetch */
    size_t head_size;
    uint64_t left; /* of the body, or of the chunk */
    bool chunked;
    bool closes;           /* the program asked for the connection to end after the response */
    bool version_1_0;      /* it cannot read a chunked response */
    bool expects_continue; /* it waits for a 100 before it sends the body */
};

/* Where a socket's requests go. */
struct origin {
    char host[256]; /* an IPv6 address has brackets */
    size_t host_size;
    uint16_t port;
    bool tls;
};

/* Uses up what it can of `input`, and stops at REQUEST_WHOLE. Returns NULL, or why the bytes are refused. */
const char *request_parse(struct request *request, struct origin *origin, struct byte_queue *input);

/* Makes ready for the next request. */
void request_reset(struct request *request);

/* Sets the host from the 4 or 16 bytes of an address. */
void origin_set_address(struct origin *origin, const uint8_t *address, size_t size);
