/* The inner loop that the JSON reader and writer share. */
#pragma once

#include <emmintrin.h>
#include <stdbool.h>

/*
 * The first quote, backslash or control character, or `end`. Sets `*beyond_ascii` if it passes such a byte.
 */
static inline const char *json_scan_plain(const char *at, const char *end, bool *beyond_ascii)
{
    unsigned high = 0;
    for (; end - at >= 16; at += 16) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)at);
        __m128i controls = _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8(0x1f)), bytes);
        __m128i marks = _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')),
                                     _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
        unsigned stops = (unsigned)_mm_movemask_epi8(_mm_or_si128(controls, marks));
        high |= (unsigned)_mm_movemask_epi8(bytes) & (stops ^ (stops - 1));
        if (stops) {
            *beyond_ascii |= high != 0;
            return at + __builtin_ctz(stops);
        }
    }
    for (; at < end && *at != '"' && *at != '\\' && (unsigned char)*at >= 0x20; at++)
        high |= (unsigned char)*at & 0x80;
    *beyond_ascii |= high != 0;
    return at;
}

static inline bool json_is_space(char byte)
{
    return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}
