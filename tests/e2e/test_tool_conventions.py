"""Every way in which models call tools from Python."""

import threading
import time

import pytest
from harness.toolserver import parameters


@pytest.fixture
def run(mayfly, tools):
    return lambda code: mayfly.run(code, **tools.fields())


@pytest.fixture
def output(mayfly, tools):
    return lambda code: mayfly.output(code, **tools.fields()).rstrip("\n")


@pytest.mark.parametrize(
    "code",
    [
        "print(add(2, 3))",
        "print(add(2, b=3))",
        "print(add(b=3, a=2))",
        "print(add({'a': 2, 'b': 3}))",
        "print(call_tool('add', 2, 3))",
        "print(call_tool('add', {'a': 2, 'b': 3}))",
        "print(await add(2, 3))",
        "print(await call_tool('add', a=2, b=3))",
        "print(await asyncio.create_task(add(2, 3)))",
        "print(await asyncio.wait_for(add(2, 3), 30))",
        "print(await asyncio.to_thread(add, 2, 3))",
        "print(*await asyncio.gather(add(2, 3)))",
        "for call in asyncio.as_completed([add(2, 3)]):\n    print(await call)",
        "async with asyncio.TaskGroup() as g:\n    task = g.create_task(add(2, 3))\nprint(task.result())",
        "async def main():\n    print(await add(2, 3))\nasyncio.run(main())",
        "async def m():\n  return await add(2, 3)\nprint(asyncio.new_event_loop().run_until_complete(m()))",
        "async def start():\n    return [add(2, 3)]\nprint(asyncio.run(asyncio.run(start())[0]))",
        # Mixed conventions.
        "print(asyncio.run(add(2, 3)))",
        "print(*asyncio.run(asyncio.gather(add(2, 3))))",
        "print(*asyncio.gather(add(2, 3)))",
        "print(asyncio.new_event_loop().run_until_complete(add(2, 3)))",
        "done = [add(2, 3)]\nasync def m():\n  print(*await asyncio.gather(*done))\nasyncio.run(m())",
        "async def m():\n  return await add(1, 1)\nprint(sum(asyncio.run(asyncio.gather(m(), add(1, 2)))))",
        "async def main():\n    return await add(2, 3)\nawait asyncio.sleep(0)\nprint(asyncio.run(main()))",
        "await asyncio.sleep(0)\nprint(asyncio.run(add(2, 3)))",
        "await asyncio.sleep(0)\nprint(asyncio.get_event_loop().run_until_complete(add(2, 3)))",
        "print(json.loads(add(2, 3)))",
        "print(json.loads(await echo({'v': 5}))['v'])",
    ],
)
def test_each_convention_gives_the_result(run, code):
    execution = run(code)
    assert (execution["stdout"], execution["stderr"], execution["error"]) == ("5\n", "", None)


def test_json_loads_passes_a_text_result_through_and_still_refuses_bad_json(run, tools):
    tools.add("text", lambda: "plain words")
    tools.add("document", lambda: '{"a": 1}')
    execution = run("print(json.loads(text()), json.loads(document()))\njson.loads('{')")
    assert (execution["stdout"], execution["error"]["type"]) == ("plain words {'a': 1}\n", "JSONDecodeError")


@pytest.mark.parametrize("code", ["json.loads({})", "asyncio.run(5)"])
def test_a_run_without_tools_has_the_plain_library(mayfly, code):
    assert mayfly.run(code)["error"]["type"] in ("TypeError", "ValueError")


@pytest.mark.parametrize("value", ["10**5000", r"['\ud800']"])
def test_a_last_expression_that_common_parsers_refuse_has_only_its_text(mayfly, value):
    assert mayfly.run(value)["result"].keys() == {"text"}


def test_a_lone_dict_with_other_keys_is_the_first_argument(output):
    assert output("print(echo({'other': 1}))") == "{'v': {'other': 1}}"


@pytest.mark.parametrize(("call", "says"), [("add(1, 2, 3)", "(a, b)"), ("add(1, a=2)", "two values")])
def test_arguments_that_cannot_bind_send_nothing(run, tools, call, says):
    assert says in run(call)["error"]["message"]
    assert tools.calls == []


def test_awkward_names_reach_the_webhook_as_written(output, tools):
    for name in ("get-user", "get_user", "class", "sum", "csv"):
        tools.add(name, lambda **_: 0, parameters=parameters(optional=["from", "a-b", "name"]))
    code = """
call_tool("get-user", **{"from": 1, "a-b": 2, "name": 3})
get_user(1, 2, name=3)
call_tool("class", {"from": 1, "a-b": 2, "name": 3})
print(sum([1, 2]), "csv" in globals())
"""
    assert output(code) == "3 False"
    arguments = {"from": 1, "a-b": 2, "name": 3}
    assert tools.received() == [("get-user", arguments), ("get_user", arguments), ("class", arguments)]


def test_a_hyphen_may_be_written_as_an_underscore_unless_that_is_ambiguous(run, tools):
    for name in ("list-users", "a-b_c", "a_b-c"):
        tools.add(name, lambda: 0)
    assert run("list_users()\na_b_c()")["error"]["type"] == "NameError"
    assert tools.received() == [("list-users", {})]


@pytest.mark.parametrize(
    "calls",
    [
        "await asyncio.gather(*[meet(i) for i in range(8)])",
        "[await call for call in [meet(i) for i in range(8)]]",
        "list(concurrent.futures.ThreadPoolExecutor(8).map(meet, range(8)))",
    ],
)
def test_calls_overlap_and_keep_their_order(output, tools, calls):
    everyone = threading.Barrier(8, timeout=20)
    tools.add("meet", lambda i: [everyone.wait(), i][1], parameters=parameters("i"))
    assert output(f"import concurrent.futures\nprint({calls})") == str(list(range(8)))


def test_threads_get_their_own_results_when_the_last_call_ends_first(output):
    code = """
from concurrent.futures import ThreadPoolExecutor
print(*ThreadPoolExecutor(8).map(lambda i: slow((8 - i) / 20, i), range(8)))
"""
    assert output(code) == "0 1 2 3 4 5 6 7"


def test_waiting_for_a_tool_costs_no_cpu_time_and_the_clock_keeps_up(mayfly, tools):
    tools.add("host_time", time.time)
    code = "import time\nbefore = slow(1.2, 1) and time.time()\n[before, host_time(), time.time()]"
    started = time.time()
    before, host, after = mayfly.run(code, limits={"cpu_ms": 1000}, **tools.fields())["result"]["value"]
    assert started + 1.2 - 0.05 < before < host + 0.05 and host - 0.05 < after < time.time() + 0.05


def test_the_next_run_has_neither_the_tools_nor_their_conventions(mayfly, output):
    for _ in range(3):
        assert output("print(echo(1), json.loads([]))") == "{'v': 1} []"
        assert mayfly.output("print('echo' in globals(), json.loads.__code__.co_name)") == "False loads\n"
        assert "has no tools" in mayfly.run("call_tool('echo')")["error"]["message"]


def test_an_interrupted_call_does_not_give_its_result_to_the_next(output):
    code = """
import signal
signal.signal(signal.SIGALRM, lambda *_: 1 / 0)
try:
    signal.setitimer(signal.ITIMER_REAL, 0.02)
    slow(0.3, "late")
except ZeroDivisionError:
    print(slow(0.4, "own"))
"""
    assert output(code) == "own"


def test_gather_returns_failures_in_place(output):
    code = "print(await asyncio.gather(boom(), slow(0, 5), boom(), return_exceptions=True))"
    first, middle, last = output(code).strip("[]").split(", ")
    assert (first.startswith("ToolError("), middle, last) == (True, "5", first)


def test_a_failed_call_raises_tool_error_at_the_users_line(run):
    execution = run("print(issubclass(ToolError, RuntimeError))\nboom()")
    error = execution["error"]
    assert (execution["stdout"], error["type"], error["line"]) == ("True\n", "ToolError", 2)
    assert "it broke" in error["message"]
    assert error["traceback"].count('File "') == 1


@pytest.mark.parametrize(
    "use",
    [
        "x['v']",
        "x.get('v')",
        "x + 1",
        "len(x)",
        "list(x)",
        "print(x)",
        "f'{x}'",
        "not x",
        "x == 1",
        "json.dumps(x)",
    ],
)
def test_a_coroutine_used_as_a_value_says_to_add_await(run, use):
    error = run(f"await asyncio.sleep(0)\nx = echo(1)\n{use}")["error"]
    assert "add `await`" in error["message"]
    assert error["line"] == 3


def test_a_run_waits_for_the_calls_that_it_started(run):
    execution = run("await asyncio.sleep(0)\nslow(0.05)\nprint('end')")
    assert (execution["status"], execution["stderr"]) == ("ok", "")
    assert [call["status"] for call in execution["tool_calls"]] == ["ok"]


@pytest.mark.parametrize(
    "body", ["boom()", "asyncio.create_task(boom())", "asyncio.create_task(boom()); await slow(0.1)"]
)
@pytest.mark.parametrize("start", ["asyncio.run(main())", "await main()"])
def test_an_unawaited_failure_is_an_error(run, body, start):
    error = run(f"async def main():\n    {body}\n{start}")["error"]
    assert (error["type"], error["line"]) == ("ToolError", 2)
    assert "never awaited" in error["traceback"]


@pytest.mark.parametrize(
    "awaited",
    [
        "boom()",
        "asyncio.create_task(boom())",
        "asyncio.gather(boom(), late())",
        "asyncio.wait_for(late(), 0.01)",
    ],
)
def test_a_failure_that_was_awaited_is_no_error(output, tools, awaited):
    tools.add("late", lambda: threading.Event().wait(0.1) or 1 / 0)
    assert (
        output(f"try:\n    await {awaited}\nexcept (ToolError, TimeoutError):\n    print('caught')")
        == "caught"
    )


@pytest.mark.parametrize(
    "value",
    ["2**70 + 1", "-10**4000", "0.1 + 0.2", "5e-324", r"'\0 é 汉 \U0001d800 \ud800'", "[[], {}, None, True]"],
)
def test_values_come_back_exactly(output, value):
    assert output(f"value = {value}\nprint(echo(v=value) == {{'v': value}})") == "True"


@pytest.mark.parametrize(
    ("value", "sent"),
    [
        ("[np.int64(1), np.float32(0.5), np.bool_(True), np.arange(2)]", "[1,0.5,true,[0,1]]"),
        ("{np.int64(1): 2, datetime.date(2026, 1, 2): 3}", '{"1":2,"2026-01-02":3}'),
        (
            "[datetime.datetime(2026, 1, 2, 3), np.datetime64('2026-01-02')]",
            '["2026-01-02T03:00:00","2026-01-02"]',
        ),
        ("decimal.Decimal('0.10000000000000000001')", "0.10000000000000000001"),
        ("[{3, 1, 2}, (4,), range(2), {'a': 1}.keys()]", '[[1,2,3],[4],[0,1],["a"]]'),
        ("dataclasses.make_dataclass('P', ['x'])({1})", '{"x":[1]}'),
        ("[enum.Enum('E', {'A': 'a'}).A, pathlib.Path('/a')]", '["a","/a"]'),
        ("pd.DataFrame({'a': [1], 'b': [pd.NaT], 'c': [np.nan]})", '[{"a":1,"b":null,"c":null}]'),
        (
            "[pd.Series([0.5, None]), pd.Timedelta('1s'), np.timedelta64(1500000000, 'ns')]",
            "[[0.5,null],1.0,1.5]",
        ),
        ("[(i for i in range(2)), {np.int64(1): 2}]", '[[0,1],{"1":2}]'),
    ],
)
def test_common_types_serialise(output, tools, value, sent):
    output(
        f"import dataclasses, datetime, decimal, enum, pathlib, numpy as np, pandas as pd\necho(v={value})"
    )
    assert f'{{"v":{sent}}}'.encode() in tools.calls[0].raw


@pytest.mark.parametrize("value", ["float('nan')", "[float('inf')]", "object()", "b'a'", "loop"])
def test_what_json_cannot_hold_is_an_error_that_can_be_caught(output, tools, value):
    code = f"loop = []\nloop.append(loop)\ntry:\n    echo(v={value})\nexcept ToolError as e:\n    print(e)"
    assert "cannot be sent as JSON" in output(code)
    assert tools.calls == []


def test_a_tool_named_like_a_module_comes_with_advice(mayfly):
    assert (
        "Use call_tool('email', ...)" in mayfly.run("email(to='a')", tools=[{"name": "email"}])["model_text"]
    )
