/* Twelve bytes at a time, with SSSE3, which every x86-64 processor that can run a guest has. */
#include "base/base64.h"

#include <sys/param.h>
#include <tmmintrin.h>

#define WITH_SSSE3 __attribute__((target("ssse3")))

enum {
    BYTES = 12,
    LETTERS = 16,
};

/* `amount` in each lane that lies from `low` to `high`, and 0 in the others. */
static inline __m128i where_between(__m128i lanes, char low, char high, int amount)
{
    __m128i inside = _mm_and_si128(_mm_cmpgt_epi8(lanes, _mm_set1_epi8((char)(low - 1))),
                                   _mm_cmplt_epi8(lanes, _mm_set1_epi8((char)(high + 1))));
    return _mm_and_si128(inside, _mm_set1_epi8((char)amount));
}

/* Reads LETTERS bytes, and uses the first BYTES. */
WITH_SSSE3 static inline void encode_block(const char *bytes, char *letters)
{
    /* Each three bytes become two big-endian words, which hold two digits each. Multiplying shifts them. */
    __m128i words = _mm_shuffle_epi8(_mm_loadu_si128((const __m128i *)bytes),
                                     _mm_setr_epi8(1, 0, 2, 1, 4, 3, 5, 4, 7, 6, 8, 7, 10, 9, 11, 10));
    __m128i digits = _mm_mulhi_epu16(words & _mm_set1_epi32(0x0fc0fc00), _mm_set1_epi32(0x04000040)) |
                     _mm_mullo_epi16(words & _mm_set1_epi32(0x003f03f0), _mm_set1_epi32(0x01000010));
    __m128i shifts = where_between(digits, 0, 25, 'A') | where_between(digits, 26, 51, 'a' - 26) |
                     where_between(digits, 52, 61, '0' - 52) | where_between(digits, 62, 62, '+' - 62) |
                     where_between(digits, 63, 63, '/' - 63);
    _mm_storeu_si128((__m128i *)letters, _mm_add_epi8(digits, shifts));
}

WITH_SSSE3 bool base64_encode(struct buffer *out, struct slice bytes)
{
    size_t size = base64_encoded_size(bytes.size);
    char *room = buffer_reserve(out, size);
    if (!room)
        return false;
    size_t done = 0;
    for (; bytes.size - done >= LETTERS; done += BYTES, room += LETTERS)
        encode_block(bytes.data + done, room);
    for (; done < bytes.size; done += BYTES, room += LETTERS) {
        char block[LETTERS] = {0};
        size_t count = MIN(bytes.size - done, BYTES);
        size_t used = (count * 4 + 2) / 3;
        encode_block(memcpy(block, bytes.data + done, count), block);
        memset(block + used, '=', LETTERS - used);
        memcpy(room, block, base64_encoded_size(count));
    }
    buffer_resize(out, out->size + size);
    return true;
}

/*
 * Writes LETTERS bytes, of which the first BYTES count. False, with nothing written, unless all are digits.
 */
WITH_SSSE3 static inline bool decode_block(const char *text, char *bytes)
{
    __m128i letters = _mm_loadu_si128((const __m128i *)text);
    __m128i shifts = where_between(letters, 'A', 'Z', -'A') | where_between(letters, 'a', 'z', 26 - 'a') |
                     where_between(letters, '0', '9', 52 - '0') | where_between(letters, '+', '+', 62 - '+') |
                     where_between(letters, '/', '/', 63 - '/');
    if (_mm_movemask_epi8(_mm_cmpeq_epi8(shifts, _mm_setzero_si128())))
        return false;
    __m128i pairs = _mm_maddubs_epi16(_mm_add_epi8(letters, shifts), _mm_set1_epi16(0x0140));
    __m128i groups = _mm_madd_epi16(pairs, _mm_set1_epi32(0x00011000));
    __m128i in_order = _mm_setr_epi8(2, 1, 0, 6, 5, 4, 10, 9, 8, 14, 13, 12, -1, -1, -1, -1);
    _mm_storeu_si128((__m128i *)bytes, _mm_shuffle_epi8(groups, in_order));
    return true;
}

static bool is_space(char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

/* Takes whole blocks straight into the buffer, until one has something else in it or room is short. */
WITH_SSSE3 static void decode_unbroken(struct buffer *out, struct slice *text)
{
    size_t blocks = MIN(text->size / LETTERS, (out->capacity - out->size) / BYTES);
    size_t done = 0;
    while (done + 1 < blocks &&
           decode_block(text->data + done * LETTERS, out->data + out->size + done * BYTES))
        done++;
    buffer_resize(out, out->size + done * BYTES);
    *text = (struct slice){text->data + done * LETTERS, text->size - done * LETTERS};
}

/* Takes one block, which may be short or have white space in it. */
WITH_SSSE3 static bool decode_broken(struct buffer *out, struct slice *text)
{
    char block[LETTERS];
    size_t count = 0;
    for (; text->size && count < LETTERS; text->data++, text->size--) {
        block[count] = *text->data;
        count += !is_space(*text->data);
    }
    memset(block + count, 'A', LETTERS - count);
    return count % 4 != 1 && decode_block(block, block) && buffer_add(out, block, count * 3 / 4);
}

bool base64_decode(struct buffer *out, struct slice text)
{
    size_t before = out->size;
    int padding = 0;
    while (text.size &&
           (is_space(text.data[text.size - 1]) || (text.data[text.size - 1] == '=' && padding++ < 2)))
        text.size--;
    bool decoded = buffer_reserve(out, MIN(text.size / 4 * 3 + 2, out->limit - out->size));
    while (decoded && text.size) {
        decode_unbroken(out, &text);
        decoded = decode_broken(out, &text);
    }
    if (!decoded)
        buffer_resize(out, before);
    return decoded;
}
