#include "vmm/net/reframer.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <zlib.h>

enum {
    GZIP_OR_ZLIB = MAX_WBITS + 32,
    CHUNK_SIZE_DIGITS = 6,
};

void reframer_init(struct reframer *reframer, const struct secrets *secrets, bool framed)
{
    *reframer = (struct reframer){
        .secrets = secrets,
        .framed = framed,
        .length = -1,
        .head = buffer_make(MIB),
        .raw = buffer_make(4 * MIB),
        .plain = buffer_make(MIB),
    };
}

void reframer_free(struct reframer *reframer)
{
    if (reframer->inflater)
        inflateEnd(reframer->inflater);
    free(reframer->inflater);
    buffer_free(&reframer->head);
    buffer_free(&reframer->raw);
    buffer_free(&reframer->plain);
}

static void fail(struct reframer *reframer, enum abi_fetch_failure failure, const char *detail)
{
    reframer->failure = failure;
    reframer->detail = detail;
}

/* True if the header goes on to the guest, which then gets the body as it is. */
static bool take_encoding(struct reframer *reframer, struct slice encoding)
{
    if (reframer->bodiless || encoding.size == 0 || header_name_equal(encoding, SLICE("identity")))
        return true;
    if (!reframer->inflater &&
        header_name_among(encoding, (const char *const[]){"gzip", "x-gzip", "deflate", NULL})) {
        reframer->inflater = calloc(1, sizeof *reframer->inflater);
        if (!reframer->inflater || inflateInit2(reframer->inflater, GZIP_OR_ZLIB) != Z_OK)
            fail(reframer, ABI_FETCH_TOO_LARGE, "memory ran out");
        return false;
    }
    if (reframer->secrets->count)
        fail(reframer, ABI_FETCH_BROKEN,
             "the response has a Content-Encoding in which credentials cannot be blanked");
    return true;
}

/* True if the header goes on to the guest. */
static bool take_header(struct reframer *reframer, struct header header)
{
    if (header_name_equal(header.name, SLICE("Content-Encoding")))
        return take_encoding(reframer, header.value);
    /* Given no digit, strtoll would skip the line break and read the next line. */
    if (header_name_equal(header.name, SLICE("Content-Length")) && header.value.size &&
        isdigit((unsigned char)header.value.data[0]))
        reframer->length = strtoll(header.value.data, NULL, 10);
    if (header_name_equal(header.name, SLICE("Connection")))
        reframer->closes = header_name_equal(header.value, SLICE("close"));
    return header_is_token(header.name) && !header_is_reserved(header.name) &&
           !header_name_equal(header.name, SLICE("Mayfly-Url"));
}

static void add_line(struct reframer *reframer, struct slice line)
{
    secrets_blank(reframer->secrets, line, &reframer->head);
    buffer_add(&reframer->head, "\r\n", 2);
}

void reframer_take_head(struct reframer *reframer, const struct transfer_head *head, bool to_head_method,
                        const char *url)
{
    reframer->bodiless = to_head_method || head->status == 204 || head->status == 304;
    reframer->closes = head->version_1_0;
    buffer_printf(&reframer->head, "HTTP/1.1 %d ", head->status);
    add_line(reframer, head->reason);
    struct slice line;
    struct header header;
    for (struct slice rest = head->headers; header_take_line(&rest, &line);)
        if (header_split(line, &header) && take_header(reframer, header))
            add_line(reframer, line);
    if (url)
        buffer_printf(&reframer->head, "Mayfly-Url: %s\r\n", url);
    if (reframer->inflater || header_find(head->headers, SLICE("Transfer-Encoding"), &line))
        reframer->length = -1;
    if (!reframer->bodiless && reframer->length > (int64_t)REFRAMER_BODY_MAX)
        fail(reframer, ABI_FETCH_TOO_LARGE, "the response is larger than 128 MiB");
}

void reframer_take_data(struct reframer *reframer, struct slice piece)
{
    struct buffer *raw = &reframer->raw;
    if (reframer->raw_used) {
        memmove(raw->data, raw->data + reframer->raw_used, raw->size - reframer->raw_used);
        buffer_resize(raw, raw->size - reframer->raw_used);
        reframer->raw_used = 0;
    }
    if (!reframer->bodiless && !buffer_add_slice(raw, piece))
        fail(reframer, ABI_FETCH_TOO_LARGE, "memory ran out");
}

bool reframer_has_work(const struct reframer *reframer)
{
    return reframer->raw_used < reframer->raw.size || reframer->inflater_full;
}

static void inflate_step(struct reframer *reframer, struct buffer *out)
{
    z_stream *stream = reframer->inflater;
    /* gzip members may follow one another. Anything else after the end is padding. */
    if (reframer->inflater_ended &&
        (reframer->raw.data[reframer->raw_used] != '\x1f' || inflateReset(stream) != Z_OK)) {
        reframer->raw_used = reframer->raw.size;
        return;
    }
    stream->next_out = (Bytef *)buffer_reserve(out, REFRAMER_STEP);
    if (!stream->next_out)
        return;
    stream->avail_out = REFRAMER_STEP;
    stream->next_in = (Bytef *)reframer->raw.data + reframer->raw_used;
    stream->avail_in = (uInt)(reframer->raw.size - reframer->raw_used);
    int code = inflate(stream, Z_NO_FLUSH);
    reframer->raw_used = reframer->raw.size - stream->avail_in;
    buffer_resize(out, out->size + REFRAMER_STEP - stream->avail_out);
    reframer->inflater_ended = code == Z_STREAM_END;
    reframer->inflater_full = code == Z_OK && stream->avail_out == 0;
    if (code != Z_OK && code != Z_STREAM_END && code != Z_BUF_ERROR)
        fail(reframer, ABI_FETCH_BROKEN, "the response's compression is corrupt");
}

static void decode_step(struct reframer *reframer, struct buffer *out)
{
    size_t before = out->size;
    if (reframer->inflater) {
        inflate_step(reframer, out);
    } else {
        size_t size = MIN(reframer->raw.size - reframer->raw_used, REFRAMER_STEP);
        buffer_add(out, reframer->raw.data + reframer->raw_used, size);
        reframer->raw_used += size;
    }
    reframer->total += out->size - before;
    if (reframer->total > REFRAMER_BODY_MAX)
        fail(reframer, ABI_FETCH_TOO_LARGE, "the response is larger than 128 MiB");
}

static void add_head(struct reframer *reframer, bool last, struct buffer *out)
{
    if (last && !reframer->bodiless)
        reframer->length = (int64_t)reframer->total;
    reframer->chunked = reframer->framed && !reframer->bodiless && reframer->length < 0;
    buffer_add_slice(out, buffer_slice(&reframer->head));
    buffer_free(&reframer->head);
    if (reframer->length >= 0)
        buffer_printf(out, "Content-Length: %jd\r\n", (intmax_t)reframer->length);
    if (reframer->chunked)
        buffer_add_text(out, "Transfer-Encoding: chunked\r\n");
    buffer_add_text(out, reframer->framed && reframer->closes ? "Connection: close\r\n\r\n" : "\r\n");
}

/* A chunk's size is known only after blanking, so room is left for it. */
static void add_chunk(struct reframer *reframer, bool last, struct buffer *out)
{
    size_t start = out->size;
    char size_line[32];
    buffer_add_text(out, "000000\r\n");
    size_t data_start = out->size;
    secrets_blank_stream(reframer->secrets, &reframer->plain, &reframer->covered, last, out);
    if (out->size == data_start) {
        buffer_resize(out, start);
    } else {
        snprintf(size_line, sizeof size_line, "%0*zx", CHUNK_SIZE_DIGITS, out->size - data_start);
        memcpy(out->data + start, size_line, CHUNK_SIZE_DIGITS);
        buffer_add(out, "\r\n", 2);
    }
    if (last)
        buffer_add_text(out, "0\r\n\r\n");
}

bool reframer_step(struct reframer *reframer, bool input_ended, struct buffer *out)
{
    if (reframer_has_work(reframer))
        decode_step(reframer, &reframer->plain);
    bool last = input_ended && !reframer_has_work(reframer);
    if (last && reframer->inflater && reframer->inflater->total_in && !reframer->inflater_ended &&
        !reframer->failure)
        fail(reframer, ABI_FETCH_BROKEN, "the response's compressed body was cut short");
    if (reframer->head.size)
        add_head(reframer, last, out);
    if (reframer->chunked)
        add_chunk(reframer, last, out);
    else
        secrets_blank_stream(reframer->secrets, &reframer->plain, &reframer->covered, last, out);
    if (out->overflowed || reframer->plain.overflowed)
        fail(reframer, ABI_FETCH_TOO_LARGE, "memory ran out");
    return last;
}
