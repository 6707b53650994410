"""Plays a scenario of tests/program in a real Blender window, with the built extension installed, or opens a page."""

from __future__ import annotations

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from environment import ROOT

PATIENCE_S = 300
SCREEN = ("1920", "1080")
SCENARIOS = ROOT / "tests" / "program"
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]


def browse(page: Path, *options: str) -> str:
    """Opens a page in headless Chromium, and returns what that prints."""
    command = ["chromium", "--headless", "--disable-gpu", *OFFLINE, f"--user-data-dir={page.parent / 'chromium'}"]
    command += ["--no-sandbox"] * (os.geteuid() == 0)  # it does not start as root otherwise
    return subprocess.run(
        [*command, *options, page.as_uri()], capture_output=True, text=True, timeout=PATIENCE_S
    ).stdout


class Blender:
    """The program that BLENDER names, with a user folder of its own and these environment variables."""

    def __init__(self, archive: Path, user: Path, **variables: str) -> None:
        self._variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        self._variables |= {"BLENDER_USER_RESOURCES": str(user), "LIBGL_ALWAYS_SOFTWARE": "1", **variables}
        user.mkdir(exist_ok=True)
        self("-c", "extension", "install-file", "-r", "user_default", "-e", archive)

    def __call__(
        self, *arguments: object, before: tuple[str, ...] = (), **more: str
    ) -> subprocess.CompletedProcess[str]:
        command = [*before, os.environ["BLENDER"], *map(str, arguments)]
        return subprocess.run(command, env=self._variables | more, capture_output=True, text=True, timeout=PATIENCE_S)

    def play(self, scenario: str, file: Path, folder: Path) -> dict[str, Any]:
        """Plays a function of scenarios.py, or "topic.function" of scenarios_topic.py, and returns what it saw.

        Its screenshots are in the folder.
        """
        topic, _, function = scenario.rpartition(".")
        script = SCENARIOS / (f"scenarios_{topic}.py" if topic else "scenarios.py")
        done = self(
            *("-noaudio", "--enable-event-simulate", "-p", 0, 0, *SCREEN, file, "--python", script),
            before=("xvfb-run", "-a", "-s", f"-screen 0 {'x'.join(SCREEN)}x24"),
            SCENARIO=function,
            SCENARIO_OUTPUT=str(folder),
        )
        log = done.stdout + done.stderr
        assert "Traceback" not in log and (folder / "seen.json").exists(), log
        seen = json.loads((folder / "seen.json").read_text())
        assert seen.get("finished"), log
        return dict(seen)
