#include "service/mcp/program.h"

#include "base/json_fields.h"
#include "base/loop.h"
#include "service/log.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_UNREAD (256 * MIB)
#define MAX_LOG_LINE (16 * KIB)
#define WRITE_SIZE (256 * KIB)

/* ---- Its description ---- */

static bool read_arguments(const struct json *entry, struct program *program, struct error *error)
{
    const struct json *list = json_get(entry, "args");
    if (!json_expect(list, JSON_ARRAY, error))
        return false;
    char **next = program->arguments = calloc((list ? list->size : 0) + 2, sizeof(*next));
    if (!next)
        return error_set(error, "out of memory");
    if (!json_as_text(json_get(entry, "command"), next++, error))
        return false;
    JSON_FOREACH (item, list)
        if (!json_as_text(item, next++, error))
            return false;
    return true;
}

static bool add_variable(char ***next, struct slice name, struct slice value, struct error *error)
{
    return asprintf((*next)++, "%.*s=%.*s", (int)name.size, name.data, (int)value.size, value.data) >= 0 ||
           error_set(error, "out of memory");
}

/* The rest of the service's environment may hold the credentials of other servers. */
static bool read_environment(const struct json *object, struct program *program, struct error *error)
{
    static const char *const inherited[] = {"HOME", "LANG", "LOGNAME", "PATH", "SHELL", "TMPDIR", "USER"};
    if (!json_expect(object, JSON_OBJECT, error))
        return false;
    char **next = program->environment =
        calloc((object ? object->size : 0) + COUNT_OF(inherited) + 1, sizeof(*next));
    if (!next)
        return error_set(error, "out of memory");
    JSON_FOREACH (member, object) {
        struct slice value;
        if (!json_as_string(member, &value, error) || !add_variable(&next, json_name(member), value, error))
            return false;
    }
    for (size_t i = 0; i < COUNT_OF(inherited); i++) {
        const char *value = json_get(object, inherited[i]) ? NULL : getenv(inherited[i]);
        if (value && !add_variable(&next, slice_of(inherited[i]), slice_of(value), error))
            return false;
    }
    return true;
}

bool program_parse(const struct json *entry, struct program *program, struct error *error)
{
    program->unfinished = buffer_make(PROGRAM_MAX_LINE);
    return read_arguments(entry, program, error) &&
           read_environment(json_get(entry, "env"), program, error) &&
           json_as_text(json_get(entry, "cwd"), &program->directory, error);
}

/* ---- Its end ---- */

struct remains {
    struct job job;
    pid_t pid;
};

static void reap(void *owner)
{
    const struct remains *remains = owner;
    while (waitpid(remains->pid, NULL, 0) < 0 && errno == EINTR)
        continue;
}

static void end_program(struct program *program)
{
    kill(-program->pid, SIGKILL);
    struct remains *remains = malloc(sizeof(*remains));
    if (remains) {
        *remains = (struct remains){{.work = reap, .done = free, .owner = remains}, program->pid};
        job_submit(JOB_PROCESS, &remains->job);
    }
    bufferevent_free(program->channel);
    buffer_free(&program->unfinished);
    program->pid = 0;
    program->ended(program->upstream);
}

static void channel_closed(struct bufferevent *channel, short what, void *owner)
{
    (void)channel, (void)what;
    end_program(owner);
}

/* ---- What it writes ---- */

static void channel_readable(struct bufferevent *channel, void *owner)
{
    struct program *program = owner;
    struct evbuffer *input = bufferevent_get_input(channel);
    while (evbuffer_get_length(input)) {
        ev_ssize_t end = evbuffer_search_eol(input, NULL, NULL, EVBUFFER_EOL_LF).pos;
        size_t size = end < 0 ? evbuffer_get_length(input) : (size_t)end + 1;
        char *room = buffer_reserve(&program->unfinished, size);
        if (!room) {
            LOG(WARNING, "mcp_server_failed", log_text("name", program->upstream->name),
                log_text("message", "it wrote a line that is too long, and was stopped"));
            end_program(program);
            return;
        }
        evbuffer_remove(input, room, size);
        buffer_resize(&program->unfinished, program->unfinished.size + size);
        if (end >= 0)
            program->line(program->upstream, &program->unfinished);
    }
}

static void log_errors(struct bufferevent *errors, void *owner)
{
    const struct upstream *upstream = owner;
    struct evbuffer *input = bufferevent_get_input(errors);
    size_t size;
    for (char *line; (line = evbuffer_readln(input, &size, EVBUFFER_EOL_CRLF)); free(line)) {
        struct buffer blanked = buffer_make(size);
        secrets_blank(&upstream->secrets, (struct slice){line, size}, &blanked);
        LOG(INFO, "mcp_server_output", log_text("name", upstream->name),
            log_slice("message", buffer_slice(&blanked)));
        buffer_free(&blanked);
    }
    if (evbuffer_get_length(input) > MAX_LOG_LINE)
        evbuffer_drain(input, evbuffer_get_length(input));
}

static void errors_closed(struct bufferevent *errors, short what, void *owner)
{
    (void)what, (void)owner;
    bufferevent_free(errors);
}

/* ---- Its start ---- */

/* Our end of a new socket pair, or NULL. */
static struct bufferevent *open_channel(int *theirs)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return NULL;
    *theirs = ends[1];
    evutil_make_socket_nonblocking(ends[0]);
    struct bufferevent *ours = bufferevent_socket_new(loop_base(), ends[0], BEV_OPT_CLOSE_ON_FREE);
    if (!ours)
        close(ends[0]);
    return ours;
}

/* Returns an errno. */
static int spawn(struct program *program, int channel, int errors)
{
    sigset_t none;
    sigset_t all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int failure = ENOMEM;
    if (!posix_spawn_file_actions_adddup2(&actions, channel, STDIN_FILENO) &&
        !posix_spawn_file_actions_adddup2(&actions, channel, STDOUT_FILENO) &&
        !posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO) &&
        !posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1) &&
        !(program->directory && posix_spawn_file_actions_addchdir_np(&actions, program->directory)))
        failure = posix_spawnp(&program->pid, program->arguments[0], &actions, &attributes,
                               program->arguments, program->environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

bool program_start(struct program *program, struct error *error)
{
    int theirs[] = {-1, -1};
    struct bufferevent *ours[] = {open_channel(&theirs[0]), open_channel(&theirs[1])};
    int failure = ours[0] && ours[1] ? spawn(program, theirs[0], theirs[1]) : EMFILE;
    for (size_t i = 0; i < COUNT_OF(ours); i++) {
        if (theirs[i] >= 0)
            close(theirs[i]);
        if (!failure)
            bufferevent_enable(ours[i], EV_READ);
        else if (ours[i])
            bufferevent_free(ours[i]);
    }
    if (failure) {
        program->pid = 0;
        errno = failure;
        return error_set(error, "cannot run %s: %m", program->arguments[0]);
    }
    program->channel = ours[0];
    bufferevent_set_max_single_write(ours[0], WRITE_SIZE);
    bufferevent_setcb(ours[0], channel_readable, NULL, channel_closed, program);
    bufferevent_setcb(ours[1], log_errors, NULL, errors_closed, program->upstream);
    return true;
}

bool program_send(struct program *program, struct slice json)
{
    struct evbuffer *output = program->pid ? bufferevent_get_output(program->channel) : NULL;
    struct evbuffer_iovec room;
    if (!output || evbuffer_get_length(output) > MAX_UNREAD ||
        evbuffer_reserve_space(output, (ev_ssize_t)json.size + 1, &room, 1) != 1)
        return false;
    /*
     * In JSON these are only white space, but here they would let the code's arguments begin a new message.
     */
    char *line = memcpy(room.iov_base, json.data, json.size);
    for (const char *end = "\r\n"; *end; end++)
        for (char *at = line; (at = memchr(at, *end, json.size - (size_t)(at - line)));)
            *at = ' ';
    line[json.size] = '\n';
    room.iov_len = json.size + 1;
    return evbuffer_commit_space(output, &room, 1) == 0;
}
