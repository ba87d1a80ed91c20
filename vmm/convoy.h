/*
 * Changing a CPU from one VM to another costs a quarter of a small run. So when small runs queue, a worker is
 * sent a few at once, and starts each as soon as it has rewound. Until the service has adopted such a run, by
 * granting it that worker, nothing that it did has any effect, and it can start afresh elsewhere.
 */
#pragma once

#include "vmm/lease.h"

struct convoy {
    struct lease_queue followers;
    struct lease_queue *waiting; /* where they came from */
    bool spoilt;                 /* the worker may start runs that nobody will adopt */
};

/* Sends the worker those at the head of `waiting` that can follow `leader`. */
void convoy_form(struct worker *worker, const struct lease *leader, struct lease_queue *waiting);

/*
 * Puts the followers back at the head of their queue. The worker knows of it if its run has reported anything
 * but an end after which it takes runs.
 */
void convoy_disband(struct convoy *convoy, bool worker_knows);
