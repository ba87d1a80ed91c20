#include "vmm/worker/relay.h"

#include "base/clock.h"
#include "vmm/worker/channel.h"
#include "vmm/worker/placement.h"
#include "vmm/worker/space.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    STACK_SIZE = 0x20000,
    NEXT_CALL_NS = 600000, /* enough for a turn of a loop around an HTTP client */
    SMALL_RUN_NS = 250000
};

static int bell;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static enum relay_next (*server)(void *owner);
static void *server_owner;
static pid_t thread_id;
static bool in_series;
static unsigned entries, served_entry;

/* The guest sets `call` before it reads the flag, so one of the two sides sees the other. */
static bool listen_for_call(uint64_t most_ns)
{
    volatile struct abi_mailbox *mailbox = space_mailbox();
    for (uint64_t since = clock_now_ns(); !mailbox->call && clock_now_ns() - since < most_ns;) {
        if (!mailbox->relay_listening) /* A rewind may be under way, which clears it. */
            mailbox->relay_listening = true;
        placement_yield();
    }
    mailbox->relay_listening = false;
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    return mailbox->call;
}

/* False if the bell rang instead. */
static bool await_input(void)
{
    struct pollfd fds[] = {{.fd = bell, .events = POLLIN}, {.fd = WORKER_FD_SOCKET, .events = POLLIN}};
    return ppoll(fds, 2, NULL, NULL) > 0 && !fds[0].revents;
}

/* The relay may not have had the CPU since it sent the last result. */
static bool next_run_has_begun(void)
{
    return __atomic_load_n(&entries, __ATOMIC_RELAXED) != served_entry;
}

static bool await_run(void)
{
    uint64_t until_ns = __atomic_load_n(&in_series, __ATOMIC_RELAXED) ? clock_now_ns() + SERIES_GAP_NS : 0;
    while (!next_run_has_begun() && clock_now_ns() < until_ns)
        placement_yield();
    return next_run_has_begun() || await_input();
}

/* Says whether it was the bell that ended the wait. */
static bool await(enum relay_next next)
{
    if ((next == RELAY_LISTENS && listen_for_call(NEXT_CALL_NS)) ||
        (next == RELAY_AWAITS_INPUT && await_input()) ||
        (next == RELAY_AWAITS_RUN && await_run() && listen_for_call(SMALL_RUN_NS)))
        return false;
    eventfd_read(bell, &(eventfd_t){0});
    return true;
}

static void *relay(void *started)
{
    thread_id = gettid();
    sem_post(started);
    for (enum relay_next next = RELAY_RESTS;;) {
        /* If it has woken too late for one run, it gets up early for the next. */
        enum relay_next if_late = await(next) ? RELAY_AWAITS_RUN : RELAY_RESTS;
        pthread_mutex_lock(&lock);
        next = server ? server(server_owner) : if_late;
        served_entry = entries;
        pthread_mutex_unlock(&lock);
        if (next == RELAY_SENDS_RESULT) {
            channel_send_handed();
            next = RELAY_AWAITS_RUN;
        }
    }
    return NULL;
}

struct relay relay_start(void)
{
    static sem_t started;
    sem_init(&started, 0, 0);
    sigset_t all; /* The tick must reach the thread that runs the guest. */
    sigfillset(&all);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_attr_setsigmask_np(&attributes, &all);
    pthread_t thread;
    bell = eventfd(0, 0);
    if (bell < 0 || (errno = pthread_create(&thread, &attributes, relay, &started)))
        die("cannot start a thread");
    pthread_attr_destroy(&attributes);
    /* A new thread makes system calls that the jail will not allow. */
    while (sem_wait(&started) != 0)
        continue;
    placement_prepare(thread_id);
    return (struct relay){bell, thread_id};
}

void relay_open(enum relay_next (*serve)(void *owner), void *owner)
{
    pthread_mutex_lock(&lock);
    server = serve;
    server_owner = owner;
    entries += serve != NULL;
    pthread_mutex_unlock(&lock);
}

void relay_close(void)
{
    relay_open(NULL, NULL);
}

void relay_expect_runs(bool expected)
{
    __atomic_store_n(&in_series, expected, __ATOMIC_RELAXED);
}
