#include "service/metrics.h"

#include "base/clock.h"

#include <inttypes.h>

enum metric_type {
    COUNTER,
    GAUGE,
    HISTOGRAM
};

static const char *const type_names[] = {"counter", "gauge", "histogram"};

#define FROM_ZERO(...)    \
    (const char *const[]) \
    {                     \
        __VA_ARGS__, NULL \
    }

static const struct description {
    const char *name;
    enum metric_type type;
    const char *help;
    const char *label;
    /* Label values that are shown before they occur, so that rate() sees the first. */
    const char *const *from_zero;
} descriptions[METRICS] = {
    [METRIC_EXECUTIONS] = {"executions_total", COUNTER, .help = "Executions that have ended.", "status",
                           FROM_ZERO("ok", "error", "timeout", "limit_exceeded", "crashed", "cancelled",
                                     "denied")},
    [METRIC_TOOL_CALLS] = {"tool_calls_total", COUNTER, .help = "Tool calls that have ended.", "status",
                           FROM_ZERO("ok", "error")},
    [METRIC_DENIALS] = {"denials_total", COUNTER, .help = "What code tried and was not allowed.", "kind",
                        FROM_ZERO("egress", "callback", "approval", "code_policy")},
    [METRIC_EGRESS] = {"egress_requests_total", COUNTER,
                       .help = "HTTP requests from code that were allowed."},
    [METRIC_FORWARDS] = {"forwards_total", COUNTER, .help = "Requests passed to another replica.", "outcome"},
    [METRIC_REFUSALS] = {"refusals_total", COUNTER, .help = "Requests answered with a problem.", "code",
                         FROM_ZERO("unauthorized", "quota_exceeded", "overloaded", "internal_error",
                                   "peer_failed")},
    [METRIC_EVICTIONS] = {"evictions_total", COUNTER,
                          .help = "Runs stopped because the host was out of memory."},
    [METRIC_LOG_DROPS] = {"log_dropped_total", COUNTER,
                          .help = "Log lines lost because their reader fell behind."},
    [METRIC_WORKER_STARTS] = {"worker_starts_total", COUNTER, .help = "Workers started."},
    [METRIC_SENT_AHEAD] = {"runs_sent_ahead_total", COUNTER,
                           .help = "Small runs sent to a busy worker, because the CPUs were full."},
    [METRIC_EXECUTION_TIME] = {"execution_duration_seconds", HISTOGRAM, .help = "Wall time of executions."},
    [METRIC_TOOL_CALL_TIME] = {"tool_call_duration_seconds", HISTOGRAM, .help = "Time that tool calls took."},
    [METRIC_QUEUE_TIME] = {"queue_duration_seconds", HISTOGRAM,
                           .help = "Time that queued runs waited for a VM."},
    [METRIC_PAUSED] = {"executions_paused", GAUGE, .help = "Runs that wait to be resumed."},
    [METRIC_RESULT_BYTES] = {"kept_results_bytes", GAUGE,
                             .help = "Memory held by keyed and asynchronous results."},
    [METRIC_SESSIONS] = {"sessions", GAUGE, .help = "Live sessions."},
    [METRIC_RUNNING] = {"executions_active", GAUGE, .help = "Runs that hold a VM, paused ones included."},
    [METRIC_QUEUED] = {"queue_length", GAUGE, .help = "Runs that wait for a VM."},
    [METRIC_FROZEN] = {"executions_throttled", GAUGE,
                       .help = "Runs that wait their turn for a CPU or for memory."},
    [METRIC_MAX_VMS] = {"pool_max_vms", GAUGE, .help = "The most runs that may hold a VM."},
    [METRIC_WORKERS] = {"pool_workers", GAUGE, .help = "Worker processes."},
    [METRIC_IDLE_WORKERS] = {"pool_idle_workers", GAUGE, .help = "Workers that are ready for a run."},
    [METRIC_CONNECTIONS] = {"connections", GAUGE, .help = "Open connections from clients."},
    [METRIC_PEERS] = {"peers", GAUGE, .help = "The other replicas that this one knows.", "state"},
    [METRIC_MEMORY_BYTES] = {"memory_bytes", GAUGE, .help = "Memory in use.", "kind", FROM_ZERO("bodies")},
    [METRIC_MEMORY_LIMIT] = {"memory_limit_bytes", GAUGE,
                             .help = "The least of the host's memory and our limits."},
    [METRIC_MEMORY_AVAILABLE] = {"memory_available_bytes", GAUGE, .help = "What is left of that."},
};

static const uint64_t bucket_us[] = {100,     250,     500,     1000,     2500,     5000,
                                     10000,   25000,   50000,   100000,   250000,   500000,
                                     1000000, 2500000, 5000000, 10000000, 30000000, 120000000};

enum {
    MOST_SERIES = 32
};

/* A histogram keeps each bucket's own count in `values`, and after them that of all larger times. */
static struct series {
    size_t count;
    const char *labels[MOST_SERIES];
    int64_t values[MOST_SERIES];
    uint64_t sum_ns;
} all_series[METRICS];

static int64_t *value_of(enum metric metric, const char *label)
{
    static int64_t overflow;
    struct series *series = &all_series[metric];
    if (!label)
        return &series->values[0];
    for (size_t i = 0; i < series->count; i++) {
        if (strcmp(series->labels[i], label) == 0)
            return &series->values[i];
    }
    if (series->count == MOST_SERIES)
        return &overflow;
    series->labels[series->count] = label;
    return &series->values[series->count++];
}

void metrics_add(enum metric metric, const char *label, int64_t amount)
{
    *value_of(metric, label) += amount;
}

void metrics_set(enum metric metric, const char *label, int64_t value)
{
    *value_of(metric, label) = value;
}

int64_t metrics_value(enum metric metric)
{
    return *value_of(metric, NULL);
}

void metrics_observe(enum metric histogram, uint64_t duration_ns)
{
    size_t bucket = 0;
    while (bucket < COUNT_OF(bucket_us) && duration_ns > bucket_us[bucket] * 1000)
        bucket++;
    all_series[histogram].values[bucket]++;
    all_series[histogram].sum_ns += duration_ns;
}

static void write_histogram(const char *name, const struct series *series, struct buffer *out)
{
    int64_t count = 0;
    for (size_t i = 0; i < COUNT_OF(bucket_us); i++) {
        count += series->values[i];
        buffer_printf(out, "mayfly_%s_bucket{le=\"%g\"} %" PRId64 "\n", name, (double)bucket_us[i] / 1e6,
                      count);
    }
    count += series->values[COUNT_OF(bucket_us)];
    buffer_printf(out, "mayfly_%s_bucket{le=\"+Inf\"} %" PRId64 "\n", name, count);
    buffer_printf(out, "mayfly_%s_sum %.6f\n", name, (double)series->sum_ns / NS_PER_SECOND);
    buffer_printf(out, "mayfly_%s_count %" PRId64 "\n", name, count);
}

static void write_metric(enum metric metric, struct buffer *out)
{
    const struct description *about = &descriptions[metric];
    const struct series *series = &all_series[metric];
    buffer_printf(out, "# HELP mayfly_%s %s\n# TYPE mayfly_%s %s\n", about->name, about->help, about->name,
                  type_names[about->type]);
    if (about->type == HISTOGRAM)
        write_histogram(about->name, series, out);
    else if (!about->label)
        buffer_printf(out, "mayfly_%s %" PRId64 "\n", about->name, series->values[0]);
    for (const char *const *label = about->from_zero; label && *label; label++)
        metrics_add(metric, *label, 0);
    for (size_t i = 0; about->label && i < series->count; i++)
        buffer_printf(out, "mayfly_%s{%s=\"%s\"} %" PRId64 "\n", about->name, about->label, series->labels[i],
                      series->values[i]);
}

bool metrics_write(struct buffer *out)
{
    for (enum metric metric = 0; metric < METRICS; metric++)
        write_metric(metric, out);
    return !out->overflowed;
}
