"""When small runs queue, a worker is sent several at once. Each must end as if it had come alone."""

import http.client
import json
import os
import random
import signal
import time
from collections import Counter

import pytest
from harness import wait_until
from harness.guest import PRELUDE
from harness.wire import metric
from test_jail import status_of
from test_rewind import assert_worker_lacks

pytestmark = pytest.mark.kvm

BURST = 40
# The service refuses each call to it at once, and quotes the value.
PICKY = {"name": "pick", "parameters": {"type": "object", "properties": {"n": {"const": -1}}}}
QUOTED = "try: pick(n=N)\nexcept ToolError as error: print(N if str(N) in str(error) else error)"
UNANSWERED = """
from _mayfly import calls
calls.line().start(b'pick', b'{"n":0}', True)
calls.unanswered.clear()
print(N)
"""


@pytest.fixture
def service(start_mayfly, tmp_path):
    """A service on one CPU, where a burst is sure to queue."""
    (tmp_path / "keys").write_text("".join(f"key-{index} tenant=t{index}\n" for index in range(2)))
    prefix = ("taskset", "--cpu-list", min(os.sched_getaffinity(0)))
    flags = ("--api-key-file", tmp_path / "keys", "--queue-timeout", 60, "--lazy-snapshots")
    return start_mayfly(*flags, prefix=prefix, key="key-0")


def send_burst(service, bodies, key_of=lambda index: "key-0"):
    """The service finds them all waiting when it wakes."""
    connections = [http.client.HTTPConnection("127.0.0.1", service.port, timeout=60) for _ in bodies]
    for connection in connections:
        connection.request("GET", "/healthz")
        connection.getresponse().read()
    for _ in range(5):
        service.run("pass")
    service.process.send_signal(signal.SIGSTOP)
    for index, (connection, body) in enumerate(zip(connections, bodies, strict=True)):
        headers = {"Authorization": f"Bearer {key_of(index)}"}
        connection.request("POST", "/v1/execute_code", json.dumps(body), headers)
    service.process.send_signal(signal.SIGCONT)
    return connections


def answer_on(connection):
    with connection.getresponse() as response:
        answer = json.load(response)
    connection.close()
    return answer


def repeat_until_runs_have_followed(service, burst, least=3 * BURST):
    """Runs are sent ahead only while they are quick, which on a busy host they may not be."""
    for _ in range(60):
        burst()
        if metric(service, "runs_sent_ahead_total") >= least:
            return
    if not metric(service, "runs_sent_ahead_total"):
        pytest.skip("runs are too slow here to be sent ahead")


def test_each_run_gets_its_own_answer_whatever_goes_before_it(service, tools):
    chance, numbers, called = random.Random(1), iter(range(1000, 10**6)), []
    kinds = [
        *[("print(N)", {}, "ok")] * 20,
        (QUOTED, {"tools": [PICKY]}, "ok"),
        ("print(echo(v=N)['v'])", tools.fields("echo"), "ok"),
        ("import time; time.sleep(0.002); print(N)", {}, "ok"),
        ("sum(range(10**6)); print(N)", {}, "ok"),
        ("x = bytearray(1 << 25); print(N)", {}, "ok"),
        ("print(N); 1 / 0", {}, "error"),
        ("print(N); import os; os._exit(3)", {}, "error"),
        ("print(N); import ctypes; ctypes.string_at(0)", {}, "crashed"),
        ("print(N)\nwhile True: pass", {"limits": {"cpu_ms": 20}}, "timeout"),
        ("print(open('/input/a').read() and N)", {"files": [{"path": "a", "text": "a"}]}, "ok"),
    ]

    def burst():
        runs = [(next(numbers), *chance.choice(kinds)) for _ in range(BURST)]
        bodies = [{"code": code.replace("N", str(n)), **fields} for n, code, fields, _ in runs]
        answers = map(answer_on, send_burst(service, bodies))
        assert [(each["status"], each["stdout"]) for each in answers] == [
            (run[3], f"{run[0]}\n") for run in runs
        ]
        called.extend(n for n, code, _, _ in runs if "echo" in code)

    repeat_until_runs_have_followed(service, burst)
    assert Counter(arguments["v"] for _, arguments in tools.received()) == Counter(called)


def test_a_reply_to_one_run_does_not_reach_the_next(service):
    def burst():
        codes = [(QUOTED if n % 2 else UNANSWERED).replace("N", str(n)) for n in range(100, 100 + BURST)]
        answers = map(answer_on, send_burst(service, [{"code": code, "tools": [PICKY]} for code in codes]))
        assert [each["stdout"] for each in answers] == [f"{n}\n" for n in range(100, 100 + BURST)]

    repeat_until_runs_have_followed(service, burst)


def test_a_guest_finds_no_other_runs_code_in_its_mailbox(service):
    search = (
        f"{PRELUDE}\nprint(ctypes.string_at(OUTBOX + BOX_SIZE, 0x10000).count(b'own' + b'-mark'))  # own-mark"
    )

    def burst():
        bodies = [{"code": "print(1)  # own-mark" if index % 4 else search} for index in range(BURST)]
        assert {answer_on(connection)["stdout"] for connection in send_burst(service, bodies)} == {"1\n"}

    repeat_until_runs_have_followed(service, burst)


def test_a_worker_keeps_nothing_of_what_was_sent_ahead(service):
    marker = os.urandom(16).hex()

    def burst():
        # Those behind a run that sleeps are dropped unrun.
        codes = [
            f"{'pass' if n % 10 else 'import time; time.sleep(0.001)'}  # {marker}" for n in range(BURST)
        ]
        answers = map(answer_on, send_burst(service, [{"code": code} for code in codes]))
        assert {each["status"] for each in answers} == {"ok"}

    repeat_until_runs_have_followed(service, burst)
    workers = service.worker_pids()
    wait_until(lambda: all(status_of(pid)["State"].startswith("S") for pid in workers))
    for pid in workers:
        assert_worker_lacks(pid, marker)


def test_each_run_gets_fresh_entropy_and_the_right_time(service):
    code = "import os, random, time; print(random.random(), os.urandom(8).hex(), time.time())"
    drawn = []

    def burst():
        before = time.time()
        lines = [answer_on(each)["stdout"].split() for each in send_burst(service, [{"code": code}] * BURST)]
        assert all(before - 0.05 < float(now) < time.time() + 0.05 for _, _, now in lines)
        drawn.extend(word for line in lines for word in line[:2])

    repeat_until_runs_have_followed(service, burst)
    assert len(set(drawn)) == len(drawn)


def test_callers_who_leave_harm_no_other_run(service):
    chance = random.Random(2)

    def burst():
        connections = send_burst(service, [{"code": f"print({n})"} for n in range(BURST)])
        left = set(chance.sample(range(BURST), 8))
        for n in left:
            connections[n].close()
        for n in set(range(BURST)) - left:
            assert answer_on(connections[n])["stdout"] == f"{n}\n"

    repeat_until_runs_have_followed(service, burst)
    wait_until(lambda: metric(service, "executions_active") == 0)


def test_runs_behind_one_that_never_ends_go_elsewhere(service):
    def burst():
        bodies = [{"code": f"print({n})" if n % 8 else "while True: pass"} for n in range(BURST)]
        connections = send_burst(service, bodies)
        for n in filter(lambda n: n % 8, range(BURST)):
            assert answer_on(connections[n])["stdout"] == f"{n}\n"
        assert metric(service, "executions_active") == BURST // 8
        for connection in connections[::8]:
            connection.close()
        wait_until(lambda: metric(service, "executions_active") == 0)

    repeat_until_runs_have_followed(service, burst, least=BURST)


def test_a_worker_is_not_sent_another_tenants_run_ahead(service):
    for _ in range(3):
        connections = send_burst(
            service, [{"code": "print(1)"}] * 2 * BURST, lambda index: f"key-{index % 2}"
        )
        assert {answer_on(connection)["stdout"] for connection in connections} == {"1\n"}
    assert metric(service, "runs_sent_ahead_total") == 0
