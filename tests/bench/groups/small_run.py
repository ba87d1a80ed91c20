"""A small run."""

import time

from harness import Row, Samples, measure, ratio_at_most
from harness.timing import take_turn

ORDER = 10
CAUSE = (
    "Back to back, the time is one turn of the worker. About half is entering and leaving the VM, a "
    "quarter the guest's work, and the rest the rewind and system calls. HTTP overlaps, on the other core."
)
AFTER_A_PAUSE = "After a pause nothing is polling, so both sides also pay for idle cores and cold caches."
PAUSE_SECONDS = 0.005
PROGRAM = ("print(1+1)", "2\n")


def after_pauses(*jobs):
    timed = [Samples() for _ in jobs]
    for _ in range(150):
        for job, samples in zip(jobs, timed, strict=True):
            time.sleep(PAUSE_SECONDS)
            samples += take_turn(job, 0)
    return timed


def rows(bench):
    service = bench.serve()
    service.settle()
    jobs = service.connect().job(*PROGRAM), bench.fork_server().job(*PROGRAM)
    ours, fork = measure(*jobs, seconds=1.5)
    name = "`print(1+1)`, median"
    yield Row(name, ours.median, "warm fork server", fork.median, ratio_at_most(1 / 6), note=CAUSE)
    yield Row("`print(1+1)`, 99th percentile", ours.p99, "our median", ours.median, ratio_at_most(3))
    fresh, jailed = measure(bench.subprocess().job(*PROGRAM), bench.bubblewrap().job(*PROGRAM))
    yield Row(name, ours.median, "CPython subprocess", fresh.median)
    yield Row(name, ours.median, "subprocess in bubblewrap", jailed.median)
    ours, fork = after_pauses(*jobs)
    yield Row(
        f"{name}, after a pause of 5 ms", ours.median, "warm fork server", fork.median, note=AFTER_A_PAUSE
    )
