#include "base/buffer.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    SMALLEST_CAPACITY = 247,
    PAGE = 4096,
    HUGE_PAGES_FROM = 4 * MIB
};

/*
 * Small pages cost more to fault in than to fill. The advice covers all of the block, so realloc can remap
 * it.
 */
static void prefer_huge_pages(char *data)
{
    size_t offset = (uintptr_t)data % PAGE;
    madvise(data - offset, offset + malloc_usable_size(data), MADV_HUGEPAGE);
}

static bool grow(struct buffer *buffer, size_t needed)
{
    size_t capacity = buffer->capacity ? buffer->capacity * 2 : SMALLEST_CAPACITY;
    if (capacity < needed)
        capacity = needed;
    if (capacity > buffer->limit)
        capacity = buffer->limit;
    char *data = realloc(buffer->data, capacity + 1);
    if (!data)
        return false;
    if (capacity >= HUGE_PAGES_FROM)
        prefer_huge_pages(data);
    data[buffer->size] = '\0';
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

char *buffer_reserve(struct buffer *buffer, size_t size)
{
    if (buffer->overflowed || size > buffer->limit - buffer->size ||
        ((!buffer->data || buffer->size + size > buffer->capacity) && !grow(buffer, buffer->size + size))) {
        buffer->overflowed = true;
        return NULL;
    }
    return buffer->data + buffer->size;
}

void buffer_resize(struct buffer *buffer, size_t size)
{
    buffer->size = size;
    if (buffer->data)
        buffer->data[size] = '\0';
}

bool buffer_add(struct buffer *buffer, const void *data, size_t size)
{
    char *room = buffer_reserve(buffer, size);
    if (!room)
        return false;
    if (size)
        memcpy(room, data, size);
    buffer_resize(buffer, buffer->size + size);
    return true;
}

bool buffer_add_slice(struct buffer *buffer, struct slice slice)
{
    return buffer_add(buffer, slice.data, slice.size);
}

bool buffer_add_text(struct buffer *buffer, const char *text)
{
    return buffer_add(buffer, text, strlen(text));
}

bool buffer_printf(struct buffer *buffer, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0) {
        buffer->overflowed = true;
        return false;
    }
    bool added = buffer_add(buffer, text, (size_t)size);
    free(text);
    return added;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = buffer_make(buffer->limit);
}
