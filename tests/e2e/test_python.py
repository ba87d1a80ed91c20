"""Plain Python behaves as it does in CPython on Linux."""

import ast
import json
import random
import time

import pytest


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("1 + 1", "2"),
        ("x = 5\nx", "5"),
        ("x = 5\nx\n\n# done\n", "5"),
        ("x = 5; x", "5"),
        ("x = 5\r\nx\r\n", "5"),
        ("x = 5\rx", "5"),
        ("x = 5\nx == 5", "True"),
        ("'a docstring'", "'a docstring'"),
        ("dict(\na=1\n)", "{'a': 1}"),
        ("[n\nfor n in (1, 2)]", "[1, 2]"),
        ("'''\ndef f(): 1'''", r"'\ndef f(): 1'"),
        ("'''a\n# b'''", r"'a\n# b'"),
        ("1 + \\\n2", "3"),
        ("x = '\f\u2028'\nlen(x)", "2"),
        ("    x = 5\n    x", "5"),
        ("# coding: latin-1\n'é'", "'é'"),
        ("match = 3\nmatch", "3"),
        ("(y := 4)", "4"),
        ("await asyncio.sleep(0, 7)", "7"),
        ("x = await asyncio.sleep(0, 7)\nx", "7"),
        ("x = 1", None),
        ("x: int = 1", None),
        ("x = [0]\nx[0] = 1", None),
        ("None", None),
        ("", None),
        ("# nothing", None),
        ("if True:\n    5", None),
        ("if False: 4\nelse: 5", None),
        ("for n in (1, 2): n", None),
        ("@staticmethod\ndef f():\n    1", None),
        ("match 1:\n    case 1: 2", None),
        ("from __future__ import annotations\nif True:\n    def f(x: Missing): pass", None),
    ],
)
def test_the_result_is_the_last_expression(mayfly, code, text):
    execution = mayfly.run(code)
    assert execution["status"] == "ok", execution["error"]
    assert (execution["result"] or {}).get("text") == text


STATEMENTS = [
    *(
        "x",
        "x == 1",
        "x + \\\n1",
        "(\nx\n)",
        "[x,\nx]",
        "dict(\né=x)",
        "'''\nif x:'''",
        "'a;b'",
        "x if x else 0",
    ),
    *("x = 2", "x += 1", "é, y = 1, x", "y = [\nx]", "x = 3; x", "pass", "import os", "# x = 4", "", "\f"),
    *(
        "if x:\n    x\nelse:\n    0",
        "def f():\n    '''\nx\n'''",
        "try: x\nfinally: x",
        "class C: x",
        "define",
    ),
]


def test_the_result_is_what_the_syntax_tree_says(mayfly):
    chance = random.Random(1)
    for _ in range(400):
        text = "\n".join(["x = define = 1", *chance.choices(STATEMENTS, k=chance.randrange(4))])
        tree, names = ast.parse(text), {}
        last = tree.body.pop() if isinstance(tree.body[-1], ast.Expr) else None
        exec(compile(tree, "", "exec"), names)
        expected = last and repr(eval(compile(ast.Expression(last.value), "", "eval"), names))
        code = (text + chance.choice(["", "\n"])).replace("\n", chance.choice(["\n", "\r\n", "\r"]))
        assert (mayfly.run(code)["result"] or {}).get("text") == expected, code


@pytest.mark.parametrize(
    ("code", "value"),
    [("{'a': (1, 2.5, None)}", {"a": [1, 2.5, None]}), ("2**70 + 1", 2**70 + 1), ("'a\\0汉'", "a\0汉")],
)
def test_a_result_that_json_can_hold_has_a_value(mayfly, code, value):
    assert mayfly.run(code)["result"]["value"] == value


@pytest.mark.parametrize("code", ["object()", "float('nan')", "{1}", "b'a'", "x = []\nx.append(x)\nx"])
def test_any_other_result_has_only_text(mayfly, code):
    assert list(mayfly.run(code)["result"]) == ["text"]


def test_a_traceback_shows_the_users_lines_and_none_of_ours(mayfly):
    error = mayfly.run("def name(user):\n    return user['name']\n\nprint(name({}))")["error"]
    assert (error["type"], error["message"], error["line"]) == ("KeyError", "'name'", 2)
    assert [line for line in error["traceback"].splitlines() if line.strip(" ^~")] == [
        "Traceback (most recent call last):",
        '  File "<code>", line 4, in <module>',
        "    print(name({}))",
        '  File "<code>", line 2, in name',
        "    return user['name']",
        "KeyError: 'name'",
    ]


def test_a_traceback_keeps_causes_and_library_frames(mayfly):
    code = (
        "await asyncio.sleep(0)\ntry:\n    json.loads('{')\nexcept ValueError as e:\n    raise OSError from e"
    )
    error = mayfly.run(code)["error"]
    assert error["line"] == 5
    assert "direct cause" in error["traceback"]
    assert "json/decoder.py" in error["traceback"]
    assert "_mayfly" not in error["traceback"]
    assert "base_events" not in error["traceback"]


@pytest.mark.parametrize(("code", "line"), [("print('a')\nx = (1,\n", 2), ("print('a')\n\nreturn 1", 3)])
def test_nothing_runs_after_a_syntax_error(mayfly, code, line):
    execution = mayfly.run(code)
    assert (execution["status"], execution["stdout"]) == ("error", "")
    assert (execution["error"]["type"], execution["error"]["line"]) == ("SyntaxError", line)
    assert code.splitlines()[line - 1] in execution["error"]["traceback"]


def test_an_exception_that_cannot_be_printed_is_still_reported(mayfly):
    error = mayfly.run("class Odd(Exception):\n    __str__ = None\nraise Odd")["error"]
    assert (error["type"], error["line"]) == ("Odd", 3)


@pytest.mark.parametrize(
    ("ending", "status", "exit_code", "stderr"),
    [
        ("sys.exit(3)", "error", 3, ""),
        ("sys.exit('no')", "error", 1, "no\n"),
        ("sys.exit(0)", "ok", 0, ""),
        ("exit()", "ok", 0, ""),
        ("await asyncio.sleep(0); sys.exit(4)", "error", 4, ""),
        ("os._exit(5)", "error", 5, ""),
    ],
)
def test_exits(mayfly, ending, status, exit_code, stderr):
    execution = mayfly.run(f"import os, sys\nprint('a')\n{ending}\nprint('b')")
    assert (execution["status"], execution["exit_code"]) == (status, exit_code)
    assert (execution["stdout"], execution["stderr"]) == ("a\n", stderr)


def test_the_code_is_the_main_module(mayfly):
    code = """
import dataclasses, enum, inspect, pickle

class Colour(enum.Enum):
    RED = 1

@dataclasses.dataclass
class Pixel:
    colour: Colour

def one():
    return 1

if __name__ == "__main__":
    print(pickle.loads(pickle.dumps(Pixel(Colour.RED))))
    print(inspect.getsource(one), end="")
"""
    assert mayfly.output(code) == "Pixel(colour=<Colour.RED: 1>)\ndef one():\n    return 1\n"


def test_a_module_written_by_the_code_can_be_imported(mayfly):
    assert mayfly.output("open('helper.py', 'w').write('x = 3')\nimport helper\nprint(helper.x)") == "3\n"


def test_top_level_await(mayfly):
    assert mayfly.output("import asyncio; await asyncio.sleep(0); print(1)") == "1\n"


def test_time_zones_and_codecs(mayfly):
    code = """
from datetime import datetime, timezone
from zoneinfo import ZoneInfo
print(datetime(2026, 7, 1, 12, tzinfo=timezone.utc).astimezone(ZoneInfo("Asia/Shanghai")).isoformat())
print("汉".encode("gbk").hex())
"""
    assert mayfly.output(code) == "2026-07-01T20:00:00+08:00\nbaba\n"


def test_standard_input_is_empty(mayfly):
    assert mayfly.run("input()")["error"]["type"] == "EOFError"


def test_the_environment_is_a_fixed_minimum_plus_env(mayfly):
    code = "import os, time\nprint(json.dumps([dict(os.environ), time.strftime('%z')]))"
    fixed, zone = json.loads(mayfly.output(code))
    assert (fixed["HOME"], fixed["LANG"], zone) == ("/tmp", "C.UTF-8", "+0000")
    assert len(fixed) < 8
    env = {"TZ": "Asia/Tokyo", "GREETING": "héllo"}
    assert json.loads(mayfly.output(code, env=env)) == [fixed | env, "+0900"]


@pytest.mark.parametrize(
    "attempt",
    [
        "os.fork()",
        "os.system('ls')",
        "os.execv('/usr/bin/python3', ['python3'])",
        "os.popen('ls')",
        "subprocess.run(['ls'], capture_output=True)",
        "await asyncio.create_subprocess_exec('ls')",
        "multiprocessing.Pool(2)",
        "multiprocessing.get_context('spawn').Pool(2)",
        "concurrent.futures.ProcessPoolExecutor().submit(abs, 1).result()",
    ],
)
def test_starting_a_process_fails_with_advice(mayfly, attempt):
    error = mayfly.run(f"import concurrent.futures, multiprocessing, os, subprocess\n{attempt}")["error"]
    assert (error["type"], error["line"]) == ("OSError", 2)
    assert "cannot start processes" in error["message"]
    assert "threads" in error["message"]


def test_multiprocessings_thread_pool_works(mayfly):
    assert mayfly.output("import multiprocessing.pool as p\nprint(p.ThreadPool(2).map(abs, [-1]))") == "[1]\n"


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("import sklearn", "Nothing can be installed here. There is only the standard library, "),
        ("open('data/a.csv')", "did you mean '/input/data/a.csv'?"),
        ("open('/mnt/b.csv')", "did you mean '/input/b.csv'?"),
    ],
)
def test_a_missing_module_or_file_comes_with_advice(mayfly, code, advice):
    files = [{"path": path, "text": ""} for path in ("data/a.csv", "b.csv")]
    assert advice in mayfly.run(code, files=files)["model_text"]


def test_a_run_ends_as_a_process_does(mayfly):
    code = """
import atexit, concurrent.futures, threading, time

class Last:
    def __del__(self):
        print("destructor")

last = Last()
atexit.register(print, "atexit")
threading.Thread(target=lambda: (threading.main_thread().join(), print("thread"))).start()
threading.Thread(target=time.sleep, args=(1000,), daemon=True).start()
concurrent.futures.ThreadPoolExecutor().submit(abs, 1)
print("main")
"""
    assert mayfly.output(code) == "main\nthread\natexit\ndestructor\n"


@pytest.mark.parametrize(
    "code",
    [
        "import atexit; atexit.register(print, 'end')",
        "import weakref; kept = {0}; weakref.finalize(kept, print, 'end')",
        "import threading; threading.Timer(0.01, print, ['end']).start()",
        "class Last:\n    def __del__(self): print('end')\nlast = Last()",
        "import os; out = os.fdopen(1, 'w'); out.write('end\\n')",
        "out = open('/dev/stdout', 'w'); out.write('end\\n')",
        "out = open(1, 'w'); out.write('end\\n')",
        "import io, sys; out = io.TextIOWrapper(sys.stdout.buffer); out.write('end\\n')",
        "import sys; sys.stdout.reconfigure(write_through=False); print('end')",
        "class Last:\n    def __del__(self): print('end')\ndef fail(last): 1 / 0\nfail(Last())",
    ],
)
def test_each_thing_left_for_the_end_is_noticed_by_itself(mayfly, code):
    assert mayfly.run(code)["stdout"] == "end\n"


def test_a_failed_thread_prints_its_lines(mayfly):
    execution = mayfly.run("import threading\nthreading.Thread(target=lambda: 1 / 0, name='t').start()")
    assert execution["status"] == "ok"
    assert execution["stderr"].startswith("Exception in thread t:\nTraceback")
    assert "lambda: 1 / 0" in execution["stderr"]


def test_a_replaced_stdout_is_flushed(mayfly):
    code = "import io, sys\nsys.stdout = io.TextIOWrapper(sys.stdout.buffer, encoding='utf-8')\nprint('a')"
    assert mayfly.output(code) == "a\n"


def test_random_numbers_differ_on_every_run(mayfly):
    code = """
import numpy, os, random, secrets, ssl, tempfile, uuid
print(random.random(), random.gauss(), numpy.random.random(), numpy.random.default_rng().random(),
      uuid.uuid4(), os.urandom(8).hex(), secrets.token_hex(8), ssl.RAND_bytes(8).hex(), tempfile.mkdtemp())
"""
    runs = [mayfly.output(code).split() for _ in range(20)]
    assert [len(set(column)) for column in zip(*runs, strict=True)] == [20] * 9
    assert len({mayfly.output("import random; print(random.random())") for _ in range(20)}) == 20


def test_runs_share_no_word_of_the_generators_state(mayfly):
    first, second = (mayfly.run("import random; random.getstate()[1][:-1]")["result"]["value"] for _ in "ab")
    assert len({*first, *second}) > 2 * 624 - 4
    assert 15 < sum(word.bit_count() for word in first) / 624 < 17


def test_a_seed_still_repeats(mayfly):
    assert mayfly.output("import random; random.seed(1); print(random.random())") == "0.13436424411240122\n"


def test_the_clock_is_the_hosts_before_and_after_a_slow_tool(mayfly, tools):
    tools.add("now", lambda: time.sleep(0.3) or time.time())
    before = time.time()
    code = "import time\nstart = time.time()\nhost = now()\n[start, host, time.time()]"
    start, host, end = mayfly.run(code, **tools.fields("now"))["result"]["value"]
    assert before - 0.05 < start < host - 0.3 + 0.05
    assert host - 0.05 < end < time.time() + 0.05
