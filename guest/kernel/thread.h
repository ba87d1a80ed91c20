/* Threads, and the choice of which one runs. */
#pragma once

#include "guest/kernel/cpu.h"
#include "guest/kernel/wait.h"

#define THREAD_KERNEL_STACK 0x10000
#define MAIN_THREAD_ID 1

struct signal_stack {
    uint64_t base;
    int flags;
    uint64_t size;
};

struct thread {
    struct vector_state vectors;
    uint64_t fs_base;
    uint64_t kernel_rsp;
    uint64_t cpu_ns;
    int id;
    uint32_t *clear_on_exit;
    char name[16];

    struct ring all_link;
    struct ring queue_link; /* in the run queue, or in a wait queue */
    struct ring sleep_link;
    uint64_t deadline_ns;
    bool waiting;
    bool interruptible;
    int wait_result;
    const uint32_t *futex;
    uint64_t futex_ticket; /* its place among those who wait there, or 0 */

    uint64_t blocked_signals;
    uint64_t pending_signals;
    uint64_t aimed_signals; /* those of the pending ones that tkill sent */
    uint64_t awaited_signals;
    uint64_t blocked_before_call;
    bool restore_blocked;
    struct signal_stack signal_stack;
};

extern struct thread *thread_current;
extern struct ring thread_all;
extern uint64_t thread_kernel_stack; /* the top of the current thread's, for entry.S */

/* A thread's kernel stack lies directly under it, with the program's registers on top. */
static inline struct registers *thread_registers(struct thread *thread)
{
    return (struct registers *)thread - 1;
}

/* A thread that will start from its registers once it is woken, or NULL. */
struct thread *thread_create(void);

/* 0 stands for the caller, and the process id for the main thread. */
struct thread *thread_find(int id);

uint64_t thread_cpu_ns(const struct thread *thread);

/* Makes a waiting or new thread runnable. Its wait returns `result`. */
void thread_wake(struct thread *thread, int result);

/* Runs other threads until the caller is woken. */
void thread_switch_away(void);

/* Tells the host when to interrupt the program next. */
void thread_request_interrupt(void);

/* Ends the run from this thread, which goes on when the next run begins. */
void thread_suspend(void (*finish)(void));

void futex_wake_one(uint32_t *address);
