/*
 * A worker process, as the service sees it: started off the loop, spoken to through a link, killed and
 * reaped.
 */
#pragma once

#include "base/error.h"
#include "base/job.h"
#include "vmm/convoy.h"
#include "vmm/link.h"
#include "vmm/pool.h"
#include "vmm/protocol.h"

#include <sys/types.h>

struct worker;

/* Whoever has the worker at the moment. */
struct worker_handler {
    /* A frame from the guest. NULL if there should be none. */
    void (*frame)(struct worker *worker, const struct abi_frame *header, struct slice payload);
    void (*report)(struct worker *worker, enum worker_message_type type, const struct worker_report *report,
                   struct slice text);
    /* It died, failed or broke the protocol. The handler must call worker_retire. */
    void (*lost)(struct worker *worker, const char *reason);
};

TAILQ_HEAD(worker_list, worker);

struct worker {
    struct link link;
    const struct worker_handler *handler;
    void *owner;
    struct source *source; /* the snapshot that it maps */
    uint64_t memory;       /* as last reported */
    bool has_run;
    bool lengthy;
    struct convoy convoy;

    struct worker_list *list; /* the one that it waits in, if any */
    TAILQ_ENTRY(worker) list_entry;
    uint64_t listed_at_ns;

    LIST_ENTRY(worker) all_entry;
    struct job spawn;
    bool spawning;
    int spawn_error;
    int far_socket;
    int snapshot_fd;
    pid_t spawned_pid; /* written off the loop */
    pid_t pid;
};

bool workers_prepare(const struct pool_config *config, struct error *error);

/* Kills them all, and waits. */
void workers_stop(void);

/* Fills in the workers' part of the figures. */
void workers_count(struct pool_stats *stats);
unsigned workers_alive(void);

/*
 * With a `snapshot_fd` of -1 it will boot the image. It can be sent frames at once. NULL, with errno, on
 * failure.
 */
struct worker *worker_start(int snapshot_fd, const struct worker_handler *handler, void *owner);

void worker_assign(struct worker *worker, const struct worker_handler *handler, void *owner);

/* Puts it at the head of `list`, or with NULL in none. */
void worker_enlist(struct worker *worker, struct worker_list *list);

/* Whether its run has shown itself to be long, and so should not hold up short ones. */
void worker_set_lengthy(struct worker *worker, bool lengthy);

void worker_freeze(struct worker *worker, bool frozen);

/* Ends it. Its handler hears no more. The struct lasts at least for this turn of the loop. Takes NULL. */
void worker_retire(struct worker *worker);
