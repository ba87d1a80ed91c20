"""Holds the README to the product, and every page to the files that it names."""

import json
import os
import re
import subprocess
import sys

import pytest
from harness import ROOT, spec

README = (ROOT / "README.md").read_text()
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_readmes_curl(mayfly, isolation):
    command, shown = re.search(r"^\$ (curl .*)\n(.*)", README, re.MULTILINE).groups()
    printed = subprocess.check_output(command.replace("http://127.0.0.1:8080", mayfly.url), shell=True)
    expected = json.loads(shown.replace(", ...", "")) | {"isolation": isolation}
    assert expected.items() <= json.loads(printed).items()


def test_the_readmes_python(mayfly):
    [code] = re.findall(r"```python\n(.*?)```", README, re.DOTALL)
    env = os.environ | {"MAYFLY_URL": mayfly.url, "PYTHONPATH": str(ROOT / "openapi/clients/python/src")}
    printed = subprocess.check_output([sys.executable, "-c", code], env=env, text=True)
    assert printed.splitlines() == re.findall(r"^#> (.*)", code, re.MULTILINE)


def test_the_readmes_limits():
    limits = spec.document()["components"]["schemas"]["Limits"]["properties"]
    cpu, wall, memory = (limits[name]["default"] for name in ("cpu_ms", "wall_ms", "memory_mb"))
    assert f"{cpu:,} ms of CPU, {wall:,} ms in all and {memory} MiB" in README


def test_the_readmes_figures_are_the_benchmarks():
    headline = re.search(r"<!-- headline -->\n(.*)<!-- end", README, re.DOTALL)[1].splitlines()[2:]
    measured = (ROOT / "docs/performance.md").read_text()
    assert headline and [row for row in headline if row not in measured] == []


def test_every_group_of_the_published_benchmark_finished():
    assert "- FAILED" not in (ROOT / "docs/performance.md").read_text()


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"](docs/{page.name}) |" not in README] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_paths_lead_somewhere(page):
    for path, anchor in re.findall(r"]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"
    named = re.findall(r"`((?:base|service|vmm|guest|deploy|tests|examples|openapi)/[\w./-]+)`", prose(page))
    assert [path for path in named if not (ROOT / path).exists()] == []
