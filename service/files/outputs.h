/* The files that a run returns from /output. The guest sends them after ABI_RESULT, before it finishes. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "vmm/vm.h"

#define OUTPUTS_MAX_FILES 10000

struct output_file {
    char *path; /* "/output/plot.png". Names are the program's own bytes, and so may not be UTF-8. */
    const char *media_type;
    struct buffer contents;
};

/* Its owner sets `file_bytes` and zeroes the rest. */
struct outputs {
    uint64_t file_bytes;
    struct output_file *files; /* the first `count` are whole */
    size_t count;
    size_t capacity;
    uint64_t total_bytes;
    bool receiving; /* files[count] is on its way */
};

enum outputs_verdict {
    OUTPUTS_ACCEPTED,
    OUTPUTS_OVER_LIMIT, /* `limit_exceeded` */
    OUTPUTS_BROKEN,     /* `crashed` */
};

/*
 * Takes ABI_OUTPUT_FILE and ABI_OUTPUT_DATA. Unless it is accepted, `error` has the response's message:
 * stop the run, pass no more messages here, and roll a session back.
 */
enum outputs_verdict outputs_receive(struct outputs *outputs, const struct vm_message *message,
                                     struct error *error);

/*
 * Adds the response's `files` array. It takes about 1 ms for each MiB of `total_bytes`. Safe on any thread.
 */
bool outputs_write(const struct outputs *outputs, struct buffer *out);

/* Leaves it empty and usable. */
void outputs_free(struct outputs *outputs);
