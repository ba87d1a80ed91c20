"""State that lasts, rolls back and forks."""

import contextlib
import os
import re
import signal
import time

import pytest
from harness import SLOWDOWN, wait_until
from harness.service import body_of

ASK = {"tools": [{"name": "ask"}]}
ASYNC = {"Prefer": "respond-async"}


class Session:
    def __init__(self, mayfly, session_id=None, **defaults):
        self.mayfly = mayfly
        self.id = session_id or mayfly.session(**defaults)
        self.url = f"/v1/sessions/{self.id}"

    def run(self, code, **fields):
        return self.mayfly.run(code, session_id=self.id, **fields)

    def value(self, code, **fields):
        execution = self.run(code, **fields)
        assert execution["status"] == "ok", execution["model_text"]
        return execution["result"] and execution["result"]["value"]

    def fork(self):
        return Session(self.mayfly, body_of(self.mayfly.post(f"{self.url}/fork"), 201)["id"])


@pytest.fixture
def session(mayfly):
    session = Session(mayfly)
    yield session
    mayfly.delete(session.url)


def test_globals_imports_and_files_last(session):
    session.value("import math; x = 4; open('/tmp/a', 'w').write('t')\ndef f(): return math.sqrt(x)")
    execution = session.run("print(f(), open('/tmp/a').read())")
    assert (execution["stdout"], execution["session_id"], execution["rolled_back"]) == (
        "2.0 t\n",
        session.id,
        False,
    )


def test_only_changed_files_come_back(session):
    def changed(code):
        return [file["path"] for file in session.run(code)["files"]]

    assert changed("for n in 'ab': open(f'/output/{n}', 'w').write(n)") == ["/output/a", "/output/b"]
    assert changed("open('/output/a').read()") == []
    assert changed("open('/output/b', 'w').write('c')") == ["/output/b"]


def test_files_of_the_session_and_of_runs_last(mayfly):
    session = Session(mayfly, files=[{"path": "a", "text": "1"}])
    read = "open('/input/a').read() + open('/input/b').read()"
    assert session.run("while True: pass", limits={"cpu_ms": 20})["rolled_back"]
    assert session.value(read, files=[{"path": "b", "text": "2"}]) == "12"
    assert session.fork().value(read) == "12"
    assert session.value(read, files=[{"path": "a", "text": "3"}]) == "32"


def test_a_model_is_told_of_the_files_that_the_session_has(mayfly):
    def listed(session):
        described = body_of(mayfly.post("/v1/describe", json={"session_id": session.id}))
        return re.findall(r"- /input/(\w) \((\d) bytes", described["instructions"])

    session = Session(mayfly, files=[{"path": "b", "text": "1"}, {"path": "c", "text": "1"}])
    fork = session.fork()
    session.value("pass", files=[{"path": "b", "text": "22"}, {"path": "a", "text": "333"}])
    session.run("while True: pass", limits={"cpu_ms": 20}, files=[{"path": "d", "text": ""}])
    assert listed(session) == [("a", "3"), ("b", "2"), ("c", "1")]
    assert listed(fork) == [("b", "1"), ("c", "1")]


def test_files_that_do_not_fit_refuse_the_session(mayfly):
    body = {"files": [{"path": "a", "text": "x" * 20_000_000}], "limits": {"memory_mb": 8}}
    assert "memory_mb" in body_of(mayfly.post("/v1/sessions", json=body), 422)["detail"]


def test_fields_are_defaults_that_a_run_overrides(mayfly, tools):
    limits = {"output_bytes": 30, "tool_calls": 1}
    session = Session(mayfly, metadata={"a": 1}, env={"A": "1"}, limits=limits, **tools.fields())
    assert session.value("import os; [add(2, 3), os.environ['A']]") == [5, "1"]
    assert (tools.calls[0].body["session_id"], tools.calls[0].body["metadata"]) == (session.id, {"a": 1})
    execution = session.run(
        "print(os.environ['A'] * 99); echo(); echo()", env={"A": "2"}, limits={"tool_calls": 2}
    )
    assert (execution["status"], execution["stdout"]) == ("ok", "2" * 30)
    assert session.value("echo(v=os.environ['A'])") == {"v": "1"}


@pytest.mark.parametrize("field", ["code", "session_id", "idle"])
def test_what_a_session_does_not_take(mayfly, field):
    assert field in body_of(mayfly.post("/v1/sessions", json={field: "x"}), 422)["detail"]


def test_a_session_has_one_language(mayfly, session):
    assert "language" in mayfly.refusal(session_id=session.id, language="javascript")["detail"]


def test_a_saved_tool_gains_nothing(session, tools):
    session.value("saved = add; saved(1, 2)", **tools.fields())
    assert session.run("saved(1, 2)")["error"]["type"] == "ToolError"
    guarded = session.run("saved(1, 2)", **tools.fields(add={"approval_mode": "always_require"}))
    assert (guarded["status"], len(tools.calls)) == ("paused", 1)


def test_a_saved_connection_gains_nothing(online, plain):
    session = Session(online)
    get = f"client.get({plain.url('/hello')!r}).status_code"
    assert (
        session.value(
            f"import requests; client = requests.Session(); {get}", allowed_domains=[plain.url("/")]
        )
        == 200
    )
    assert "allowed_domains" in session.run(get)["model_text"]


def test_a_secret_lasts_only_for_the_run_that_gives_it(online, plain, tools):
    session = Session(online)
    get = f"client.get({plain.url('/hello')!r}).status_code, saved(1, 2)"
    secrets = {"callback_secret": "whsec_c2VjcmV0", "callback_headers": {"X-Key": "for-tools"}}
    domain = {"target": plain.url("/"), "headers": {"X-Key": "for-the-site"}}
    code = f"import requests; client, saved = requests.Session(), add; {get}"
    session.value(code, allowed_domains=[domain], **secrets, **tools.fields())
    assert session.value(get, allowed_domains=[plain.url("/")], **tools.fields()) == [200, 3]
    assert [request["headers"].get("x-key") for request in plain.requests] == ["for-the-site", None]
    assert [len({"x-key", "webhook-signature"} & set(call.headers)) for call in tools.calls] == [2, 0]


def test_a_session_s_headers_do_not_follow_a_run_to_another_origin(mayfly, tools):
    session = Session(mayfly, callback_headers={"X-Key": "k"}, **tools.fields())
    session.value("add(1, 2)")
    session.value("add(1, 2)", callback_url=tools.url.replace("127.0.0.1", "localhost"))
    assert [call.headers.get("x-key") for call in tools.calls] == ["k", None]


def test_a_call_from_an_earlier_run_s_thread_is_judged_by_the_present_run(session, tools):
    code = """
import threading
go, got, saved = threading.Event(), [], add
def call():
    go.wait()
    try: got.append(saved(1, 2))
    except ToolError: got.append("refused")
thread = threading.Thread(target=call, daemon=True); thread.start()"""
    session.value(code, **tools.fields())
    assert session.value("go.set(); thread.join(); got") == ["refused"]
    assert not tools.calls


def test_an_upfront_approval_covers_one_run(mayfly, tools):
    session = Session(mayfly, **tools.fields(add={"approval_mode": "always_require"}))
    gate = session.run("saved = add; saved(1, 2)", approval_mode="upfront")
    assert mayfly.resume(gate, {"call_id": gate["pending"][0]["call_id"], "approved": True})["status"] == "ok"
    assert session.run("saved(1, 2)")["pending"][0]["kind"] == "approval"
    mayfly.delete(session.url)


def test_nothing_runs_between_runs(session):
    session.value("""
import threading, time
ticks = []
def tick():
    while True:
        ticks.append(time.time()); time.sleep(0.005)
threading.Thread(target=tick, daemon=True).start()""")
    start = time.time()
    time.sleep(0.2)
    end = time.time()
    assert session.value(f"[t for t in ticks if {start + 0.05} < t < {end - 0.05}]") == []


@pytest.mark.parametrize(
    ("ending", "limits", "status"),
    [
        ("while True: pass", {"cpu_ms": 200}, "timeout"),
        ("import time; time.sleep(9)", {"wall_ms": 300}, "timeout"),
        ("import ctypes; ctypes.string_at(1)", {}, "crashed"),
        ("while True: x.append(b'x' * 10**6)", {"memory_mb": 64}, "limit_exceeded"),
        ("b'x' * 2**40", {}, "limit_exceeded"),
        ("open('/output/big', 'w').write('x' * 99)", {"file_bytes": 10}, "limit_exceeded"),
        ("import os; os._exit(3)", {}, "error"),
    ],
)
def test_a_failed_run_leaves_no_trace(session, ending, limits, status):
    session.value("x = [1]; big = bytearray(5_000_000); open('/tmp/a', 'w').write('old')")
    change = "x.append(2); y = 3; big[::4096] = b'x' * len(big[::4096]); open('/tmp/a', 'w').write('new')"
    execution = session.run(f"{change}\n{ending}", limits=limits)
    assert (execution["status"], execution["rolled_back"], execution["files"]) == (status, True, [])
    assert "as it was before" in execution["model_text"]
    assert session.value("[x, 'y' in globals(), any(big), open('/tmp/a').read()]") == [
        [1],
        False,
        False,
        "old",
    ]


def test_an_exception_keeps_its_state(session):
    execution = session.run("x = 1; 1 / 0")
    assert (execution["status"], execution["rolled_back"], session.value("x")) == ("error", False, 1)


def test_one_run_at_a_time_and_cancelling_rolls_back(mayfly, session):
    session.value("x = 1")
    paused = session.run("x = 2; ask()", **ASK)
    assert paused["id"] in mayfly.refusal(session_id=session.id, status=409)["detail"]
    assert mayfly.post(f"{session.url}/fork").status_code == 409
    assert mayfly.get(session.url).json()["execution_id"] == paused["id"]
    assert mayfly.delete(f"/v1/executions/{paused['id']}").json()["rolled_back"]
    assert session.value("x") == 1


def test_an_expired_pause_frees_the_session(mayfly, session):
    session.run("x = 2; ask()", limits={"pause_ms": 20}, **ASK)
    wait_until(lambda: mayfly.get(session.url).json()["execution_id"] is None)
    assert session.value("'x' in globals()") is False


def test_a_keyed_run_is_not_repeated_and_outlasts_its_session(mayfly, session):
    session.value("x = 0")
    key = {"Idempotency-Key": session.id}
    assert [session.value("x += 1; x", headers=key) for _ in range(2)] == [1, 1]
    mayfly.delete(session.url)
    assert session.value("x += 1; x", headers=key) == 1


def test_forks_are_independent_with_fresh_randomness(mayfly, session):
    session.value("import os, random, uuid, numpy; x = [1]; random.random(); numpy.random.rand()")
    first, second = session.fork(), session.fork()
    draw = "[random.random(), numpy.random.rand(), os.urandom(8).hex(), str(uuid.uuid4())]"
    assert len({value for each in (session, first, second) for value in each.value(draw)}) == 12
    first.value("x.append(2); open('/tmp/a', 'w').close()")
    session.value("x.append(3)")
    mayfly.delete(session.url)
    third = first.fork()
    look = "[x, os.path.exists('/tmp/a')]"
    assert [each.value(look) for each in (first, second, third)] == [
        [[1, 2], True],
        [[1], False],
        [[1, 2], True],
    ]


def test_a_seed_lasts_from_run_to_run(mayfly, session):
    session.value("import random; random.seed(1)")
    assert session.value("random.random()") == 0.13436424411240122


def test_deleting_cancels_the_run(mayfly, session):
    running = body_of(mayfly.execute("while True: pass", headers=ASYNC, session_id=session.id), 202)
    assert mayfly.delete(session.url).status_code == 204
    assert mayfly.get(f"/v1/executions/{running['id']}?wait_ms=30000").json()["status"] == "cancelled"
    assert mayfly.get(session.url).status_code == 404
    mayfly.refusal(session_id=session.id, status=404)


def test_an_idle_session_expires_but_not_during_a_run(mayfly):
    session = Session(mayfly, idle_ms=400)
    session.value("import time; time.sleep(0.5); x = 1")
    assert session.value("x") == 1
    wait_until(lambda: mayfly.get(session.url).status_code == 404)
    mayfly.refusal(session_id=session.id, status=404)


def test_a_session_of_an_earlier_process_is_gone(start_mayfly, session):
    start_mayfly().refusal(session_id=session.id, status=410)


def test_sessions_belong_to_their_tenant_and_are_counted(start_mayfly, tmp_path):
    (tmp_path / "keys").write_text("key-of-the-first tenant=a\nkey-of-the-second tenant=b\n")
    mayfly = start_mayfly("--api-key-file", tmp_path / "keys", "--max-sessions", 4)
    owner, other = mayfly.client("key-of-the-first"), mayfly.client("key-of-the-second")
    session = Session(owner)
    other.refusal(session_id=session.id, status=404)
    answers = other.get(session.url), other.delete(session.url), other.post(f"{session.url}/fork")
    assert [answer.status_code for answer in answers] == [404] * 3
    assert [owner.post(f"{session.url}/fork") for _ in range(4)][-1].status_code in (429, 503)
    owner.delete(session.url)
    owner.session()


def test_forks_share_pages_and_expiry_gives_the_memory_back(start_mayfly):
    mayfly = start_mayfly()

    def held_mb():
        return float(re.search(r'memory_bytes{kind="sessions"} (\S+)', mayfly.get("/metrics").text)[1]) / 1e6

    lasting = Session(mayfly)
    lasting.value("x = b'x' * 40_000_000")
    forks = [lasting.fork() for _ in range(5)]
    assert [fork.value("len(x)") for fork in forks] == [40_000_000] * 5
    assert 40 < held_mb() < 60
    Session(mayfly, idle_ms=int(1000 * SLOWDOWN)).value("x = b'x' * 10_000_000")
    for each in (lasting, *forks):
        mayfly.delete(each.url)
    wait_until(lambda: held_mb() == 0)


def test_more_sessions_than_workers(start_mayfly):
    mayfly = start_mayfly("--max-vms", 2)
    sessions = [Session(mayfly) for _ in range(6)]
    for number, session in enumerate(sessions):
        session.value(f"x = [{number}]")
    for _ in range(2):
        for session in sessions:
            session.value("x.append(x[-1] + 10)")
    assert [session.value("x") for session in sessions] == [[n, n + 10, n + 20] for n in range(6)]


def kill_workers(service):
    workers = service.worker_pids()
    for pid in workers:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not set(workers) & set(service.worker_pids()))


@pytest.mark.kvm
def test_a_session_whose_worker_is_killed_is_whole_or_gone(start_mayfly):
    mayfly = start_mayfly()
    session = Session(mayfly)
    session.value("x = 1")
    assert session.fork().value("x") == 1
    kill_workers(mayfly)
    assert session.value("x") == 1


@pytest.mark.kvm
def test_a_session_that_is_lost_while_it_is_saved_gives_up_its_place(start_mayfly):
    mayfly = start_mayfly("--max-sessions", 1, "--lazy-snapshots")
    for _ in range(10):  # The kill has to come before the save ends.
        session = Session(mayfly)
        session.value("x = b'x' * 400_000_000")
        kill_workers(mayfly)
        if mayfly.get(session.url).status_code == 410:
            assert Session(mayfly).value("1") == 1
            return
        mayfly.delete(session.url)
    pytest.skip("every save ended before its worker was killed")


# The imports give a one-shot run the snapshot of sessions, and so their kind of worker.
SEARCH_MEMORY = """
import ctypes, matplotlib, pandas
marker = bytes(reversed(b'terces-noisses'))
found = 0
for size in [100] * 2000 + [50_000] * 200 + [4_000_000] * 8:
    malloc = ctypes.CDLL(None).malloc
    malloc.restype = ctypes.c_void_p
    found += ctypes.string_at(malloc(size), size).count(marker * 2)
found"""


def test_no_data_of_a_session_turns_up_later(start_mayfly):
    mayfly = start_mayfly("--max-vms", 1)
    mayfly.output("import matplotlib, pandas")  # waits for that snapshot
    session = Session(mayfly)
    plant = "[b'session-secret' * n for n in [5] * 2000 + [3000] * 200 + [250_000] * 8]"
    assert session.value(f"x = {plant}; del x\n{SEARCH_MEMORY}") > 0  # the search does find what is there
    session.value(f"x = {plant}; open('/tmp/secret', 'w').close()")
    session.fork().value("len(x)")
    assert session.run(f"y = {plant}\nwhile True: pass", limits={"cpu_ms": 300})["rolled_back"]
    for _ in range(2):  # while the session lives, and after it
        assert mayfly.run(SEARCH_MEMORY)["result"]["value"] == 0
        assert Session(mayfly).value(SEARCH_MEMORY) == 0
        mayfly.delete(session.url)
    assert mayfly.run("import os; os.listdir('/tmp')")["result"]["value"] == []


def test_five_turns_on_a_large_table(mayfly, tools):
    rows = 800_000
    table = "id,region,amount\n" + "".join(f"{n:09},region-{n % 4},{n % 100:06}\n" for n in range(rows))
    assert len(table) > 20_000_000
    fields = tools.fields(echo={"approval_mode": "always_require"})
    session = Session(mayfly, files=[{"path": "sales.csv", "text": table}], **fields)
    assert session.value("import pandas as pd; df = pd.read_csv('/input/sales.csv'); len(df)") == rows
    totals = [sum(n % 100 for n in range(region, rows, 4)) for region in range(4)]
    assert session.value("totals = df.groupby('region').amount.sum(); totals.tolist()") == totals
    assert session.value("add(totals.iloc[0], totals.iloc[1])") == totals[0] + totals[1]
    [chart] = session.run("totals.plot.bar()")["files"]
    assert chart["media_type"] == "image/png"
    paused = session.run("echo(v=totals.idxmax())")
    ended = mayfly.resume(paused, {"call_id": paused["pending"][0]["call_id"], "approved": True})
    assert (ended["result"]["value"], ended["files"]) == ({"v": "region-3"}, [])
    mayfly.delete(session.url)
