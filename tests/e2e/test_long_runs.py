"""Streams, asynchronous runs, cancellation, Idempotency-Key, and what is kept."""

import json
import socket
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import wait_until
from harness.service import body_of

ASYNC = {"Prefer": "respond-async"}
FOREVER = "import time; print('a'); time.sleep(100)"


def new_key():
    return {"Idempotency-Key": str(uuid.uuid4())}


def poll(mayfly, execution, wait_ms=0, status=200):
    return body_of(mayfly.get(f"/v1/executions/{execution['id']}", params={"wait_ms": wait_ms}), status)


def send_unread(mayfly, body, **headers):
    content = json.dumps(body).encode()
    headers = {"Host": "127.0.0.1", "Content-Length": len(content), **headers}
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    connection = socket.create_connection(("127.0.0.1", mayfly.port))
    connection.sendall(f"POST /v1/execute_code HTTP/1.1\r\n{lines}\r\n".encode() + content)
    return connection


@pytest.fixture
def gate(tools):
    """The tool `wait` answers once this is set."""
    event = threading.Event()
    tools.add("wait", lambda: event.wait(30))
    yield event
    event.set()


def test_events_come_as_things_happen(mayfly, tools, gate):
    code = "import sys; print('a'); wait(); print('b', file=sys.stderr)"
    with mayfly.events({"code": code, **tools.fields()}) as events:
        (first, started), printed = next(events), next(events)
        assert (first, printed) == ("started", ("stdout", {"text": "a\n"}))
        gate.set()
        rest = list(events)
    assert [name for name, _ in rest] == ["tool_call", "stderr", "result"]
    result = rest[-1][1]
    assert (result["id"], result["stdout"], result["tool_calls"]) == (started["id"], "a\n", [rest[0][1]])


def test_output_is_streamed_while_the_code_computes(mayfly):
    with mayfly.events({"code": "print('a')\nwhile True: pass", "limits": {"cpu_ms": 100_000}}) as events:
        _, started = next(events)
        assert next(events) == ("stdout", {"text": "a\n"})
        assert poll(mayfly.client(), started)["status"] == "running"


def test_a_stream_splits_no_character(mayfly):
    code = r"""
import os, time
for piece in b'\xe6', b'\xb1', b'\x89':
    os.write(1, piece); time.sleep(0.02)
print('汉' * 100_000)
os.write(1, b'\x80' * 100_000)"""
    with mayfly.events({"code": code}) as events:
        *pieces, (_, result) = list(events)[1:]
    assert "".join(piece["text"] for _, piece in pieces) == result["stdout"]
    assert result["stdout"] == "汉" * 100_001 + "\n" + "\ufffd" * 100_000


def test_a_refused_stream_is_a_plain_problem(mayfly):
    assert mayfly.refusal(headers={"Accept": "text/event-stream"}, limits=1)["code"] == "invalid_field"


def test_a_stream_ends_at_a_pause_and_a_resume_streams_the_rest(mayfly):
    with mayfly.events({"code": "print('a'); print(ask())", "tools": [{"name": "ask"}]}) as events:
        _, paused = list(events)[-1]
    responses = [{"call_id": paused["pending"][0]["call_id"], "result": "b"}]
    with mayfly.events({"responses": responses}, f"/v1/executions/{paused['id']}/resume") as events:
        names, data = zip(*events, strict=True)
    assert names == ("started", "tool_call", "stdout", "result")
    assert (data[2]["text"], data[3]["stdout"]) == ("b\n", "a\nb\n")


def test_a_client_that_does_not_read_holds_bounded_memory_and_stops_nothing(start_mayfly, tools):
    mayfly = start_mayfly()
    before = mayfly.memory_kb()
    code = "for _ in range(200): print('\\1' * 10**6)\necho()\nimport time; time.sleep(100)"
    body = {"code": code, "limits": {"output_bytes": 8 * 2**20}, **tools.fields()}
    with send_unread(mayfly, body, Accept="text/event-stream"):
        wait_until(lambda: tools.calls, 30)
        assert mayfly.memory_kb() - before < 35_000  # the events would take 48 MB


def test_a_reader_that_is_far_behind_loses_only_tool_call_events(mayfly, tools):
    code = """
print('\\1' * 8 * 10**6)  # 48 MB of events, which no socket holds
for _ in range(9000):
    try: call_tool('missing')
    except ToolError: pass
echo()
"""
    body = {"code": code, "limits": {"output_bytes": 2**23}}
    with mayfly.events(body | tools.fields()) as events:
        wait_until(lambda: tools.calls, 30)
        names, data = zip(*events, strict=True)
    assert 0 < names.count("tool_call") < len(data[-1]["tool_calls"]) == 9001
    assert (
        sum(len(each["text"]) for name, each in zip(names, data, strict=True) if name == "stdout")
        == 8 * 10**6 + 1
    )


@pytest.mark.kvm  # It takes 15 s, and does not depend on the back end.
def test_a_quiet_stream_gets_a_comment(mayfly):
    headers = {"Accept": "text/event-stream"}
    with mayfly.stream("POST", "/v1/execute_code", json={"code": FOREVER}, headers=headers) as response:
        started = time.monotonic()
        assert next(line for line in response.iter_lines() if line.startswith(":")) == ": keep-alive"
        assert time.monotonic() - started > 10


def test_a_slow_reader_gets_everything(mayfly):
    body = {"code": "for i in range(6000): print(f'{i:01999}')", "limits": {"output_bytes": 2**24}}
    with mayfly.events(body) as events:
        time.sleep(0.5)
        *pieces, (_, result) = list(events)[1:]
    expected = "".join(f"{i:01999}\n" for i in range(6000))
    assert "".join(piece["text"] for _, piece in pieces) == result["stdout"] == expected


def test_an_asynchronous_run_and_long_polling(mayfly, tools, gate):
    response = mayfly.execute("print('a'); wait()", headers=ASYNC, **tools.fields())
    running = body_of(response, 202)
    assert (running["status"], response.headers["Location"]) == ("running", f"/v1/executions/{running['id']}")
    wait_until(lambda: tools.calls)
    waiting = poll(mayfly, running, 20)
    assert (waiting["status"], waiting["stdout"]) == ("running", "a\n")
    threading.Timer(0.05, gate.set).start()
    ended = poll(mayfly, running, 30_000)
    assert ended["status"] == "ok"
    assert poll(mayfly, running) == mayfly.delete(response.headers["Location"]).json() == ended


def test_a_long_poll_ends_at_a_pause_and_a_resume_can_be_asynchronous(mayfly):
    paused = poll(
        mayfly, body_of(mayfly.execute("ask()", headers=ASYNC, tools=[{"name": "ask"}]), 202), 30_000
    )
    mayfly.resume(
        paused, {"call_id": paused["pending"][0]["call_id"], "result": 7}, headers=ASYNC, status=202
    )
    assert poll(mayfly, paused, 30_000)["result"]["value"] == 7


@pytest.mark.parametrize("wait_ms", ["", "-1", "1.5", "soon", "3600001", "9" * 30])
def test_a_bad_wait(mayfly, wait_ms):
    assert "wait_ms" in poll(mayfly, {"id": "x"}, wait_ms, 400)["detail"]


def test_delete_cancels_and_returns_what_there_is(mayfly, tools, gate):
    running = body_of(mayfly.execute("print('a'); wait()", headers=ASYNC, **tools.fields()), 202)
    wait_until(lambda: tools.calls)
    cancelled = mayfly.delete(f"/v1/executions/{running['id']}").json()
    assert (cancelled["status"], cancelled["stdout"]) == ("cancelled", "a\n")
    assert [call["status"] for call in cancelled["tool_calls"]] == ["unknown"]


def test_a_plain_result_is_not_kept(mayfly):
    assert poll(mayfly, mayfly.run("1"), status=404)["code"] == "not_found"


@pytest.mark.parametrize("accept", ["application/json", "text/event-stream"])
def test_disconnecting_cancels(mayfly, tools, gate, accept):
    with send_unread(mayfly, {"code": "wait(); echo()", **tools.fields()}, Accept=accept):
        [call] = wait_until(lambda: tools.calls)
    assert poll(mayfly, {"id": call.body["execution_id"]}, 30_000)["status"] == "cancelled"


def test_a_retry_after_a_dropped_connection_joins_the_first_attempt(mayfly, tools, gate):
    key, body = new_key(), {"code": "wait(); add(2, 3)", **tools.fields()}
    with send_unread(mayfly, body, **key):
        wait_until(lambda: tools.calls)
    threading.Timer(0.1, gate.set).start()
    ended = mayfly.run(headers=key, **body)
    assert ended["result"]["value"] == 5
    assert (
        mayfly.post(
            "/v1/execute_code", content=json.dumps(body, indent=2, sort_keys=True), headers=key
        ).json()
        == ended
    )
    with mayfly.events(body, headers=key) as events:
        assert list(events)[-1] == ("result", ended)
    assert [name for name, _ in tools.received()] == ["wait", "add"]


@pytest.mark.parametrize("padding", [0, 200_000])
def test_attempts_at_once_run_once(mayfly, tools, padding):
    key, code = new_key(), "slow(0.1, 1)" + " " * padding
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: mayfly.run(code, headers=key, **tools.fields()), range(8)))
    assert all(answer == answers[0] for answer in answers)
    assert len(tools.calls) == 1


def test_another_body_under_a_key(mayfly):
    key = new_key()
    mayfly.refusal(headers=key, limits=1)
    assert mayfly.run("1", headers=key)["status"] == "ok"
    assert mayfly.refusal("2", headers=key)["code"] == "idempotency_key_reused"
    assert "Idempotency-Key" in mayfly.refusal(headers={"Idempotency-Key": "k" * 256}, status=400)["detail"]


def test_keyed_pauses_and_resumes_are_replayed(mayfly):
    key, body = new_key(), {"code": "ask() + ask()", "tools": [{"name": "ask"}]}
    first = mayfly.run(headers=key, **body)
    response = {"call_id": first["pending"][0]["call_id"], "result": 1}
    second = mayfly.resume(first, response, headers=key)
    last = {"call_id": second["pending"][0]["call_id"], "result": 2}
    assert mayfly.resume(first, last, headers=key, status=422)["code"] == "idempotency_key_reused"
    assert mayfly.resume(first, last)["result"]["value"] == 3
    assert mayfly.run(headers=key, **body) == first
    assert mayfly.resume(first, response, headers=key) == second


def test_a_refusal_for_load_does_not_use_up_the_key(start_mayfly):
    mayfly = start_mayfly("--max-vms", 1, env={"MAYFLY_QUEUE_TIMEOUT": "0.05"})
    blocker, key = body_of(mayfly.execute(FOREVER, headers=ASYNC), 202), new_key()
    mayfly.refusal("1", headers={**key, **ASYNC}, status=503)
    mayfly.delete(f"/v1/executions/{blocker['id']}")
    assert mayfly.run("1", headers=key)["status"] == "ok"


def test_results_are_kept_for_a_stated_time(start_mayfly):
    mayfly = start_mayfly("--result-ttl", 0.3)
    key = new_key()
    first = mayfly.run("1", headers=key)
    wait_until(lambda: mayfly.get(f"/v1/executions/{first['id']}").status_code == 404)
    assert mayfly.run("1", headers=key)["id"] != first["id"]


def test_a_tenant_that_fills_the_memory_for_results_loses_only_its_own(start_mayfly, tmp_path):
    (tmp_path / "keys").write_text("key-of-the-first tenant=a\nkey-of-the-second tenant=b\n")
    mayfly = start_mayfly("--result-memory-mb", 1, "--api-key-file", tmp_path / "keys")
    quiet, loud = mayfly.client("key-of-the-first"), mayfly.client("key-of-the-second")
    key, code = new_key(), "print('x' * 100_000)"
    kept, dropped = quiet.run(code, headers=key), loud.run(code, headers=key)
    assert kept["id"] != dropped["id"]
    for _ in range(20):
        latest = loud.run(code, headers=new_key())
    assert poll(loud, latest) == latest
    assert quiet.run(code, headers=key) == kept
    assert "the code ran" in loud.refusal(code, headers=key, status=410)["detail"]
    poll(loud, kept, status=404)
    assert loud.delete(f"/v1/executions/{kept['id']}").status_code == 404
    loud.resume(kept, status=404)
