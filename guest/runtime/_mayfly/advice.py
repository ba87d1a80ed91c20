"""Adds a note to the errors that come from not knowing this sandbox, so that a model's next try works."""

import contextlib
import json
import os

from . import tools

_MANIFEST = "/mayfly/manifest.json"


def _about_file(error: FileNotFoundError) -> str | None:
    if isinstance(error.filename, (str, os.PathLike)):
        path = os.fsdecode(error.filename)
        for name in (path.lstrip("/"), os.path.basename(path)):
            if name and os.path.exists(found := os.path.join("/input", name)):
                return f"Input files are under /input: did you mean {os.path.normpath(found)!r}?"
    return None


def _about_module() -> str:
    with open(_MANIFEST, encoding="utf-8") as file:
        packages = [package.split()[0] for package in json.load(file)["packages"]]
    return f"Nothing can be installed here. There is only {', '.join(['the standard library', *packages])}."


def add_to(error: BaseException) -> None:
    """The code may have broken anything that this needs, and its error matters more than the note."""
    with contextlib.suppress(Exception):
        if hasattr(error, "__notes__"):
            return
        if isinstance(error, ModuleNotFoundError):
            error.add_note(_about_module())
        elif isinstance(error, NameError) and error.name in tools.declared:
            error.add_note(f"That tool has no function of its own. Use call_tool({error.name!r}, ...).")
        elif isinstance(error, FileNotFoundError) and (note := _about_file(error)):
            error.add_note(note)
