"""Runs the examples in docs/tools.md, and holds its figures and those of docs/network.md to the code."""

import base64
import json
import os
import re
import subprocess

import pytest
from harness import ROOT, spec
from test_api_docs import match

TOOLS = (ROOT / "docs/tools.md").read_text()
NETWORK = (ROOT / "docs/network.md").read_text()
UNITS = {"KIB": 2**10, "MIB": 2**20, "NS_PER_MS": 1}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.MULTILINE | re.DOTALL)


def constant(path, name, units=UNITS):
    """The value of a macro or an enumerator, by default with times in milliseconds."""
    expression = re.search(
        rf"(?:#define {name} |{name} = )([\w *()]+?)\s*(?:,|/\*|$)", (ROOT / path).read_text(), re.M
    )
    return eval(expression[1], dict(units))


def figures(page, row):
    """The numbers in the second cell of a table's row, with sizes in bytes."""
    [cell] = re.findall(rf"^\| {re.escape(row)} \| (.*?) \|", page, re.MULTILINE)
    found = re.findall(r"(\d[\d,]*\d|\d)(?: ([KM]iB))?", cell)
    return [int(number.replace(",", "")) * UNITS.get(unit.upper(), 1) for number, unit in found]


def test_commands(mayfly, tools):
    examples = re.findall(r"^\$ (.*(?:\n .*)*)\n(\{.*)", TOOLS, re.MULTILINE)
    assert len(examples) == TOOLS.count("\n$ ") > 0
    variables = {"PATH": os.environ["PATH"], "MAYFLY_URL": mayfly.url, "WEBHOOK": tools.url}
    for command, shown in examples:
        printed = subprocess.check_output(["bash", "-c", command], env=variables)
        match(json.loads(shown.replace(", ...", "")), json.loads(printed), variables)
    assert tools.received() == [("add", {"a": 2, "b": 3})] * 2


@pytest.mark.parametrize("code", blocks(TOOLS, "python")[:-1])
def test_guest_code(mayfly, tools, code):
    assert mayfly.output(code, **tools.fields()) == "5\n" * code.count("print(")


def test_the_webhook_and_its_verifier(mayfly, tools):
    secret, verifier = "whsec_" + base64.b64encode(os.urandom(32)).decode(), {}
    exec(blocks(TOOLS, "python")[-1], verifier)
    mayfly.output("add(2, 3)", callback_secret=secret, **tools.fields())
    [call] = tools.calls
    assert verifier["answer"](secret, call.raw, call.headers) == {"result": 5}
    assert json.loads(blocks(TOOLS, "json")[0]) == call.body | {"execution_id": "…", "call_id": "…"}


def test_the_signature(mayfly):
    described = mayfly.post("/v1/describe", json={"tools": [json.loads(blocks(TOOLS, "json")[1])]}).json()
    assert blocks(TOOLS, "text")[0] in described["instructions"]


@pytest.mark.parametrize(
    ("page", "row", "constants"),
    [
        (TOOLS, "Tools in a request", ["service/tools/toolset.h TOOLSET_MAX_TOOLS"]),
        (TOOLS, "Size of `tools`", ["service/tools/toolset.h TOOLSET_MAX_BYTES"]),
        (TOOLS, "A tool's name", ["service/tools/toolset.h TOOL_MAX_NAME"]),
        (TOOLS, "The largest `timeout_ms`", ["service/tools/toolset.h TOOL_MAX_TIMEOUT_MS"]),
        (TOOLS, "`timeout_ms`", ["service/tools/toolset.h TOOL_DEFAULT_TIMEOUT_MS"]),
        (TOOLS, "A `pattern`", ["service/tools/schema/pattern.h PATTERN_MAX_SIZE"]),
        (TOOLS, "`callback_headers`", ["service/tools/callback.h CALLBACK_MAX_HEADERS"]),
        (TOOLS, "Responses in one resume", ["service/tools/responses.h RESPONSES_MAX"]),
        (TOOLS, "Nesting of arguments, or of an answer", ["base/json.h JSON_MAX_DEPTH"]),
        (TOOLS, "A call's arguments", ["service/tools/call.h CALL_MAX_ARGUMENTS"]),
        (TOOLS, "An answer", ["service/tools/outcome.h TOOL_MAX_RESULT"]),
        (
            TOOLS,
            "Arguments and answers in progress, in one run",
            ["service/tools/allowance.h ALLOWANCE_PER_RUN"],
        ),
        (TOOLS, "The same, in the whole service", ["service/tools/allowance.h ALLOWANCE_IN_ALL"]),
        (TOOLS, "CPU time to check one call", ["service/tools/check.h CHECK_BASE_NS"]),
        (TOOLS, "An error's text", ["service/tools/outcome.h TOOL_MAX_MESSAGE"]),
        (NETWORK, "Requests in flight in a run", ["vmm/net/fetches.c RUNNING_MAX"]),
        (
            NETWORK,
            "Requests waiting or in flight",
            ["vmm/net/fetches.c UNFINISHED_MAX", "vmm/net/fetches.c HELD_BYTES_MAX"],
        ),
        (
            NETWORK,
            "A response's head; its body, before and after decompression",
            ["vmm/net/easy.c HEAD_MAX", "vmm/net/reframer.h REFRAMER_BODY_MAX"],
        ),
        (
            NETWORK,
            "Redirects that `http_get`, `http_post` and `fetch` follow",
            ["vmm/net/fetch.c REDIRECTS_MAX"],
        ),
        (NETWORK, "A URL in `http_requests`", ["vmm/net/records.c RECORDED_URL_MAX"]),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_figures(page, row, constants):
    assert figures(page, row) == [constant(*place.split()) for place in constants]


def test_every_status_of_a_call_is_in_the_manual():
    statuses = spec.document()["components"]["schemas"]["ToolCall"]["properties"]["status"]["enum"]
    assert [status for status in statuses if f"`{status}`" not in TOOLS] == []
