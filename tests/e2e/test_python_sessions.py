"""What the Python runtime carries from one run of a session to the next."""

import base64

from harness.service import body_of


def test_a_traceback_goes_through_the_code_of_earlier_runs(mayfly):
    session = mayfly.session()
    mayfly.output("def half(n):\n    return 1 / n", session_id=session)
    error = mayfly.run("x = 0\n\nhalf(x)", session_id=session)["error"]
    assert error["line"] == 3
    assert 'File "<code 2>", line 3, in <module>\n    half(x)' in error["traceback"]
    assert 'File "<code>", line 2, in half\n    return 1 / n' in error["traceback"]


def test_tool_functions_follow_each_runs_tools(mayfly, tools):
    session = mayfly.session()
    mayfly.output("saved = add", session_id=session, **tools.fields("add"))
    later = {"session_id": session, **tools.fields("echo")}
    assert mayfly.run("add(1, 2)", **later)["error"]["type"] == "NameError"
    assert mayfly.run("saved(1, 2)", **later)["error"]["type"] == "ToolError"
    assert (
        mayfly.output("print(saved(1, 2), echo(1))", session_id=session, **tools.fields()) == "3 {'v': 1}\n"
    )
    assert mayfly.run("json.loads({})", session_id=session)["error"]["type"] == "TypeError"


def test_env_lasts_for_its_own_run(mayfly):
    session = mayfly.session()
    code = "import os, time; print(os.environ.get('TZ'), time.strftime('%z'))"
    assert mayfly.output(code, session_id=session, env={"TZ": "Asia/Tokyo"}) == "Asia/Tokyo +0900\n"
    assert mayfly.output(code, session_id=session) == "None +0000\n"


def test_an_open_file_is_flushed_and_stays_open(mayfly):
    session = mayfly.session()
    for code, contents in [
        ("log = open('/output/log', 'w')\nlog.write('a')", b"a"),
        ("log.write('b')", b"ab"),
    ]:
        (file,) = mayfly.run(code, session_id=session)["files"]
        assert base64.b64decode(file["base64"]) == contents


def test_the_event_loop_and_thread_pools_last(mayfly):
    session = mayfly.session()
    first = """
import atexit, concurrent.futures
atexit.register(print, "too early")
pool = concurrent.futures.ThreadPoolExecutor()
pool.submit(abs, -1).result()
queue = asyncio.Queue()
task = asyncio.create_task(queue.get())
await asyncio.sleep(0)
"""
    assert mayfly.output(first, session_id=session) == ""
    second = "queue.put_nowait(pool.submit(abs, -2).result())\nprint(await task)"
    assert mayfly.output(second, session_id=session) == "2\n"


def test_a_seed_lasts_and_a_fork_gets_fresh_numbers(mayfly):
    session = mayfly.session()
    mayfly.output("import numpy, random; random.seed(1); numpy.random.seed(1)", session_id=session)
    forks = [body_of(mayfly.post(f"/v1/sessions/{session}/fork"), 201)["id"] for _ in range(2)]
    code = "print(random.random(), numpy.random.random())"
    draws = [mayfly.output(code, session_id=each).split() for each in (session, *forks)]
    assert draws[0] == ["0.13436424411240122", "0.417022004702574"]
    assert [len(set(column)) for column in zip(*draws, strict=True)] == [3, 3]


def test_each_run_returns_its_own_figures(mayfly):
    session = mayfly.session()
    code = "import matplotlib.pyplot as plt\nplt.plot([1, 2])"
    paths = [[file["path"] for file in mayfly.run(code, session_id=session)["files"]] for _ in range(2)]
    assert paths == [["/output/figure_1.png"], ["/output/figure_2.png"]]


def test_a_file_opened_on_standard_output_is_flushed_after_each_run(mayfly):
    session = mayfly.session()
    assert mayfly.output("out = open(1, 'w'); out.write('a')", session_id=session) == "a"
    assert mayfly.output("out.write('b')", session_id=session) == "b"
