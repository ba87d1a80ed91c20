/* What /metrics reports, as Prometheus text. For the loop's thread only. */
#pragma once

#include "base/buffer.h"

#include <stdint.h>

enum metric {
    /* Counters, each with the label shown. */
    METRIC_EXECUTIONS,    /* status */
    METRIC_TOOL_CALLS,    /* status */
    METRIC_DENIALS,       /* kind: "egress", "callback", "approval" or "code_policy" */
    METRIC_EGRESS,        /* no label: the guest's HTTP requests that were allowed */
    METRIC_FORWARDS,      /* outcome */
    METRIC_REFUSALS,      /* code */
    METRIC_EVICTIONS,     /* no label */
    METRIC_LOG_DROPS,     /* no label */
    METRIC_WORKER_STARTS, /* no label */
    METRIC_SENT_AHEAD,

    /* Histograms. */
    METRIC_EXECUTION_TIME,
    METRIC_TOOL_CALL_TIME,
    METRIC_QUEUE_TIME,

    /* Gauges. */
    METRIC_PAUSED,
    METRIC_RESULT_BYTES,
    METRIC_SESSIONS,
    METRIC_RUNNING,
    METRIC_QUEUED,
    METRIC_FROZEN,
    METRIC_MAX_VMS,
    METRIC_WORKERS,
    METRIC_IDLE_WORKERS,
    METRIC_CONNECTIONS,
    METRIC_PEERS,        /* state */
    METRIC_MEMORY_BYTES, /* kind */
    METRIC_MEMORY_LIMIT,
    METRIC_MEMORY_AVAILABLE,
    METRICS
};

/* Adds to a counter or a gauge. `label` is NULL, or a string constant: never a caller's text. */
void metrics_add(enum metric metric, const char *label, int64_t amount);
void metrics_set(enum metric metric, const char *label, int64_t value);
void metrics_observe(enum metric histogram, uint64_t duration_ns);

/* The value of one that has no label. */
int64_t metrics_value(enum metric metric);

bool metrics_write(struct buffer *out);
