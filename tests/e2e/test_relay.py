"""With a CPU free, quick replies reach the guest without an exit. They must be the same replies."""

import os

from harness import wait_until

TOOL = {"name": "pick", "parameters": {"type": "object", "properties": {"n": {"const": -1}}}}

# The service refuses each call itself, at once, and quotes the value.
PRELUDE = """
def refused(n):
    try:
        pick(n=n)
    except ToolError as error:
        return str(n) in str(error)
"""


def test_each_quick_reply_reaches_its_own_call_among_threads_signals_and_output(mayfly):
    code = f"""{PRELUDE}
import signal
from concurrent.futures import ThreadPoolExecutor
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
for n in range(1000, 2000):
    print(n, refused(n))
with ThreadPoolExecutor(3) as threads:
    print(all(threads.map(refused, range(2000, 3000))))
"""
    expected = "".join(f"{n} True\n" for n in range(1000, 2000)) + "True\n"
    assert mayfly.output(code, tools=[TOOL]) == expected


def test_a_run_pauses_after_quick_replies(mayfly):
    code = f"{PRELUDE}\nall(map(refused, range(100, 300))), pick(n=-1), all(map(refused, range(100, 300)))"
    paused = mayfly.run(code, tools=[TOOL])
    [call] = paused["pending"]
    resumed = mayfly.resume(paused, {"call_id": call["call_id"], "result": 7})
    assert resumed["result"]["value"] == [True, 7, True]


def test_a_run_that_turns_from_calls_to_computing_may_use_every_cpu(start_mayfly):
    service = start_mayfly("--max-vms", 1, "--lazy-snapshots")
    code = f"{PRELUDE}\nprint(all(map(refused, range(100, 300))))\nwhile True: pass"
    with service.events({"code": code, "tools": [TOOL]}) as events:
        assert next(data for name, data in events if name == "stdout")["text"].startswith("True")
        wait_until(
            lambda: all(
                os.sched_getaffinity(pid) == os.sched_getaffinity(0) for pid in service.worker_pids()
            ),
            5,
        )
