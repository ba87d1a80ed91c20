/*
 * The text of --api-key-file, where # starts a comment and a line is:
 *     KEY [tenant=NAME] [mounts=A,B] [mcp=A,B] [max_vms=N] [max_sessions=N]
 */
#pragma once

#include "base/error.h"
#include "base/slice.h"

/* It borrows from the text. What the line does not give has NULL `data`, or is 0. */
struct key_line {
    struct slice key;
    struct slice tenant;
    struct slice mounts;
    struct slice mcp_servers;
    unsigned max_vms;
    unsigned max_sessions;
    unsigned number;
};

/* In the order of their keys. The caller frees `lines`. */
struct key_file {
    struct key_line *lines;
    size_t count;
};

/*
 * On failure there is nothing to free. `error` gives the line's number, and never quotes what may be a key.
 */
bool key_file_parse(struct slice text, struct key_file *file, struct error *error);
