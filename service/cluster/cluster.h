/*
 * Several replicas behind one address, with no shared store. Each keeps its own executions and sessions, and
 * passes a request for another's to that one. Without --peer, every request is handled here and now.
 */
#pragma once

#include "base/error.h"
#include "service/http/exchange.h"

/* What decides where a route's requests go. */
enum cluster_rule {
    CLUSTER_HERE,      /* probes, the spec, anything that keeps no state */
    CLUSTER_NEW_WORK,  /* here, unless this replica is draining and another is not */
    CLUSTER_EXECUTE,   /* the body's session_id, or else the Idempotency-Key, or else as new work */
    CLUSTER_EXECUTION, /* the execution in the path */
    CLUSTER_SESSION,   /* the session in the path */
};

/* Starts watching the replicas that --peer names. */
bool cluster_start(struct error *error);

/* Calls `handler`, now or later, or finishes the exchange with another replica's answer. */
void cluster_route(struct exchange *exchange, enum cluster_rule rule, void (*handler)(struct exchange *));

/*
 * Also sends a handler's request to every other replica, unless it is such a copy. Their answers are dropped.
 */
void cluster_tell_peers(const struct exchange *exchange);

/* Whether the other replicas can find this one. Readiness waits for it. */
bool cluster_joined(void);

/* GET /cluster/replica, without a key: tells a peer who we are. */
void route_cluster_replica(struct exchange *exchange);

/* GET /cluster/key, with a key: tells a peer whether we hold the caller's Idempotency-Key. */
void route_cluster_key(struct exchange *exchange);
