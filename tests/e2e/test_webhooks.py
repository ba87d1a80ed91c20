"""What Mayfly posts to a callback URL, how often, and what it makes of the answer."""

import base64
import itertools
import os
import threading
import time

import pytest
from harness import free_port, wait_until
from harness.toolserver import HangUpError, Raw, ToolServer, parameters
from harness.web import Authority
from standardwebhooks import Webhook

SECRET = "whsec_" + base64.b64encode(os.urandom(32)).decode()
TRACEPARENT = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"


def failure(mayfly, code, **fields):
    """The message of the ToolError that ends `code`, and the status of its last call."""
    execution = mayfly.run(code, **fields)
    assert execution["error"]["type"] == "ToolError", execution["model_text"]
    return execution["error"]["message"], execution["tool_calls"][-1]["status"]


def test_the_body_and_headers_of_a_call(mayfly, tools):
    fields = {**tools.fields(), "metadata": {"user": "u1"}, "callback_headers": {"Authorization": "Bearer k"}}
    execution = mayfly.execute("add(2, 3)", headers={"traceparent": TRACEPARENT}, **fields).json()
    (call,), (record,) = tools.calls, execution["tool_calls"]
    assert call.body == {
        "type": "tool.call",
        "execution_id": execution["id"],
        "session_id": None,
        "call_id": record["call_id"],
        "tool": "add",
        "arguments": {"a": 2, "b": 3},
        "metadata": {"user": "u1"},
    }
    expected = {"traceparent": TRACEPARENT, "authorization": "Bearer k", "content-type": "application/json"}
    assert expected.items() <= call.headers.items()
    assert "webhook-signature" not in call.headers
    assert (execution["result"]["value"], record["tool"], record["status"]) == (5, "add", "ok")


@pytest.mark.parametrize("secret", [SECRET, SECRET.removeprefix("whsec_").rstrip("=")])
def test_signatures_verify_with_the_reference_package(mayfly, tools, secret):
    mayfly.output("echo('é'); echo('x' * 100_000); None", callback_secret=secret, **tools.fields())
    assert len(tools.calls) == 2
    for call in tools.calls:
        assert Webhook(SECRET).verify(call.raw, call.headers)["call_id"] == call.headers["webhook-id"]


def test_headers_go_only_to_the_origin_of_the_requests_url(mayfly, tools):
    other = ToolServer()
    fields = tools.fields(echo={"callback_url": tools.url + "/echo"}, add={"callback_url": other.url})
    mayfly.output("echo(1); add(1, 2)", callback_headers={"X-Key": "k"}, callback_secret=SECRET, **fields)
    session = mayfly.session(callback_headers={"X-Key": "k"}, callback_secret=SECRET, **tools.fields())
    mayfly.output("echo(2)", session_id=session)
    mayfly.output("echo(3)", session_id=session, callback_url=other.url)
    other.stop()
    assert [(call.path, call.headers["x-key"]) for call in tools.calls] == [
        ("/tools/echo", "k"),
        ("/tools", "k"),
    ]
    assert [call.headers.get("x-key") for call in other.calls] == [None, None]
    assert Webhook(SECRET).verify(other.calls[1].raw, other.calls[1].headers)["session_id"] == session


@pytest.mark.parametrize(
    ("fields", "says"),
    [
        ({"callback_url": "file:///etc/passwd"}, "callback_url must be an http or https URL"),
        ({"callback_secret": "whsec_not base64!"}, "callback_secret must be"),
        ({"callback_secret": ""}, "callback_secret must be"),
        ({"callback_headers": {"X": "a\r\nY: b"}}, "callback_headers.X must not hold a line break"),
        ({"callback_headers": {"Content-Length": "1"}}, "Mayfly sets itself"),
        ({"callback_headers": {"Webhook-Id": "1"}}, "Mayfly sets itself"),
        ({"callback_headers": {"a b": "1"}}, "not the name of an HTTP header"),
    ],
)
def test_bad_callback_fields_are_refused(mayfly, fields, says):
    assert says in mayfly.refusal(**fields)["detail"]


@pytest.mark.parametrize(
    ("body", "text"),
    [
        (b'{"result": null}', "None"),
        (b'{"result": 1, "error": ""}', "1"),
        (b'{"result": 1, "error": false}', "1"),
        (b'\xef\xbb\xbf{"result": 1, "error": null, "more": 2}\r\n', "1"),
        (b'{"result": [1180591620717411303425, 0.1, 1e-320]}', "[1180591620717411303425, 0.1, 1e-320]"),
        (rb'{"result": {"a\u0000b": "\ud800 \ud836\udc00"}}', r"{'a\x00b': '\ud800 \U0001d800'}"),
    ],
)
def test_results(mayfly, tools, body, text):
    tools.add("get", lambda: Raw(body, 201))
    assert mayfly.output("print(ascii(get()))", **tools.fields()) == text + "\n"


@pytest.mark.parametrize(
    ("answer", "says"),
    [
        (Raw(b'{"error": "no such user"}'), "no such user"),
        (Raw(b'{"result": null, "error": {"code": 4, "message": "no such user"}}'), "no such user"),
        (Raw(b'{"error": {"code": 4}}'), 'has no message: {"code": 4}'),
        (Raw(b'{"error": "no such user"}', 404), "HTTP status 404: no such user"),
        (Raw(b'{"result": 1}', 503), "HTTP status 503"),
        (Raw(b"", 307, (("Location", "/tools"),)), "a redirect is not followed"),
        (Raw(b"", 204), 'answer is empty; one with no result must be {"result": null}'),
        (Raw(b'{"error": ""}'), "has no message"),
        (Raw(b"<html>"), "not valid JSON"),
        (Raw(b'{"result": NaN}'), "JSON has no NaN or Infinity; write null"),
        (Raw(b'{"result": "\xff"}'), "invalid UTF-8"),
        (Raw(b'{"result": %s}' % (b"[" * 600 + b"]" * 600)), "deeper than 512"),
        (Raw(b'{"value": 1}'), 'must be {"result"'),
        (Raw(b"[1]"), 'must be {"result"'),
    ],
)
def test_any_other_answer_is_a_clear_error(mayfly, tools, answer, says):
    tools.add("get", lambda: answer)
    message, status = failure(mayfly, "get()", **tools.fields())
    assert says in message
    assert (status, len(tools.calls)) == ("error", 1)


def test_16_mib_cross_both_ways_and_an_oversized_answer_is_refused(mayfly, tools):
    code = "v = 'aé\\0\"' * (4 << 20); print(echo(v)['v'] == v)"
    tools.add("flood", lambda: Raw(b" " * (65 << 20)))
    assert mayfly.output(code, callback_secret=SECRET, **tools.fields()) == "True\n"
    assert "too large: the limit is 64 MiB" in failure(mayfly, "flood()", **tools.fields())[0]


def test_a_slow_answer_is_unknown_and_a_dead_webhook_an_error(mayfly, tools):
    message, status = failure(mayfly, "slow(2)", **tools.fields(slow={"timeout_ms": 200}))
    assert ("timeout_ms (200 ms)" in message, "may have taken effect" in message, status) == (
        True,
        True,
        "unknown",
    )
    port = free_port()
    message, status = failure(
        mayfly, "echo(1)", **tools.fields() | {"callback_url": f"http://127.0.0.1:{port}/"}
    )
    assert ("could not be reached" in message, status) == (True, "error")
    assert str(port) not in message


def test_a_call_in_flight_when_the_run_ends_is_unknown_and_a_queued_one_cancelled(mayfly, tools):
    limits = {"wall_ms": 500, "concurrent_tool_calls": 1}
    execution = mayfly.run("await asyncio.gather(slow(3), slow(3))", limits=limits, **tools.fields())
    assert [call["status"] for call in execution["tool_calls"]] == ["unknown", "cancelled"]
    assert len(tools.calls) == 1


def hang_up():
    raise HangUpError


def test_a_call_on_a_kept_connection_that_dies_is_not_sent_again(mayfly, tools):
    tools.add("pay", hang_up)
    assert failure(mayfly, "echo(1); pay()", **tools.fields())[1] == "unknown"
    time.sleep(0.1)
    assert [name for name, _ in tools.received()] == ["echo", "pay"]


@pytest.mark.kvm  # It takes 4 s, and does not depend on the back end.
def test_a_call_that_cannot_go_again_avoids_a_connection_that_the_server_may_be_closing(mayfly, tools):
    mayfly.output("import time\necho(1); echo(2); time.sleep(4.2); echo(3)", **tools.fields())
    first, second, third = (call.port for call in tools.calls)
    assert first == second != third


@pytest.mark.parametrize("first", [hang_up, lambda: Raw(b"", 503)])
def test_an_idempotent_call_goes_again_under_the_same_id(mayfly, tools, first):
    answers = iter([first, lambda: 7])
    tools.add("get", lambda: next(answers)(), idempotent=True)
    assert mayfly.output("print(get())", **tools.fields()) == "7\n"
    assert len(tools.calls) == 2
    assert tools.calls[0].raw == tools.calls[1].raw


def test_retries_end(mayfly, tools):
    tools.add("get", hang_up, idempotent=True)
    assert failure(mayfly, "get()", **tools.fields())[1] == "unknown"
    assert len(tools.calls) == 3


@pytest.mark.parametrize(("calls", "limits", "width"), [(30, {}, 30), (12, {"concurrent_tool_calls": 3}, 3)])
def test_calls_overlap_up_to_the_limit(mayfly, tools, calls, limits, width):
    together, started, ended, most = threading.Barrier(width, timeout=20), itertools.count(1), [], []

    def meet(i):
        most.append(next(started) - len(ended))
        together.wait()
        ended.append(i)
        return i

    tools.add("meet", meet, parameters=parameters("i"))
    code = f"await asyncio.gather(*map(meet, range({calls})))"
    assert mayfly.run(code, limits=limits, **tools.fields())["result"]["value"] == list(range(calls))
    assert max(most) == width


def test_refused_calls_count_towards_the_limit(mayfly, tools):
    code = "while True:\n  echo(1)\n  try: add()\n  except ToolError: pass"
    execution = mayfly.run(code, limits={"tool_calls": 6}, **tools.fields())
    assert (execution["status"], len(tools.calls)) == ("limit_exceeded", 3)
    assert "tool_calls" in execution["error"]["message"]


def test_https_verifies_the_certificate(mayfly, start_mayfly, tmp_path):
    authority = Authority(tmp_path, "IP:127.0.0.1")
    server, trusting = ToolServer(authority.context), start_mayfly("--ca-file", authority.file)
    misnamed = server.fields() | {"callback_url": server.url.replace("127.0.0.1", "localhost")}
    assert "certificate" in failure(mayfly, "add(1, 2)", **server.fields())[0]
    assert "certificate" in failure(trusting, "add(1, 2)", **misnamed)[0]
    assert server.calls == []
    assert trusting.output("print(add(1, 2))", **server.fields()) == "3\n"
    server.stop()


def test_the_services_own_port_is_no_callback(mayfly, tools):
    fields = tools.fields() | {"callback_url": f"{mayfly.url}/v1/execute_code"}
    assert "--callback-allow-private" in failure(mayfly, "echo(1)", **fields)[0]


def test_a_waiting_call_delays_no_other_run(mayfly, tools):
    release = threading.Event()
    tools.add("wait", lambda: release.wait(20))
    started = mayfly.execute("wait()", headers={"Prefer": "respond-async"}, **tools.fields())
    wait_until(lambda: tools.calls)
    assert mayfly.output("print(add(1, 2))", **tools.fields()) == "3\n"
    release.set()
    assert mayfly.get(started.headers["Location"] + "?wait_ms=9000").json()["result"]["value"] is True
