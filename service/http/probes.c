#include "service/http/probes.h"

#include "service/admission.h"
#include "service/cluster/cluster.h"
#include "service/memory.h"
#include "service/metrics.h"
#include "vmm/pool.h"

void route_health(struct exchange *exchange)
{
    exchange_reply_static(exchange, 200, MEDIA_JSON, SLICE("{\"status\":\"ok\"}"));
}

void route_ready(struct exchange *exchange)
{
    if (admission_open() && cluster_joined()) {
        route_health(exchange);
        return;
    }
    struct problem problem;
    if (admission_draining())
        problem_set(&problem, PROBLEM_DRAINING, "The service is finishing its work, and will then exit.");
    else
        problem_set(&problem, PROBLEM_STARTING, "The service is still %s.",
                    admission_open() ? "joining its peers" : "booting its first snapshot");
    exchange_refuse(exchange, &problem);
}

static void sample_gauges(void)
{
    struct pool_stats pool = pool_stats();
    metrics_set(METRIC_WORKERS, NULL, pool.workers);
    metrics_set(METRIC_IDLE_WORKERS, NULL, pool.idle);
    metrics_set(METRIC_WORKER_STARTS, NULL, (int64_t)pool.started);
    metrics_set(METRIC_SENT_AHEAD, NULL, (int64_t)pool.sent_ahead);
    metrics_set(METRIC_MEMORY_BYTES, "service", (int64_t)memory_of_service());
    metrics_set(METRIC_MEMORY_BYTES, "snapshots", (int64_t)pool.snapshot_bytes);
    metrics_set(METRIC_MEMORY_BYTES, "sessions", (int64_t)pool.state_bytes);
    metrics_set(METRIC_MEMORY_BYTES, "workers", (int64_t)pool.resident_bytes);
    metrics_set(METRIC_MEMORY_AVAILABLE, NULL, (int64_t)memory_available());
    metrics_set(METRIC_MEMORY_LIMIT, NULL, (int64_t)memory_limit());
}

void route_metrics(struct exchange *exchange)
{
    sample_gauges();
    struct buffer text = buffer_make(MIB);
    if (metrics_write(&text)) {
        exchange_reply(exchange, 200, "text/plain; version=0.0.4; charset=utf-8", &text);
        return;
    }
    buffer_free(&text);
    struct problem problem;
    problem_set(&problem, PROBLEM_OVERLOADED, "The service is out of memory. Retry shortly.");
    exchange_refuse(exchange, &problem);
}
