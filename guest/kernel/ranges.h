/*
 * A set of pages, kept as sorted ranges that neither overlap nor touch. Arguments are page-aligned addresses.
 */
#pragma once

#include "guest/kernel/lib.h"

enum {
    RANGES_MOST = 16384
};

struct range {
    uint64_t start, end;
};

struct ranges {
    size_t count;
    struct {
        uint32_t start, end; /* page numbers */
    } items[RANGES_MOST];
};

/* Both fail, with nothing changed, only if the set has no room for one more range. */
bool ranges_add(struct ranges *set, uint64_t start, uint64_t end);
bool ranges_remove(struct ranges *set, uint64_t start, uint64_t end);

/* The lowest part of the set that lies between `start` and `end`. False if there is none. */
bool ranges_first_within(const struct ranges *set, uint64_t start, uint64_t end, struct range *found);

/* The lowest address, from `start` up, of `size` bytes that are all in the set, or 0. */
uint64_t ranges_fit(const struct ranges *set, uint64_t start, uint64_t size);
