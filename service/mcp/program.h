/* An upstream server that the service runs itself, and talks to in lines on standard input and output. */
#pragma once

#include "base/json.h"
#include "service/mcp/upstream.h"

struct bufferevent;

#define PROGRAM_MAX_LINE TOOL_MAX_RESULT

/* For the loop's thread. */
struct program {
    char **arguments;
    char **environment;
    char *directory; /* or NULL */

    /*
     * Set these before program_start. `line` takes the buffer. After `ended`, the program may be started
     * again.
     */
    struct upstream *upstream;
    void (*line)(struct upstream *upstream, struct buffer *line);
    void (*ended)(struct upstream *upstream);

    pid_t pid; /* 0 unless it runs */
    struct bufferevent *channel;
    struct buffer unfinished;
};

/* Reads `command`, `args`, `env` and `cwd`. */
bool program_parse(const struct json *entry, struct program *program, struct error *error);

/* It runs until it ends by itself, or until the service does, which closes its input. */
bool program_start(struct program *program, struct error *error);

/* Sends JSON text as one line. False if the program is not running, or has left too much unread. */
bool program_send(struct program *program, struct slice json);
