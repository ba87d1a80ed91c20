#include "service/cluster/cluster.h"

#include "base/clock.h"
#include "base/job.h"
#include "base/json.h"
#include "service/admission.h"
#include "service/cluster/discovery.h"
#include "service/cluster/forward.h"
#include "service/cluster/key_search.h"
#include "service/options.h"
#include "service/run/idempotency.h"

#include <stdlib.h>

enum {
    LARGEST_BODY_ON_LOOP = 64 * 1024,
    PATIENCE_MS = 15000, /* longer than it takes to declare a silent peer dead */
};

/* One request, from its arrival until it is handled here or answered from elsewhere. */
struct routing {
    struct exchange *exchange;
    void (*handler)(struct exchange *);
    uint64_t since_ns;
    bool refreshed; /* The peers have been probed since it arrived. */
    bool spent;     /* A peer may have acted on it, so it goes nowhere else. */

    bool has_id;
    struct id id;
    const char *key;

    struct slice body;
    struct job job;
    struct discovery_waiter waiter;
    struct key_search search;
    struct forward forward;
};

static void handle_here(struct routing *routing)
{
    routing->handler(routing->exchange);
    free(routing);
}

static void refuse(struct routing *routing)
{
    struct problem problem;
    problem_set(&problem, PROBLEM_PEER_FAILED, "%s",
                routing->spent ? "Another replica took the request and did not answer, so it may have run."
                               : "Another replica that this request depends on does not answer. Nothing ran: "
                                 "try again.");
    exchange_refuse(routing->exchange, &problem);
    free(routing);
}

static void wait_for_news(struct routing *routing)
{
    if (clock_now_ns() - routing->since_ns > PATIENCE_MS * NS_PER_MS) {
        refuse(routing);
        return;
    }
    routing->refreshed = true;
    discovery_refresh(&routing->waiter);
}

static void pass_to(struct routing *routing, const struct peer *peer)
{
    if (!peer || peer->state == PEER_SILENT)
        wait_for_news(routing);
    else if (routing->spent)
        refuse(routing);
    else
        forward_start(&routing->forward, peer);
}

/* An id only ever selects among the peers. If none made it, the handler says that it is gone. */
static void route_to_owner(struct routing *routing)
{
    struct replica owner = replica_named(id_replica(&routing->id));
    const struct peer *peer = peers_find(&owner);
    if (id_is_ours(&routing->id) || forward_hops(routing->exchange) >= MOST_HOPS ||
        (!peer && routing->refreshed))
        handle_here(routing);
    else
        pass_to(routing, peer);
}

/*
 * Attempts that race under one key all choose one replica, which joins them. Other work is spread at random.
 */
static void route_new_work(struct routing *routing)
{
    struct id random;
    if (!routing->key)
        id_make(&random, ID_CALL);
    bool ready = discovery_own_state() == PEER_READY;
    const struct peer *peer = peers_choose(routing->key ? slice_of(routing->key) : id_slice(&random), ready);
    if (!peer && (ready || routing->refreshed))
        handle_here(routing);
    else
        pass_to(routing, peer);
}

static void on_searched(void *owner, enum key_verdict verdict)
{
    struct routing *routing = owner;
    if (verdict == KEY_HELD)
        pass_to(routing, peers_find(&routing->search.holder));
    else if (verdict == KEY_UNSURE)
        wait_for_news(routing);
    else
        route_new_work(routing);
}

/* Work that a peer sent here has been routed once already, and moves on only if we have begun to drain. */
static bool stays_here(const struct exchange *exchange, const char *key)
{
    unsigned hops = forward_hops(exchange);
    if (hops >= MOST_HOPS || (key && idempotency_holds(exchange_caller(exchange)->tenant, slice_of(key))))
        return true;
    return !admission_draining() && (hops > 0 || !key);
}

static void decide(void *owner)
{
    struct routing *routing = owner;
    if (routing->has_id)
        route_to_owner(routing);
    else if (stays_here(routing->exchange, routing->key))
        handle_here(routing);
    else if (routing->key)
        key_search_start(&routing->search, routing->exchange);
    else
        route_new_work(routing);
}

static void on_forwarded(void *owner, enum forward_outcome outcome)
{
    struct routing *routing = owner;
    routing->spent = outcome == FORWARD_UNANSWERED;
    if (outcome == FORWARD_FINISHED) {
        free(routing);
    } else if (routing->spent && !routing->has_id) {
        refuse(routing);
    } else {
        if (routing->spent) /* The run may have been long: there is still time to learn if its owner died. */
            routing->since_ns = clock_now_ns();
        wait_for_news(routing);
    }
}

/* A body that cannot be read has no session, and the handler says what is wrong with it. */
static void find_session(void *owner)
{
    struct routing *routing = owner;
    struct json_document document;
    struct error error;
    if (!json_parse_outline(routing->body, 1, &document, &error))
        return;
    routing->has_id = id_parse(&routing->id, ID_SESSION, json_string(json_get(document.root, "session_id")));
    json_free(&document);
}

static void route_execution_request(struct routing *routing)
{
    const char *key = exchange_header(routing->exchange, KEY_HEADER);
    routing->key = key && *key && header_is_value(slice_of(key)) ? key : NULL;
    routing->body = body_slice(exchange_body(routing->exchange));
    if (routing->body.size > LARGEST_BODY_ON_LOOP) {
        routing->job = (struct job){.work = find_session, .done = decide, .owner = routing};
        job_submit(JOB_COMPUTE, &routing->job);
        return;
    }
    find_session(routing);
    decide(routing);
}

/* True if sending it twice has the effect of sending it once. */
static bool is_repeatable(const struct exchange *exchange, enum cluster_rule rule)
{
    bool takes_key = rule == CLUSTER_EXECUTE || rule == CLUSTER_EXECUTION;
    return strcmp(exchange_method(exchange), "GET") == 0 ||
           (takes_key && exchange_header(exchange, KEY_HEADER));
}

void cluster_route(struct exchange *exchange, enum cluster_rule rule, void (*handler)(struct exchange *))
{
    if (rule == CLUSTER_HERE || options.peers.count == 0) {
        handler(exchange);
        return;
    }
    struct routing *routing = malloc(sizeof *routing);
    if (!routing) {
        exchange_refuse(exchange, &(struct problem){PROBLEM_OVERLOADED, "The service is out of memory."});
        return;
    }
    *routing = (struct routing){
        .exchange = exchange,
        .handler = handler,
        .since_ns = clock_now_ns(),
        .waiter = {.refreshed = decide, .owner = routing},
        .search = {.done = on_searched, .owner = routing},
        .forward = {.exchange = exchange,
                    .may_resend = is_repeatable(exchange, rule),
                    .ended = on_forwarded,
                    .owner = routing},
    };
    if (rule == CLUSTER_EXECUTE)
        route_execution_request(routing);
    else if (rule == CLUSTER_NEW_WORK)
        decide(routing);
    else if ((routing->has_id = id_parse(&routing->id, rule == CLUSTER_SESSION ? ID_SESSION : ID_EXECUTION,
                                         slice_of(exchange_path_id(exchange)))))
        route_to_owner(routing);
    else
        handle_here(routing);
}
