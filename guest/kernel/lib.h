/* What the kernel has in place of a C library. Linux's own headers (<linux/...>, <asm/...>) give the ABI. */
#pragma once

#include <linux/errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define ALIGN_DOWN(value, unit) ((value) & ~((uint64_t)(unit)-1))
#define ALIGN_UP(value, unit) ALIGN_DOWN((value) + (unit)-1, unit)
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

void *memcpy(void *restrict to, const void *restrict from, size_t size);
void *memmove(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);
int memcmp(const void *a, const void *b, size_t size);
void *memchr(const void *data, int byte, size_t size);
size_t strlen(const char *text);
int strcmp(const char *a, const char *b);

/*
 * A circular doubly linked list. The head is a link that belongs to no element; all zeros is an empty head.
 */
struct ring {
    struct ring *next, *previous;
};

static inline bool ring_empty(const struct ring *head)
{
    return !head->next || head->next == head;
}

static inline void ring_append(struct ring *head, struct ring *link)
{
    struct ring *last = head->next ? head->previous : head;
    *link = (struct ring){head, last};
    last->next = head->previous = link;
}

/* Harmless on a link that is in no list. */
static inline void ring_remove(struct ring *link)
{
    if (!link->next)
        return;
    link->previous->next = link->next;
    link->next->previous = link->previous;
    *link = (struct ring){0};
}

/* The body may remove `link`, and no other element. */
#define RING_FOREACH(link, head)                          \
    for (struct ring *link = (head)->next, *link##_after; \
         link && link != (head) && (link##_after = link->next, true); link = link##_after)
