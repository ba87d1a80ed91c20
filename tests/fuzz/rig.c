#include "tests/fuzz/rig.h"

#include "service/files/mounts.h"
#include "service/options.h"
#include "service/request/sandbox.h"
#include "service/run/state.h"
#include "service/sessions/session.h"
#include "vmm/net/net.h"
#include "vmm/pool.h"

#include <err.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define FIELDS                                                                                  \
    "\"tools\": [{\"name\": \"act\", \"approval_mode\": \"always_require\"},"                   \
    "{\"name\": \"ask\", \"parameters\": {\"properties\": {\"n\": {\"type\": \"integer\"}}}}]," \
    "\"file_mounts\": [{\"source\": \"data\", \"path\": \"data\"}],"                            \
    "\"limits\": {\"output_bytes\": 300, \"file_bytes\": 500, \"tool_calls\": 9, \"http_requests\": 9}"

enum {
    WORKERS_MOST = 64
};

static struct {
    bool booted;
    int spare[WORKERS_MOST]; /* the workers' ends of their sockets */
    size_t spare_count;
    int worker; /* the one that has the run */
    struct session *session;
    struct watcher watcher;
} rig = {.worker = -1};

static void require(bool condition, const char *what)
{
    if (!condition) {
        warnx("%s", what);
        abort();
    }
}

void rig_expect_json(struct slice text)
{
    struct json_document document;
    struct error error;
    require(json_parse(text, &document, &error), error.message);
    json_free(&document);
}

/* ---- In place of worker processes: the linker sends the service's calls here ---- */

int rig_spawn(void) __asm__("__wrap_posix_spawn");
int rig_socketpair(int domain, int type, int protocol, int ends[2]) __asm__("__wrap_socketpair");
int real_socketpair(int domain, int type, int protocol, int ends[2]) __asm__("__real_socketpair");

/* It leaves the process id 0, to which the service sends no signal. */
int rig_spawn(void)
{
    return 0;
}

static void report(int worker, enum worker_message_type type)
{
    const struct {
        struct abi_frame header;
        struct worker_report report;
    } frame = {{.size = sizeof frame.report, .type = type}, {.future = WORKER_TAKES_RUNS}};
    require(write(worker, &frame, sizeof frame) == sizeof frame, "cannot write a report");
}

int rig_socketpair(int domain, int type, int protocol, int ends[2])
{
    require(real_socketpair(domain, type, protocol, ends) == 0 && rig.spare_count < WORKERS_MOST,
            "workers pile up");
    int worker = rig.spare[rig.spare_count++] = dup(ends[1]);
    report(worker, WORKER_READY);
    if (!rig.booted && rig.spare_count == 1) { /* it boots the snapshot */
        report(worker, WORKER_ENDED);
        report(worker, WORKER_READY);
    }
    return 0;
}

/* Forgets the workers that were retired, and takes the one that has been sent something. */
static bool find_busy_worker(void)
{
    for (size_t i = rig.spare_count; i-- > 0 && rig.worker < 0;) {
        struct pollfd state = {.fd = rig.spare[i], .events = POLLIN};
        if (poll(&state, 1, 0) != 1)
            continue;
        rig.spare[i] = rig.spare[--rig.spare_count];
        if (state.revents & POLLHUP)
            close(state.fd);
        else
            rig.worker = state.fd;
    }
    return rig.worker >= 0;
}

/* ---- The service ---- */

static void booted(const struct image_snapshot *snapshot, const char *failure)
{
    (void)snapshot;
    require(!failure, failure);
    rig.booted = true;
}

void rig_start(void)
{
    static char *flags[] = {"--isolation=process", "--result-ttl=0", "--mount", RIG_MOUNT};
    static const char *const none[] = {NULL};
    static const char *const reserved[] = {"json", "print"};
    static const struct image_snapshot lean = {"lean", "python", {"", 0}, none};
    static struct image image = {.snapshots = &lean,
                                 .snapshot_count = 1,
                                 .python_version = "3.11.2",
                                 .packages = none,
                                 .reserved_names = reserved,
                                 .reserved_name_count = COUNT_OF(reserved)};
    if (rig.booted)
        return;
    struct error error;
    struct pool_config pool = {.image = &image,
                               .cpus = 1,
                               .worker_path = "/dev/null",
                               .isolation = ISOLATION_PROCESS,
                               .max_vms = WORKERS_MOST / 2,
                               .snapshot_done = booted};
    require(options_parse(COUNT_OF(flags), flags, &error) && tenants_start(NULL, &error) &&
                net_start(&(struct net_config){0}, &error) && mounts_start(&error) &&
                sandbox_start(&image, &error) && pool_start(&pool, &error),
            error.message);
    admission_start();
    while (!rig.booted)
        event_base_loop(loop_base(), EVLOOP_ONCE);
    close(rig.spare[0]);
    rig.spare[0] = rig.spare[--rig.spare_count];
}

struct request *rig_request(enum request_kind kind, struct slice text, struct request *defaults)
{
    struct problem problem;
    struct buffer copy = buffer_make(BODY_LIMIT);
    buffer_add_slice(&copy, text);
    struct request *request = request_create(kind, tenants_authenticate(SLICE("")), NULL, &copy);
    if (request_read(request, &problem)) {
        request->defaults = request_retain(defaults);
        if (request_check(request, &problem))
            return request;
    }
    request_release(request);
    struct buffer refusal = buffer_make(8 * KIB);
    require(problem_status(&problem) < 500 && problem_write(&problem, &refusal), problem.detail);
    rig_expect_json(buffer_slice(&refusal));
    buffer_free(&refusal);
    return NULL;
}

/* ---- One run ---- */

static void refused(void *owner, const struct problem *problem)
{
    (void)owner;
    require(false, problem->detail);
}

static void called(void *owner, struct slice record)
{
    (void)owner;
    rig_expect_json(record);
}

static void settled(void *owner)
{
    (void)owner;
    struct answer *answer = execution_answer(rig.watcher.execution, false);
    rig_expect_json(buffer_slice(&answer->body));
    answer_release(answer);
}

static void resume_first_call(struct execution *execution)
{
    struct error error;
    struct problem problem;
    struct json_document paused;
    struct call_responses responses;
    struct buffer text = buffer_make(KIB);
    struct answer *answer = execution_answer(execution, true);
    require(json_parse(buffer_slice(&answer->body), &paused, &error), error.message);
    const struct json *call = json_first(json_get(paused.root, "pending"));
    require(call != NULL, "the run paused with nothing pending");
    bool approval = slice_equal(json_string(json_get(call, "kind")), SLICE("approval"));
    buffer_add_text(&text, "{\"responses\": [{\"call_id\":");
    buffer_add_slice(&text, json_raw(json_get(call, "call_id")));
    buffer_add_text(&text, approval ? ", \"approved\": true}]}" : ", \"result\": 1}]}");
    json_free(&paused);
    answer_release(answer);
    require(call_responses_parse(buffer_slice(&text), &responses, &problem) &&
                execution_resume(execution, &responses, &problem),
            problem.detail);
    call_responses_free(&responses);
    buffer_free(&text);
}

static void turn(int flags)
{
    static char unread[64 * KIB];
    while (recv(rig.worker, unread, sizeof unread, MSG_DONTWAIT) > 0)
        continue;
    if (execution_is_paused(rig.watcher.execution))
        resume_first_call(rig.watcher.execution);
    event_base_loop(loop_base(), flags);
}

static struct request *request_in_new_session(void)
{
    struct problem problem;
    struct request *defaults = rig_request(REQUEST_SESSION, SLICE("{" FIELDS "}"), NULL);
    rig.session = session_create(defaults, &problem);
    require(rig.session != NULL, problem.detail);
    struct buffer text = buffer_make(KIB);
    buffer_printf(&text, "{\"code\": \"\", \"session_id\": \"%s\"}", rig.session->registration.id.text);
    struct request *request = rig_request(REQUEST_EXECUTE, buffer_slice(&text), defaults);
    buffer_free(&text);
    request_release(defaults);
    return request;
}

void rig_begin(bool in_session)
{
    static const struct watcher_events events = {.refused = refused, .called = called, .settled = settled};
    struct slice text = SLICE("{\"code\": \"first()\\nsecond()\", " FIELDS "}");
    rig.watcher = (struct watcher){.events = &events, .is_caller = true};
    execution_start(in_session ? request_in_new_session() : rig_request(REQUEST_EXECUTE, text, NULL), NULL,
                    &rig.watcher);
    while (!find_busy_worker())
        event_base_loop(loop_base(), EVLOOP_ONCE);
}

void rig_say(struct slice bytes)
{
    for (struct slice said; bytes.size > 0; turn(EVLOOP_NONBLOCK)) {
        ssize_t size = send(rig.worker, bytes.data, bytes.size, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (size < 0 && errno != EAGAIN)
            return;
        slice_take(&bytes, size < 0 ? 0 : (size_t)size, &said);
    }
}

void rig_end(void)
{
    shutdown(rig.worker, SHUT_WR);
    while (rig.watcher.execution->phase != PHASE_ENDED || poll(&(struct pollfd){.fd = rig.worker}, 1, 0) != 1)
        turn(EVLOOP_ONCE);
    execution_leave(&rig.watcher);
    if (rig.session)
        session_close(rig.session);
    close(rig.worker);
    rig.session = NULL;
    rig.worker = -1;
    require(admission_tickets() + admission_sessions() == 0, "the run kept its place");
}
