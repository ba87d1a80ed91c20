#include "base/job.h"
#include "service/http/internal.h"
#include "service/memory.h"
#include "service/metrics.h"

#include <stdlib.h>
#include <sys/mman.h>

/* Up to this, a body is not counted, so that large ones never crowd out small ones. */
#define SMALL_BODY (64 * KIB)
#define HUGE_PAGES_FROM (2 * MIB)

struct body {
    char *data; /* `small`, or a mapping that takes memory only as it fills */
    size_t size;
    size_t capacity;
    size_t counted;
    struct tenant *tenant;
    unsigned references;
    struct job unmapping;
    char small[];
};

static size_t total_counted;

static void count(struct body *body, size_t size)
{
    total_counted += size - body->counted;
    body->tenant->body_bytes += size - body->counted;
    body->counted = size;
    metrics_set(METRIC_MEMORY_BYTES, "bodies", (int64_t)total_counted);
}

static bool make_room(struct body *body, size_t size, struct problem *problem)
{
    size_t cap = memory_limit() / 4 < 8 * BODY_LIMIT ? memory_limit() / 4 : 8 * BODY_LIMIT;
    size_t more = size - body->counted;
    if (size > cap)
        return problem_set(problem, PROBLEM_BODY_TOO_LARGE,
                           "With the memory that this service has, a body may be %zu MiB at most.",
                           cap / MIB);
    if (total_counted + more > cap || !memory_claim(more, memory_reserve()))
        return problem_set(problem, PROBLEM_OVERLOADED,
                           "There is no memory for another large body just now. Retry shortly.");
    size_t others_of_tenant = body->tenant->body_bytes - body->counted;
    if (tenants_count() > 1 && others_of_tenant > 0 && others_of_tenant + size > cap / 2)
        return problem_set(problem, PROBLEM_QUOTA_EXCEEDED,
                           "This tenant's large bodies already hold their share of memory, %zu MiB. Retry "
                           "when some have finished.",
                           cap / 2 / MIB);
    count(body, size);
    return true;
}

static bool move_to_mapping(struct body *body, size_t capacity)
{
    char *data =
        mmap(NULL, capacity + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (data == MAP_FAILED)
        return false;
    /*
     * Small pages cost more to fault in than to fill. The first are small, so a stalled upload holds little.
     */
    if (capacity > HUGE_PAGES_FROM)
        madvise(data + HUGE_PAGES_FROM, capacity - HUGE_PAGES_FROM, MADV_HUGEPAGE);
    body->data = memcpy(data, body->small, body->size);
    body->capacity = capacity;
    return true;
}

static struct body *create(struct tenant *tenant, uint64_t declared_size)
{
    size_t capacity = declared_size == 0 ? SMALL_BODY : declared_size <= SMALL_BODY ? declared_size : 0;
    struct body *body = malloc(sizeof *body + capacity + 1);
    if (body)
        *body = (struct body){.data = body->small, .capacity = capacity, .tenant = tenant, .references = 1};
    return body;
}

bool body_append(struct body **place, struct tenant *tenant, uint64_t declared_size, struct slice data,
                 struct problem *problem)
{
    if (!*place)
        *place = create(tenant, declared_size);
    struct body *body = *place;
    size_t size = body ? body->size + data.size : 0;
    if (!body ||
        (size > body->capacity && !move_to_mapping(body, declared_size ? declared_size : BODY_LIMIT)))
        return problem_set(problem, PROBLEM_OVERLOADED, "The service is out of memory. Retry shortly.");
    if (size > SMALL_BODY && !make_room(body, size, problem))
        return false;
    memcpy(body->data + body->size, data.data, data.size);
    body->data[size] = '\0';
    body->size = size;
    return true;
}

struct slice body_slice(const struct body *body)
{
    return body ? (struct slice){body->data, body->size} : SLICE("");
}

struct body *body_retain(struct body *body)
{
    if (body)
        body->references++;
    return body;
}

static void unmap(void *owner)
{
    struct body *body = owner;
    munmap(body->data, body->capacity + 1);
}

void body_release(struct body *body)
{
    if (!body || --body->references > 0)
        return;
    if (body->data == body->small) {
        free(body);
        return;
    }
    count(body, 0);
    body->unmapping = (struct job){.work = unmap, .done = free, .owner = body};
    job_submit(JOB_PROCESS, &body->unmapping);
}
