"""Holds docs/architecture.md to the code."""

import re

import pytest
from harness import ROOT
from test_tools_docs import UNITS, constant

PAGE = " ".join((ROOT / "docs/architecture.md").read_text().split())
NS_PER_MS = 10**6
IN_NS = UNITS | {"NS_PER_MS": NS_PER_MS}


@pytest.mark.parametrize(
    ("directory", "forbidden"),
    [
        ("base", "service|vmm|guest"),
        ("vmm", "service|guest"),
        ("service", "guest|vmm/worker/"),
        ("guest", "service|vmm/(?!abi)"),
        ("service/run", "service/(api|mcp)/"),
        ("service/sessions", "service/(api|mcp|run)/"),
        ("service/request", "service/(api|mcp|run|sessions)/"),
    ],
)
def test_includes_point_one_way(directory, forbidden):
    sources = list((ROOT / directory).rglob("*.[chS]"))
    assert sources
    assert [path for path in sources if re.search(f'#include "({forbidden})', path.read_text())] == []


@pytest.mark.parametrize(
    ("words", "place", "unit"),
    [
        ("Every {} ms a signal", "vmm/abi.h ABI_TICK_NS", NS_PER_MS),
        ("arriving within {} ms", "vmm/worker/run_relay.c PATIENCE_NS", NS_PER_MS),
        ("polls for up to {} ms", "vmm/worker/run_relay.c PATIENCE_NS", NS_PER_MS),
        ("within {} ms of each other", "vmm/protocol.h SERIES_GAP_NS", NS_PER_MS),
        ("for the next {} s", "vmm/worker/placement.c CROWDED_NS", 1000 * NS_PER_MS),
        ("time slices of {} ms", "base/priority.c SHORT_SLICE_NS", NS_PER_MS),
        ("ask for {} ms", "base/priority.c LONG_SLICE_NS", NS_PER_MS),
        ("a nice value {} above", "base/priority.c NICER_BY", 1),
        ("taking under {} ms", "vmm/protocol.h FOLLOWED_CPU_NS", 2 * NS_PER_MS),
        ("computes for more than {} ms", "vmm/protocol.h FOLLOWED_CPU_NS", NS_PER_MS),
        ("at most {} KiB each", "vmm/protocol.h FOLLOWER_SIZE_MOST", UNITS["KIB"]),
    ],
)
def test_figures(words, place, unit):
    assert words.format(f"{constant(*place.split(), IN_NS) / unit:g}") in PAGE
