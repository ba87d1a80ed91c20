"""Builds a guest image from the CPython that runs this script. launch.py starts it."""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

import archive
import manifest
import packages
import runtime
import trial
from stage import BuildError

import base


def _build(work: Path, options: argparse.Namespace) -> None:
    stage = base.staged(work, options.requirements)
    runtime.stage_python(stage)
    runtime.stage_library(stage, options.library)
    runtime.stage_javascript(stage, options.javascript)
    installed = packages.installed(stage)
    description = manifest.describe(stage, installed, options.preload)

    # The old image gives way by a rename, because a running service may have it mapped.
    output: Path = options.output
    partial = output.with_name(f".{output.name}.{os.getpid()}")
    try:
        archive.write(stage, json.dumps(description, indent=1).encode(), partial)
        if options.mayfly:
            titles = {module: f"{each.name} {each.version}" for each in installed for module in each.modules}
            trial.load_all(options.mayfly, partial, dict.fromkeys(options.preload, "--preload") | titles)
            if options.javascript:
                trial.start_javascript(options.mayfly, partial)
        partial.replace(output)
    finally:
        partial.unlink(missing_ok=True)
    names = ", ".join(snapshot["name"] for snapshot in description["snapshots"])
    print(f"Wrote {output} ({output.stat().st_size >> 20} MiB; snapshots: {names})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requirements", type=Path, default=Path(__file__).with_name("requirements.txt"))
    parser.add_argument(
        "--preload", action="append", default=[], help="a further module for the last snapshot"
    )
    parser.add_argument("--output", type=Path, default=Path("mayfly-image.tar"))
    parser.add_argument("--python", help="the interpreter that is running this")
    parser.add_argument("--library", type=Path, required=True, help="the C part of the Python runtime")
    parser.add_argument("--javascript", type=Path, help="the JavaScript runtime to include")
    parser.add_argument("--mayfly", type=Path, help="the program with which to try the image")
    parser.add_argument("--cache", type=Path, help="a directory that keeps the slow part between builds")
    options = parser.parse_args()
    try:
        if not os.access(options.output.parent, os.W_OK) or options.output.is_dir():
            raise BuildError(f"cannot write {options.output}: name a file in a directory that exists")
        if odd := [name for name in options.preload if not all(map(str.isidentifier, name.split(".")))]:
            raise BuildError(f"--preload takes the name of one module, such as scipy.stats, not {odd[0]!r}")
        with tempfile.TemporaryDirectory(prefix="mayfly-image-") as scratch:
            _build(options.cache or Path(scratch), options)
    except (BuildError, OSError) as error:
        sys.exit(f"mayfly image build: {error}")
