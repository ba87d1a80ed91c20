/* JSON lines on standard error. Another thread writes them, so a stuck reader costs lines, not service. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

#include <stdint.h>

enum log_level {
    LOG_LEVEL_INFO,
    LOG_LEVEL_WARNING,
    LOG_LEVEL_ERROR
};

struct log_field {
    const char *name;
    enum {
        LOG_FIELD_TEXT,
        LOG_FIELD_NUMBER,
        LOG_FIELD_MILLISECONDS
    } kind;
    struct slice text; /* any bytes; the field is left out if `data` is NULL, and long text is cut */
    int64_t number;
};

static inline struct log_field log_slice(const char *name, struct slice text)
{
    return (struct log_field){.name = name, .kind = LOG_FIELD_TEXT, .text = text};
}

static inline struct log_field log_text(const char *name, const char *text)
{
    return log_slice(name, text ? slice_of(text) : (struct slice){0});
}

static inline struct log_field log_number(const char *name, int64_t number)
{
    return (struct log_field){.name = name, .kind = LOG_FIELD_NUMBER, .number = number};
}

static inline struct log_field log_milliseconds(const char *name, uint64_t duration_ns)
{
    return (struct log_field){.name = name, .kind = LOG_FIELD_MILLISECONDS, .number = (int64_t)duration_ns};
}

/* Logs {"time", "level", "event"} and the fields. For the loop's thread only. */
void log_write(enum log_level level, const char *event, const struct log_field *fields, size_t count);

/* As in LOG(INFO, "execution", log_text("id", id), log_milliseconds("wall_ms", wall_ns)). */
#define LOG(level, event, ...)                                                 \
    do {                                                                       \
        const struct log_field log_fields[] = {__VA_ARGS__};                   \
        log_write(LOG_LEVEL_##level, event, log_fields, COUNT_OF(log_fields)); \
    } while (0)

/*
 * Until it is called, lines are dropped. `level` is the least that is written: "info", "warning" or "error".
 */
bool log_start(const char *level, struct error *error);

/* Has the lines so far written now, not with the next batch. */
void log_flush(void);

/* Writes what is left, waiting a second at most. */
void log_stop(void);
