"""The functions of guest/runtime/python."""

import os
from collections.abc import Callable
from ctypes import PYFUNCTYPE, PyDLL, c_char_p, c_int, c_size_t, c_uint, c_void_p, py_object
from typing import Any

_library = PyDLL(os.path.join(os.path.dirname(__file__), "mayfly-python.so"))


def _function(name: str, result: Any, *parameters: Any) -> Any:
    return PYFUNCTYPE(result, *parameters)((name, _library))


open_channel: Callable[[], int] = _function("runs_open", c_int)
adopt: Callable[[object], int] = _function("runs_adopt", c_int, py_object)
run: Callable[[object, int, int, int], bytes] = _function(
    "runs_run", py_object, c_char_p, c_size_t, c_size_t, c_uint
)
serve: Callable[[], None] = _function("runs_serve", None)
add_twister: Callable[[int], int] = _function("twisters_add", c_int, c_void_p)
reseed_twisters: Callable[[], None] = _function("twisters_reseed", None)
remember: Callable[[str, str], int] = _function("source_remember", c_int, py_object, py_object)
