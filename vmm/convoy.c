#include "vmm/convoy.h"

#include "vmm/worker.h"

void convoy_form(struct worker *worker, const struct lease *leader, struct lease_queue *waiting)
{
    struct convoy *convoy = &worker->convoy;
    convoy->waiting = waiting;
    while (leader->convoy_key && waiting->count && convoy->followers.count < FOLLOWERS_MOST) {
        struct lease *next = TAILQ_FIRST(&waiting->leases);
        if (next->convoy_key != leader->convoy_key)
            return;
        lease_move(next, &convoy->followers, false);
        next->convoy = convoy;
        next->send_ahead(next, worker);
    }
}

void convoy_disband(struct convoy *convoy, bool worker_knows)
{
    while (convoy->followers.count) {
        struct lease *last = TAILQ_LAST(&convoy->followers.leases, lease_list);
        lease_move(last, convoy->waiting, true);
        last->convoy = NULL;
        last->convoy_key = NULL; /* so that it is put back only once */
        convoy->spoilt |= !worker_knows;
    }
}
