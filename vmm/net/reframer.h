/* One response on its way to the guest: decompressed, blanked and framed again, a bounded step at a time. */
#pragma once

#include "vmm/net/secrets.h"
#include "vmm/net/transfer.h"

#define REFRAMER_BODY_MAX (128 * MIB) /* before decompression, and after */
#define REFRAMER_STEP (120 * KIB)     /* so that a step and its framing fit in one frame */

struct reframer {
    const struct secrets *secrets;
    bool framed;   /* see ABI_FETCH_FRAMED */
    bool bodiless; /* the answer to HEAD, a 204 or a 304 */
    bool chunked;
    bool closes;    /* the server ends its connection after this response */
    int64_t length; /* of the decoded body, or -1 if unknown */

    struct buffer head; /* without its framing. Empty once it has gone. */
    struct buffer raw;  /* as the server sent it */
    size_t raw_used;
    struct z_stream_s *inflater;
    bool inflater_full; /* It may have more output for no more input. */
    bool inflater_ended;
    struct buffer plain; /* decoded, and not yet blanked */
    size_t covered;
    size_t total;

    enum abi_fetch_failure failure;
    const char *detail;
};

void reframer_init(struct reframer *reframer, const struct secrets *secrets, bool framed);
void reframer_free(struct reframer *reframer);

/* `url` is NULL, or where redirects led. This and the next two may set `failure`. */
void reframer_take_head(struct reframer *reframer, const struct transfer_head *head, bool to_head_method,
                        const char *url);
void reframer_take_data(struct reframer *reframer, struct slice piece);

/* Adds the next bytes for the guest, if there are any. True if they end the response. */
bool reframer_step(struct reframer *reframer, bool input_ended, struct buffer *out);

/* Whether another step would do something with no more input. */
bool reframer_has_work(const struct reframer *reframer);
