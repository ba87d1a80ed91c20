"""Threads, futexes, signals and timers. Any Linux gives the same lines."""

import asyncio
import concurrent.futures
import ctypes
import errno
import hashlib
import os
import queue
import signal
import struct
import threading
import time
import zlib

libc = ctypes.CDLL(None, use_errno=True)
SYS_FUTEX, FUTEX_WAIT, FUTEX_WAKE = 202, 0, 1


def started(action, *arguments):
    thread = threading.Thread(target=action, args=arguments)
    thread.start()
    return thread


def a_spinning_thread_is_pre_empted():
    flag = []

    def spin():
        while not flag:
            pass

    spinners = []
    for _ in range(5):  # Whatever their number, each thread has its turn with the GIL.
        spinners.append(started(spin))
        time.sleep(0.01)
    flag.append(True)
    print([thread.join() for thread in spinners])


def so_is_one_that_spins_in_c():
    lock = ctypes.c_int()
    libc.pthread_spin_init(ctypes.byref(lock), 0)
    libc.pthread_spin_lock(ctypes.byref(lock))
    spinner = started(libc.pthread_spin_lock, ctypes.byref(lock))
    time.sleep(0.01)
    print(spinner.is_alive(), libc.pthread_spin_unlock(ctypes.byref(lock)), spinner.join())


def registers_survive_pre_emption():
    """These run vector code without the GIL, for longer than a time slice."""

    def digest(seed):
        data = bytes(range(seed, 251)) * 40_000
        return hashlib.sha512(data).hexdigest()[:8], zlib.crc32(zlib.compress(data, 1))

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        print(list(pool.map(digest, range(4))))


def many_threads_meet():
    barrier, seen, own = threading.Barrier(200), queue.Queue(), threading.local()

    def meet(number):
        own.number = number
        barrier.wait()
        seen.put((own.number, threading.get_native_id()))

    for thread in [started(meet, number) for number in range(200)]:
        thread.join()
    print([len(set(column)) for column in zip(*seen.queue, strict=True)])


def futexes_compare_wait_and_wake():
    word = ctypes.c_int(7)

    def futex(operation, value, timeout=None):
        result = libc.syscall(SYS_FUTEX, ctypes.byref(word), operation, value, timeout)
        return errno.errorcode[ctypes.get_errno()] if result < 0 else result

    print(futex(FUTEX_WAIT, 8), futex(FUTEX_WAIT, 7, struct.pack("2q", 0, 10**6)), futex(FUTEX_WAKE, 1))
    print(futex(FUTEX_WAIT, 7, struct.pack("2q", 0, 10**9)), futex(99, 0))
    waiters, woken = [started(futex, FUTEX_WAIT, 7) for _ in range(3)], []
    while sum(woken) < 3:
        time.sleep(0.001)
        woken.append(futex(FUTEX_WAKE, 1))
    print(max(woken), [thread.join() for thread in waiters])


def waits_last_as_long_as_asked():
    held = threading.Lock()
    held.acquire()
    waits = [time.sleep, threading.Event().wait, lambda seconds: held.acquire(timeout=seconds)]
    for wait in [*waits, lambda seconds: signal.sigtimedwait([signal.SIGUSR1], seconds)]:
        before = time.monotonic()
        print(wait(0.02), time.monotonic() - before >= 0.02)


def timers_interrupt_loops_and_waits():
    def spin():
        while True:
            pass

    held = threading.Lock()
    held.acquire()
    for timer, number, action in [
        (signal.ITIMER_REAL, signal.SIGALRM, spin),
        (signal.ITIMER_REAL, signal.SIGALRM, lambda: time.sleep(60)),
        (signal.ITIMER_REAL, signal.SIGALRM, held.acquire),
        (signal.ITIMER_VIRTUAL, signal.SIGVTALRM, spin),
        (signal.ITIMER_PROF, signal.SIGPROF, spin),
    ]:
        signal.signal(number, signal.default_int_handler)
        try:
            signal.setitimer(timer, 0.01)
            action()
        except KeyboardInterrupt:
            print(number.name, signal.getitimer(timer))
    print(signal.alarm(100), signal.alarm(0), signal.alarm(0))


def an_interval_timer_repeats_and_a_wait_goes_on():
    ticks, enough = [], threading.Event()
    signal.signal(signal.SIGALRM, lambda *_: ticks.append(1))
    signal.setitimer(signal.ITIMER_REAL, 0.002, 0.002)
    while len(ticks) < 5:
        enough.wait(0.02)
    print(signal.setitimer(signal.ITIMER_REAL, 0)[1])


def blocked_signals_wait():
    handled = []
    signal.signal(signal.SIGUSR1, lambda number, _: handled.append(number))
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1, signal.SIGUSR2])
    os.kill(os.getpid(), signal.SIGUSR1)
    os.kill(os.getpid(), signal.SIGUSR1)
    print(handled, signal.sigpending())
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGUSR1])
    print(handled, signal.sigpending())
    waiter = started(lambda: print(signal.sigwaitinfo([signal.SIGUSR2]).si_pid == os.getpid()))
    signal.pthread_kill(waiter.ident, signal.SIGUSR2)
    waiter.join()


def the_c_library_signals_its_own_threads():
    thread, result = ctypes.c_ulong(), ctypes.c_long()
    libc.pthread_create(ctypes.byref(thread), None, libc.sleep, 60)
    time.sleep(0.001)
    print(libc.pthread_cancel(thread), libc.pthread_join(thread, ctypes.byref(result)), result.value)
    done = threading.Event()
    started(done.wait)
    print(os.setuid(os.getuid()), done.set())  # each thread must make the call


async def an_event_loop_hears_signals_and_threads():
    loop, heard = asyncio.get_running_loop(), asyncio.Event()
    loop.add_signal_handler(signal.SIGTERM, heard.set)
    await asyncio.to_thread(os.kill, os.getpid(), signal.SIGTERM)
    print(await heard.wait())


def cpu_time_is_counted_for_each_thread():
    def burn():
        while time.thread_time() < 0.03:
            pass

    own, everyone = time.thread_time(), time.process_time()
    started(burn).join()
    print(time.process_time() - everyone - (time.thread_time() - own) > 0.025)


a_spinning_thread_is_pre_empted()
so_is_one_that_spins_in_c()
registers_survive_pre_emption()
many_threads_meet()
futexes_compare_wait_and_wake()
waits_last_as_long_as_asked()
timers_interrupt_loops_and_waits()
an_interval_timer_repeats_and_a_wait_goes_on()
blocked_signals_wait()
the_c_library_signals_its_own_threads()
asyncio.run(an_event_loop_hears_signals_and_threads())
cpu_time_is_counted_for_each_thread()
