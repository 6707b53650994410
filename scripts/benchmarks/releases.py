"""`check` and `fix` of a character with many short actions, as whole processes, against an earlier commit."""

from __future__ import annotations

import compileall
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZipFile

import bpy

from environment import ROOT

from .actions import character_with_actions
from .measuring import Figure, faster, seconds

TIMES_AS_FAST = {"check": 3, "fix": 2}


def against(folder: Path, commit: str, character: Path | None) -> Iterator[Figure]:
    earlier, archive = folder / "earlier", folder / "earlier.zip"
    subprocess.run(["git", "archive", "--output", archive, commit, "motion_quality"], cwd=ROOT, check=True)
    with ZipFile(archive) as files:
        files.extractall(earlier)
    for checkout in (earlier, ROOT):
        compileall.compile_dir(checkout / "motion_quality", quiet=1)  # as an installation does
    if character is None:
        character_with_actions()
        character = folder / "mannequin.blend"
        bpy.ops.wm.save_as_mainfile(filepath=str(character))
    for command, bar in TIMES_AS_FAST.items():
        output = ["--output", str(folder / f"fixed{character.suffix}")] if command == "fix" else []
        arguments = [command, str(character.resolve()), "--all-actions", *output]
        then, now = (_timed(checkout, arguments) for checkout in (earlier, ROOT))
        yield faster(f"{command} of {character.stem}, against {commit}", then, now, bar)


def _timed(checkout: Path, arguments: list[str]) -> float:
    def run() -> None:
        command = [sys.executable, "-P", "-m", "motion_quality", *arguments]
        done = subprocess.run(command, env={**os.environ, "PYTHONPATH": str(checkout)}, capture_output=True, text=True)
        assert done.returncode < 2, done.stderr

    return seconds(run, 1)
