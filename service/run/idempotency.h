/* Idempotency-Key: which attempt a key names. A key lasts for as long as its execution. */
#pragma once

#include "service/problem.h"
#include "service/request/fingerprint.h"
#include "service/run/answer.h"
#include "service/tenants.h"

#define IDEMPOTENCY_MAX_KEY 255

struct execution;

/* Each tenant has its own keys for /v1/execute_code, and so do the resumes of each execution. */
struct attempt_name {
    const struct tenant *tenant;
    const struct execution *resumed; /* NULL for /v1/execute_code */
    struct slice key;
};

struct attempt {
    struct attempt_name name;
    struct fingerprint fingerprint;
    struct execution *execution;
    struct answer *answer; /* the pause that answered it; if NULL, the execution itself has the answer */
    bool minimal;
    bool answered;
    struct attempt *earlier; /* of the same execution */
    char key[];
};

/* False if the key was used with another body, or its result is gone. `*found` is NULL for a new key. */
bool idempotency_find(const struct attempt_name *name, const struct fingerprint *fingerprint,
                      const struct attempt **found, struct problem *problem);

/* Records a new key, and makes its execution one that is kept. False if out of memory. */
bool idempotency_add(const struct attempt_name *name, const struct fingerprint *fingerprint,
                     struct execution *execution, bool minimal);

/*
 * The same for a resume, if there is room. A key that is not recorded does no harm: a repeat changes nothing.
 */
void idempotency_add_resume(const struct attempt_name *name, const struct fingerprint *fingerprint,
                            struct execution *execution, bool minimal);

/* Whether there is a running or kept attempt at /v1/execute_code under this key. */
bool idempotency_holds(const struct tenant *tenant, struct slice key);

/* The execution has paused, which answers the attempts that were waiting. */
void idempotency_note_pause(struct execution *execution);

void idempotency_drop_answers(struct execution *execution);
void idempotency_forget(struct execution *execution);
