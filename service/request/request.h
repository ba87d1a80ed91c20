/* A checked request, with its session's defaults filled in. See run/intake.h for how to get one. */
#pragma once

#include "service/cluster/id.h"
#include "service/files/inputs.h"
#include "service/http/body.h"
#include "service/request/limits.h"
#include "service/request/manifest.h"

#define REQUEST_MAX_CODE (16 * MIB)
#define REQUEST_MAX_METADATA (4 * KIB)
#define REQUEST_MAX_ENV MIB
#define REQUEST_DEFAULT_IDLE_MS 900000
#define REQUEST_MAX_IDLE_MS 86400000

struct allowlist;
struct callback;
struct toolset;

enum request_kind {
    REQUEST_EXECUTE,
    REQUEST_DESCRIBE, /* no `code` */
    REQUEST_SESSION,  /* no `code` or `session_id`, but `idle_ms` */
};

enum request_approval {
    REQUEST_NEVER_REQUIRE,
    REQUEST_ALWAYS_REQUIRE,
    REQUEST_UPFRONT,
};

/* JSON text and its tree. The text is `part` of `body`, or all of it, or else it is in `text`. */
struct request_source {
    struct body *body;
    struct slice part;
    struct buffer text;
    struct json_document document;
};

struct request {
    enum request_kind kind;
    const struct caller *caller;

    struct slice code;    /* without a BOM or a Markdown fence */
    const char *language; /* "python" or "javascript" */
    int snapshot;
    struct toolset *toolset; /* retained, or NULL. Before the run starts, a holder may put another here. */
    struct callback *callback;
    const struct allowlist *allowlist;
    struct input_list inputs;
    struct manifest *manifest; /* retained, or NULL: a session's files, with `inputs` once they are checked */
    const struct mount_list *mounts;
    struct limits limits;
    enum request_approval approval;
    const struct json *metadata; /* these three are NULL if absent */
    const struct json *env;
    const struct json *policy;
    bool in_session;
    struct id session_id;
    uint64_t idle_ms;
    /* Its holder may set this, and then takes the files from execution_files, not the answer. */
    bool files_apart;

    /* What the fields above borrow from. */
    unsigned references;
    struct request *defaults;     /* the session's, or the operator's for /mcp */
    struct request_source source; /* never holds `files` once checked */
    struct request_source upload; /* the whole of a request that has `files` */
    struct allowlist *own_allowlist;
    struct mount_list own_mounts;
};

/* Takes `body`'s bytes by retaining it, or else takes `text`. NULL if out of memory. */
struct request *request_create(enum request_kind kind, const struct caller *caller, struct body *body,
                               struct buffer *text);

/* The first half of the check: the JSON, the names of its fields, and `session_id`. Safe on any thread. */
bool request_read(struct request *request, struct problem *problem);

/* The second half, once `defaults` and `manifest` are set if need be. Safe on any thread. */
bool request_check(struct request *request, struct problem *problem);

/* Its JSON. Once it is checked, that has no `files`. */
struct slice request_text(const struct request *request);

/* The bytes of JSON that it holds. */
size_t request_size(const struct request *request);

/* Frees `inputs`, and the body that they came in. */
void request_drop_inputs(struct request *request);

/* Both take NULL, and are for the loop's thread. */
struct request *request_retain(struct request *request);
void request_release(struct request *request);
