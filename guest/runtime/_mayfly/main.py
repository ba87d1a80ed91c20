"""The life of the process: set up, warm up, then answer runs. The arguments name the packages to preload."""

import asyncio
import builtins
import faulthandler
import json
import os
import site
import sys
import threading

from . import calls, figures, heap, native, network, processes, report, tools, warm
from .ending import Ending
from .runner import Runner


def _set_up() -> None:
    for name in ("LD_LIBRARY_PATH", "GLIBC_TUNABLES"):
        os.environ.pop(name, None)
    site.addsitedir(os.path.join(os.path.dirname(os.__file__), "site-packages"))
    faulthandler.enable(os.open("/dev/crash", os.O_WRONLY), all_threads=False)
    threading.excepthook = report.print_thread_failure
    processes.install()
    figures.install()
    network.install()
    vars(builtins).update(asyncio=asyncio, json=json, call_tool=tools.call_tool, ToolError=calls.ToolError)
    vars(builtins).update(http_get=network.http_get, http_post=network.http_post)


def serve() -> None:
    host_fd = native.open_channel()
    packages = sys.argv[1:]
    sys.argv[:] = ["<code>"]
    _set_up()
    warm.up(packages, host_fd)
    calls.line()
    native.adopt(Runner(Ending(host_fd)))
    heap.settle()
    native.serve()
