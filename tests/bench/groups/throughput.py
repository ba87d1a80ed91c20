"""Many callers, with the load generator on the same cores."""

import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

from harness import Row, Skip, ratio_at_least
from harness.timing import take_turn

ORDER = 15
SECONDS = 3
CAUSE = (
    "With no core to spare, each run pays in full for its entry, its exit and its rewind. The service and "
    "the load generator take about a fifth of the cores."
)
WRK_SCRIPT = """
wrk.method = "POST"
wrk.body = '{"code": "print(1+1)"}'
"""


def count_ok(http):
    metrics = http.exchange(http.encode("GET", "/metrics"))[1].decode()
    return int(re.search(r'^mayfly_executions_total\{status="ok"\} (\d+)', metrics, re.MULTILINE)[1])


def service_rate(bench):
    service, script = bench.serve(), bench.directory() / "post.lua"
    script.write_text(WRK_SCRIPT)
    service.settle()
    http = service.connect()

    def load(seconds):
        command = ["wrk", "-t1", "-c32", f"-d{seconds}", "-s", script, f"{service.url}/v1/execute_code"]
        return subprocess.check_output(command, text=True)

    load(1)
    before = count_ok(http)
    summary = load(SECONDS)
    answered = int(re.search(r"(\d+) requests in", summary)[1])
    if "Non-2xx" in summary or "Socket errors" in summary or count_ok(http) - before < answered:
        raise RuntimeError(f"some runs failed:\n{summary}")
    return float(re.search(r"Requests/sec: +([\d.]+)", summary)[1])


def fork_server_rate(bench):
    """Two servers a core, so that no core waits for this process."""
    jobs = [bench.fork_server().job("print(1+1)", "2\n") for _ in range(2 * len(os.sched_getaffinity(0)))]
    with ThreadPoolExecutor(len(jobs)) as threads:
        return sum(len(runs) for runs in threads.map(lambda job: take_turn(job, SECONDS), jobs)) / SECONDS


def rows(bench):
    if not shutil.which("wrk"):
        raise Skip("wrk is not installed")
    name = "Clean executions of `print(1+1)`, 32 connections"
    ours, peer = service_rate(bench), fork_server_rate(bench)
    yield Row(name, ours, "fork servers on all cores", peer, ratio_at_least(4), unit="a second", note=CAUSE)
