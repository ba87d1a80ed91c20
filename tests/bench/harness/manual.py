"""Rewrites the measured parts of docs/performance.md."""

import os
import platform
import re
import subprocess
from pathlib import Path

from . import chart
from .paths import ROOT
from .peers import PYTHON
from .report import HEADINGS, Group, cells, notes

PAGE = ROOT / "docs/performance.md"
CHART = ROOT / "docs/performance.svg"
README = ROOT / "README.md"
# Parts of the rows that the README repeats.
HEADLINES = (
    ("`print(1+1)`, median |", "| warm fork server"),
    ("`print(1+1)`, median |", "| CPython subprocess"),
    ("`print(1+1)`, median, after a pause", ""),
    ("Clean executions", ""),
    ("A blocking tool call", ""),
    ("Small pandas group-by", ""),
    ("CPU-bound", ""),
    ("Private memory for each waiting", ""),
)
KVM_MODULES = {
    "kvm_intel": "VT-x",
    "kvm_amd": "SVM",
    "kvm_pvm": "shadow paging in software, with no VT-x or SVM",
}


def as_markdown(group: Group) -> str:
    table = [HEADINGS, ["---", "--:", "---", "--:", "--:", "--:", "---"], *map(cells, group.rows)]
    lines = [f"| {' | '.join(texts)} |".replace("| NO |", "| **no** |") for texts in table]
    parts = [
        f"### {group.title}",
        "\n".join(lines) if group.rows else "",
        "\n".join(f"- {n}" for n in notes(group)),
    ]
    return "\n\n".join(filter(None, parts))


def hardware() -> str:
    cpu = dict(re.findall(r"^(.+?)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    kvm = [f"`{name}` ({kind})" for name, kind in KVM_MODULES.items() if Path("/sys/module", name).exists()]
    python = subprocess.check_output([PYTHON, "--version"], text=True).strip()
    linux = platform.release().partition("-")[0]
    return (
        f"- {len(os.sched_getaffinity(0))} cores of {cpu['model name']} (family {cpu['cpu family']}, "
        f"{float(cpu['cpu MHz']) / 1000:.1f} GHz) and {memory:.0f} GiB"
        f"{', in a virtual machine' if 'hypervisor' in cpu['flags'].split() else ''}\n"
        f"- Linux {linux}, with KVM from {' and '.join(kvm) or 'no known module'}\n"
        f"- {platform.freedesktop_os_release()['PRETTY_NAME']}, {python}"
    )


def section(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- end of {name} -->)", re.DOTALL)


def write_headlines(tables: str) -> None:
    rows = [line for line in tables.splitlines() if line.startswith("| ")]
    chosen = [row for name, peer in HEADLINES for row in rows if row.startswith(f"| {name}") and peer in row]
    table = "".join(f"{row}\n" for row in rows[:2] + chosen)
    README.write_text(section("headline").sub(lambda _: table, README.read_text()))


def write(groups: list[Group], order: list[str]) -> None:
    """A group of `order` that was not run keeps the figures that the page has."""
    page = PAGE.read_text()
    _, *pieces = re.split(r"<!-- group (\w+) -->", section("tables").findall(page)[0])
    tables = dict(zip(pieces[::2], pieces[1::2], strict=True)) | {
        each.name: as_markdown(each) for each in groups
    }
    text = "".join(f"<!-- group {name} -->\n{tables[name].strip()}\n\n" for name in order if name in tables)
    page = section("tables").sub(lambda _: text, page)
    PAGE.write_text(section("hardware").sub(lambda _: f"{hardware()}\n", page))
    CHART.write_text(chart.as_svg(text))
    write_headlines(text)
