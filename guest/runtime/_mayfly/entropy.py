"""Reseeds the random generators that a snapshot holds, which would be the same in every clone."""

import _random
import ctypes
import gc
import os
import random
import struct
import sys
from collections.abc import Callable
from typing import Any

from . import native

_python_generators: list[Any] = []
_numpy_generators: list[Any] = []


def _state_address(generator: _random.Random) -> int:
    words = struct.pack("624I", *_random.Random.getstate(generator)[:-1])
    return id(generator) + ctypes.string_at(id(generator), _random.Random.__basicsize__).index(words)


def find_generators() -> None:
    """Finds those that packages made as they loaded, besides the one behind `random`'s functions."""
    objects = gc.get_objects()
    for item in objects:
        if issubclass(type(item), random.Random) and not isinstance(item, random.SystemRandom):
            _python_generators.append(item)
            item.gauss_next = None
            native.add_twister(_state_address(item))
    if numpy := sys.modules.get("numpy.random"):
        shared = numpy.get_bit_generator() if hasattr(numpy, "get_bit_generator") else None
        _numpy_generators[:] = [
            item for item in objects if issubclass(type(item), numpy.BitGenerator) and item is not shared
        ]


def _reseed_numpy() -> None:
    sys.modules["numpy.random.mtrand"].seed(memoryview(os.urandom(16)).cast("I"))
    for generator in _numpy_generators:
        generator.state = type(generator)().state


def numpy_reseeder() -> Callable[[], None] | None:
    return _reseed_numpy if "numpy.random.mtrand" in sys.modules else None


def reseed_fork() -> None:
    native.reseed_twisters()
    for generator in _python_generators:
        generator.gauss_next = None
    if reseed_numpy := numpy_reseeder():
        reseed_numpy()
