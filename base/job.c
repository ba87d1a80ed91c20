#include "base/job.h"

#include "base/loop.h"
#include "base/priority.h"

#include <err.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>

STAILQ_HEAD(job_list, job);

static struct lane {
    unsigned most_threads;
    unsigned threads;
    unsigned unfinished;
    struct job_list waiting;
    pthread_cond_t arrived;
} lanes[JOB_LANES] = {
    [JOB_COMPUTE] = {.most_threads = 4},
    [JOB_DISK] = {.most_threads = 32},
    [JOB_PROCESS] = {.most_threads = 2},
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct job_list finished = STAILQ_HEAD_INITIALIZER(finished);
static int finished_fd = -1;

/* Called with the lock held. */
static void run_first(struct lane *lane)
{
    struct job *job = STAILQ_FIRST(&lane->waiting);
    STAILQ_REMOVE_HEAD(&lane->waiting, link);
    pthread_mutex_unlock(&lock);
    job->work(job->owner);
    pthread_mutex_lock(&lock);
    lane->unfinished--;
    STAILQ_INSERT_TAIL(&finished, job, link);
    eventfd_write(finished_fd, 1);
}

static void *serve_lane(void *argument)
{
    struct lane *lane = argument;
    if (lane == &lanes[JOB_COMPUTE]) {
        priority_lower();
        priority_set_lengthy(0, true);
    }
    pthread_mutex_lock(&lock);
    for (;;) {
        while (STAILQ_EMPTY(&lane->waiting))
            pthread_cond_wait(&lane->arrived, &lock);
        run_first(lane);
    }
    return NULL;
}

static void report_finished(int fd, short what, void *unused)
{
    (void)what, (void)unused;
    eventfd_t count;
    eventfd_read(fd, &count);
    struct job_list jobs = STAILQ_HEAD_INITIALIZER(jobs);
    pthread_mutex_lock(&lock);
    STAILQ_CONCAT(&jobs, &finished);
    pthread_mutex_unlock(&lock);
    for (struct job *job = STAILQ_FIRST(&jobs), *next; job; job = next) {
        next = STAILQ_NEXT(job, link);
        job->done(job->owner);
    }
}

static void prepare(void)
{
    static struct event watch;
    finished_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (finished_fd < 0)
        err(1, "cannot create an eventfd");
    event_assign(&watch, loop_base(), finished_fd, EV_READ | EV_PERSIST, report_finished, NULL);
    event_add(&watch, NULL);
    for (struct lane *lane = lanes; lane < lanes + JOB_LANES; lane++) {
        STAILQ_INIT(&lane->waiting);
        pthread_cond_init(&lane->arrived, NULL);
    }
}

static void add_thread(struct lane *lane)
{
    sigset_t all;
    sigset_t before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&thread, NULL, serve_lane, lane) == 0) {
        pthread_detach(thread);
        lane->threads++;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void job_submit(enum job_lane which, struct job *job)
{
    struct lane *lane = &lanes[which];
    if (finished_fd < 0)
        prepare();
    pthread_mutex_lock(&lock);
    STAILQ_INSERT_TAIL(&lane->waiting, job, link);
    if (++lane->unfinished > lane->threads && lane->threads < lane->most_threads)
        add_thread(lane);
    if (lane->threads == 0) /* The process is out of threads: late is better than never. */
        run_first(lane);
    pthread_cond_signal(&lane->arrived);
    pthread_mutex_unlock(&lock);
}
