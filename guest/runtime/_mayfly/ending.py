"""What CPython does as a process ends, done only when a run has left something to do."""

import atexit
import contextlib
import fcntl
import gc
import io
import sys
import threading
import weakref
from collections.abc import Callable
from functools import partial
from typing import Any

from . import channel

# Code with one of these may leave work for the end that no probe shows: a buffer in front of a stream, or a
# destructor.
_STREAM_WORDS = ("fdopen", "open(1", "open(2", "/dev/std", ".fileno(", "TextIOWrapper", "BufferedWriter")
TELLTALE_WORDS = (*_STREAM_WORDS, "__del__")

_threading: Any = threading
_finalizers = vars(weakref.finalize)["_registry"]
_ncallbacks = atexit._ncallbacks
_replaced_streams: list[object] = []


class Ending:
    """Make it just before the snapshot: it takes what exists then as needing no ending."""

    def __init__(self, host_fd: int) -> None:
        self._open_writers = partial(fcntl.ioctl, host_fd, channel.IOCTL_OPEN_WRITERS)
        self._writers = self._open_writers()
        self._session_files: weakref.WeakSet[io.IOBase] = weakref.WeakSet()
        self._exit_functions = _ncallbacks()
        self._finalizers = len(_finalizers)

    def probes(self) -> list[Callable[[], object]]:
        """While each returns what it did at first, there is nothing to end. Two flush as they look."""
        counts = [held.__len__ for held in (_threading._active, _threading._limbo, _finalizers)]
        streams = [partial(vars(sys).get, name) for name in ("stdout", "stderr")]
        return [*counts, _ncallbacks, self._open_writers, *streams, sys.stdout.flush, sys.stderr.flush]

    def run_exit_functions(self) -> None:
        """Waits for the threads that are not daemons, then runs what `atexit` holds."""
        if len(_threading._active) > 1 or _threading._limbo:
            _threading._shutdown()
        if _ncallbacks() != self._exit_functions or len(_finalizers) != self._finalizers:
            atexit._run_exitfuncs()

    def release(self, namespace: dict[str, Any], text: str) -> None:
        """Freeing a large heap takes time, so the globals go only if that could have an effect."""
        if self._open_writers() != self._writers or any(map(text.__contains__, TELLTALE_WORDS)):
            _flush(_open_files())
            for name in reversed(list(namespace)):
                if not _may_serve_destructors(name, namespace.get(name)):
                    namespace.pop(name, None)
            gc.collect()
            _close(_open_files())
        flush_output()

    def flush_session(self, text: str) -> None:
        """Files stay open. The heap is searched only when there is one that it has not met."""
        writers = self._open_writers() - self._writers
        suspected = any(map(text.__contains__, _STREAM_WORDS))
        if writers > 0 or suspected or self._session_files:
            known = list(filter(_is_open_for_writing, self._session_files))
            if suspected or sum(isinstance(file, io.FileIO) and file.seekable() for file in known) < writers:
                known = _open_files()
                self._session_files.update(known)
            _flush(known)
        flush_output()
        if sys.stdout is not sys.__stdout__ or sys.stderr is not sys.__stderr__ or _any_output_is_closed():
            _renew_output()


def _any_output_is_closed() -> bool:
    try:
        return sys.stdout.closed or sys.stderr.closed
    except (AttributeError, ValueError):  # It is None, or detached from its buffer.
        return True


def _renew_output() -> None:
    """A run that closed, wrapped or replaced a stream must not silence the session's later runs."""
    for fd, name, errors in ((1, "stdout", "surrogateescape"), (2, "stderr", "backslashreplace")):
        with contextlib.suppress(OSError):
            stream = io.TextIOWrapper(io.FileIO(fd, "w", False), "utf-8", errors, write_through=True)
            # Whoever holds the original, as a logging handler does, loses it when a wrapper is collected.
            _replaced_streams.append(getattr(sys, name))
            vars(sys).update({name: stream, f"__{name}__": stream})


def _may_serve_destructors(name: str, value: object) -> bool:
    return name.startswith("__") or isinstance(value, (type, type(sys), type(_flush), str, int, float))


def flush_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        try:  # noqa: SIM105, since this is on the path of most runs
            stream.flush()
        except Exception:
            pass


def _is_open_for_writing(file: io.IOBase) -> bool:
    try:
        return not file.closed and file.writable() and file.fileno() >= 0
    except Exception:
        return False


def _layer(file: io.IOBase) -> int:
    layers = (io.TextIOBase, io.BufferedIOBase, io.RawIOBase)
    rank = next((i for i, kind in enumerate(layers) if isinstance(file, kind)), 0)
    return 2 * rank + (type(file).__module__ == "_io")


def _open_files() -> list[io.IOBase]:
    """Those made since the snapshot, with each wrapper before what it wraps."""
    objects = gc.get_objects()
    kinds = {kind for kind in set(map(type, objects)) if issubclass(kind, io.IOBase)}
    return sorted(
        (item for item in objects if type(item) in kinds and _is_open_for_writing(item)), key=_layer
    )


def _flush(files: list[io.IOBase]) -> None:
    for file in sorted(files, key=_layer):
        with contextlib.suppress(Exception):
            file.flush()


def _close(files: list[io.IOBase]) -> None:
    for file in files:
        with contextlib.suppress(Exception):
            file.close()
