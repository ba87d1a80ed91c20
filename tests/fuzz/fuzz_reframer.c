/* A server's headers, a blank line and its body, on their way to the guest in small pieces. */
#include "vmm/net/reframer.h"

#include <stdlib.h>

static void reframer_body(struct reframer *reframer, struct slice body, struct buffer *out)
{
    for (bool last = false; !last && !reframer->failure;
         last = reframer_step(reframer, body.size == 0, out)) {
        struct slice piece;
        if (body.size && !reframer_has_work(reframer) && slice_take(&body, 1 + (body.size - 1) % 13, &piece))
            reframer_take_data(reframer, piece);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct slice secret = SLICE("s3cr3t");
    struct slice body = {(const char *)data, size};
    struct transfer_head head = {.status = 200, .reason = SLICE("OK"), .headers = body};
    for (struct slice line; header_take_line(&body, &line) && line.size;)
        continue;
    head.headers.size -= body.size;

    struct reframer reframer;
    struct secrets secrets = {&secret, 1};
    struct buffer out = buffer_make(4 * MIB);
    reframer_init(&reframer, &secrets, size % 2);
    reframer_take_head(&reframer, &head, false, NULL);
    reframer_body(&reframer, body, &out);
    if (out.size && memmem(out.data, out.size, secret.data, secret.size))
        abort();
    reframer_free(&reframer);
    buffer_free(&out);
    return 0;
}
