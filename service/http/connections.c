/* The open connections: how many there may be, and how long each may keep us waiting. */
#include "base/clock.h"
#include "service/http/follow.h"
#include "service/http/internal.h"
#include "service/memory.h"
#include "service/metrics.h"
#include "service/options.h"

#include <poll.h>
#include <stdlib.h>

/* An upload must bring this much in each --request-timeout. */
#define UPLOAD_MIN_BYTES (64 * KIB)

TAILQ_HEAD(connection_list, connection);

/*
 * A connection is busy only while it serves a known caller, so that those without a key can always be made to
 * give way. Each list has the one that has waited longest first. A connection that was cut is in neither.
 */
static struct connection_list idle = TAILQ_HEAD_INITIALIZER(idle);
static struct connection_list busy = TAILQ_HEAD_INITIALIZER(busy);
static uint64_t open_count;
static uint64_t busy_count;

static struct connection_list *list_of(const struct connection *connection)
{
    return connection->tenant ? &busy : &idle;
}

static void set_deadline(struct connection *connection, uint64_t delay_ms)
{
    connection->since_ns = clock_now_ns();
    connection->deadline_ns = connection->since_ns + delay_ms * NS_PER_MS;
}

static void unlist(struct connection *connection)
{
    if (connection->cut)
        return;
    connection->cut = true;
    TAILQ_REMOVE(list_of(connection), connection, link);
    metrics_set(METRIC_CONNECTIONS, NULL, (int64_t)--open_count);
}

static void unwatch(struct connection *connection)
{
    if (connection->watched)
        event_del(&connection->departure);
    connection->watched = false;
}

/* libmicrohttpd cannot answer in mid-upload. Nothing else is being sent then, so this fits the socket. */
static void send_last_words(const struct connection *connection, const struct problem *why)
{
    struct buffer body = buffer_make(8 * KIB);
    struct buffer message = buffer_make(8 * KIB);
    unsigned status = problem_status(why);
    if (problem_write(why, &body) &&
        buffer_printf(&message,
                      "HTTP/1.1 %u %s\r\nConnection: close\r\nContent-Type: " MEDIA_PROBLEM
                      "\r\nContent-Length: %zu\r\n\r\n%s",
                      status, MHD_get_reason_phrase_for(status), body.size, body.data))
        send(connection->fd, message.data, message.size, MSG_DONTWAIT | MSG_NOSIGNAL);
    buffer_free(&body);
    buffer_free(&message);
}

void connection_cut(struct connection *connection, const struct problem *why)
{
    if (connection->cut)
        return;
    if (why && !options.tls_cert_file)
        send_last_words(connection, why);
    unlist(connection);
    unwatch(connection);
    shutdown(connection->fd, SHUT_RDWR);
    server_wake(connection);
}

static void check_departure(evutil_socket_t fd, short what, void *owner)
{
    (void)what;
    struct connection *connection = owner;
    struct pollfd state = {.fd = fd, .events = POLLRDHUP};
    if (poll(&state, 1, 0) == 1 && connection->exchange->with_handler)
        connection_cut(connection, NULL);
}

void connection_watch(struct connection *connection)
{
    if (connection->watched)
        return;
    /* libevent reports a reset as EV_READ. So does a pipelined request, hence the edge trigger. */
    event_assign(&connection->departure, loop_base(), connection->fd, EV_READ | EV_ET | EV_PERSIST,
                 check_departure, connection);
    connection->watched = event_add(&connection->departure, NULL) == 0;
}

static void set_tenant(struct connection *connection, struct tenant *tenant)
{
    if (!connection->cut)
        TAILQ_REMOVE(list_of(connection), connection, link);
    if (connection->tenant) {
        connection->tenant->connections--;
        busy_count--;
    }
    connection->tenant = tenant;
    if (tenant) {
        tenant->connections++;
        busy_count++;
    }
    if (!connection->cut)
        TAILQ_INSERT_TAIL(list_of(connection), connection, link);
}

void connection_attach(struct connection *connection, struct exchange *exchange)
{
    if (exchange)
        follow_caller(connection->fd, clock_now_ns() - connection->since_ns);
    unwatch(connection);
    set_tenant(connection, NULL);
    connection->exchange = exchange;
    connection->counted_bytes = connection->parked_ns = 0;
    set_deadline(connection, exchange ? options.request_timeout_ms : options.idle_timeout_ms);
}

bool connection_claim(struct connection *connection, struct tenant *tenant, struct problem *problem)
{
    if (connection->surplus)
        return problem_set(problem, PROBLEM_OVERLOADED,
                           "All %lu connections that --max-connections allows are busy. Retry shortly.",
                           options.max_connections);
    if (tenants_past_share(tenant->connections, busy_count, options.max_connections))
        return problem_set(problem, PROBLEM_QUOTA_EXCEEDED,
                           "This tenant has %u requests open, and the other connections are kept for others. "
                           "Retry when some have ended.",
                           tenant->connections);
    set_tenant(connection, tenant);
    return true;
}

void connection_note_answer(struct connection *connection)
{
    set_deadline(connection, options.request_timeout_ms);
}

/* One that is about to send its request is spared: it has not been idle for long. */
static bool make_room(void)
{
    struct connection *oldest = TAILQ_FIRST(&idle);
    if (!oldest || clock_now_ns() - oldest->since_ns < 100 * NS_PER_MS)
        return false;
    connection_cut(oldest, NULL);
    return true;
}

static struct connection *open_connection(struct MHD_Connection *handle)
{
    int fd = MHD_get_connection_info(handle, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    struct connection *connection = calloc(1, sizeof *connection);
    if (!connection) {
        shutdown(fd, SHUT_RDWR);
        return NULL;
    }
    connection->handle = handle;
    connection->fd = fd;
    connection->target = buffer_make(HEAD_LIMIT);
    connection->surplus = open_count >= options.max_connections && !make_room();
    set_deadline(connection, connection->surplus ? 1000 : options.request_timeout_ms);
    TAILQ_INSERT_TAIL(&idle, connection, link);
    metrics_set(METRIC_CONNECTIONS, NULL, (int64_t)++open_count);
    return connection;
}

void connections_notify(void *unused, struct MHD_Connection *handle, void **context,
                        enum MHD_ConnectionNotificationCode change)
{
    (void)unused;
    struct connection *connection = *context;
    if (change == MHD_CONNECTION_NOTIFY_STARTED) {
        *context = open_connection(handle);
    } else if (connection) {
        if (connection->unread && !connection->cut)
            linger_on(connection->fd);
        unlist(connection);
        buffer_free(&connection->target);
        free(connection);
    }
}

struct connection *connection_of(struct MHD_Connection *handle)
{
    return MHD_get_connection_info(handle, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static void check_upload(struct connection *connection)
{
    if (connection->exchange->received - connection->counted_bytes >= UPLOAD_MIN_BYTES) {
        connection->counted_bytes = connection->exchange->received;
        set_deadline(connection, options.request_timeout_ms);
        return;
    }
    struct problem problem;
    problem_set(&problem, PROBLEM_REQUEST_TIMEOUT,
                "The body arrived too slowly. Send at least %zu KiB in every %g s, and all that "
                "Content-Length announces.",
                UPLOAD_MIN_BYTES / KIB, (double)options.request_timeout_ms / 1000);
    metrics_add(METRIC_REFUSALS, problem_name(&problem), 1);
    connection_cut(connection, &problem);
}

/* No run is left to evict for an answer that is not being read, yet its memory would keep others out. */
static bool hoards_memory(const struct exchange *exchange)
{
    return exchange->phase == EXCHANGE_SENDING && exchange->answer_size > MIB &&
           memory_available() < memory_reserve() + exchange->answer_size;
}

static void sweep(struct connection_list *list, uint64_t now)
{
    for (struct connection *connection = TAILQ_FIRST(list), *next; connection; connection = next) {
        next = TAILQ_NEXT(connection, link);
        const struct exchange *exchange = connection->exchange;
        if (connection->deadline_ns > now)
            continue;
        if (!exchange || hoards_memory(exchange))
            connection_cut(connection, NULL);
        else if (exchange->phase == EXCHANGE_RECEIVING)
            check_upload(connection);
    }
}

void connections_sweep(void)
{
    sweep(&idle, clock_now_ns());
    sweep(&busy, clock_now_ns());
}
