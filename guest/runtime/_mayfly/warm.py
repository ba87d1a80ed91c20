"""Imports and exercises what a snapshot holds, so that runs find caches full and bytecode specialised."""

import contextlib
import ctypes
import importlib
import importlib.util
import linecache
import os
import sys
import tempfile
from collections.abc import Iterator

from . import entropy, native, tools
from .ending import Ending
from .network import rehearsal
from .runner import Runner

# Beyond those that the runtime itself imports.
_STANDARD_MODULES = """
    argparse array base64 bisect calendar cmath concurrent.futures.thread copy csv difflib encodings.ascii
    encodings.cp1252 encodings.cp437 encodings.idna encodings.latin_1 encodings.utf_8_sig fractions glob gzip
    hashlib heapq hmac html html.parser http.client ipaddress logging pathlib pickle platform pprint queue
    secrets shutil sqlite3 statistics string _strptime timeit unicodedata urllib.parse urllib.request
    xml.etree.ElementTree xml.parsers.expat zipfile zoneinfo
"""

# The paths that most runs take. The interpreter specialises code that has run a few dozen times.
_SMALL_RUNS = (
    (b"print(1)", b""),
    (b"import json\nx = [1, 'a']\nfor i in x:\n    print(i)", b'{"env": {"A": "b"}}'),
    (b"x = {'a': 1.5}\nx", b'{"tools": {"tool": ["a"]}}'),
    (b"x = 1", b""),
)
_RARER_RUNS = (
    (b"x = await asyncio.gather(asyncio.sleep(0), asyncio.sleep(0))\nx", b""),
    (b"async def f():\n    pass\nasyncio.run(f())", b'{"tools": {"tool": ["a"]}}'),
    (b"def f():\n    return {}['a']\nf()", b'{"policies": [{"blocked_imports": ["os"]}]}'),
    (b"(", b""),
)


@contextlib.contextmanager
def _silence() -> Iterator[None]:
    saved = {fd: os.dup(fd) for fd in (1, 2)}
    with open(os.devnull, "wb") as null:
        for fd in saved:
            os.dup2(null.fileno(), fd)
    try:
        yield
    finally:
        for fd, original in saved.items():
            os.dup2(original, fd)
            os.close(original)


def _exercise(name: str) -> None:
    """A package that fails here is left for the code to import, which then gets the real error."""
    with contextlib.suppress(Exception):
        importlib.import_module(name)
        _run_sample(name)


def _run_sample(name: str) -> None:
    spec = importlib.util.find_spec(f"{__package__}.samples.{name.lower().replace('.', '_')}")
    if spec:
        importlib.import_module(spec.name)


def _rehearse(host_fd: int) -> None:
    runner = Runner(Ending(host_fd))
    native.adopt(runner)
    for code, settings in _RARER_RUNS * 10 + _SMALL_RUNS * 60:
        payload = code + settings
        native.run(ctypes.create_string_buffer(payload), len(payload), len(code), 1)
    tools.declare({}, {})
    runner.close()


def up(packages: list[str], host_fd: int) -> None:
    with _silence():
        for name in _STANDARD_MODULES.split():
            with contextlib.suppress(ImportError):
                importlib.import_module(name)
        _run_sample("standard")
        for name in packages:
            _exercise(name)
        rehearsal.rehearse()
        # It would otherwise ignore TMPDIR, and keep a generator that every run must reseed.
        vars(tempfile).update(tempdir=None, _name_sequence=None)
        entropy.find_generators()
        _rehearse(host_fd)
    linecache.clearcache()
    # Runs write modules into the working directory, which a finder would remember as empty.
    sys.path_importer_cache.pop(os.getcwd(), None)
