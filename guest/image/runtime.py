"""Stages Mayfly's own programs: the Python that hosts the user's code, and the JavaScript guest."""

import shutil
from pathlib import Path

import libraries
import manifest
from stage import JAVASCRIPT, RUNTIME, Stage

_SOURCE = Path(__file__).resolve().parents[1] / "runtime" / "_mayfly"


def stage_python(stage: Stage) -> None:
    shutil.rmtree(stage.path(RUNTIME), ignore_errors=True)
    stage.copy_tree(_SOURCE, RUNTIME)
    stage.write(f"{RUNTIME}/reserved_names.txt", "\n".join(manifest.reserved_names(stage)))
    stage.compile(RUNTIME)


def stage_library(stage: Stage, library: Path) -> None:
    stage.copy(library, f"{RUNTIME}/{library.name}")


def stage_javascript(stage: Stage, program: Path | None) -> None:
    stage.path(JAVASCRIPT).unlink(missing_ok=True)
    if program:
        stage.copy(program, JAVASCRIPT)
        libraries.stage_dependencies(stage, [program])
