"""The built zip, installed in a real Blender program with a user folder of its own."""

import json
import os
import subprocess
from pathlib import Path

import pytest

import build

PATIENCE_S = 300
SCREEN = ("1600", "1000")


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    return build.build(tmp_path_factory.mktemp("dist"))


@pytest.fixture(scope="session")
def blender(archive, tmp_path_factory):
    program = os.environ.get("BLENDER") or pytest.fail("Set BLENDER to the Blender program", pytrace=False)
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    variables |= {"BLENDER_USER_RESOURCES": str(tmp_path_factory.mktemp("user")), "LIBGL_ALWAYS_SOFTWARE": "1"}

    def call(*arguments, before=(), **more):
        command = [*before, program, *map(str, arguments)]
        return subprocess.run(command, env=variables | more, capture_output=True, text=True, timeout=PATIENCE_S)

    call("-c", "extension", "install-file", "-r", "user_default", "-e", archive)
    return call


@pytest.fixture(scope="session")
def play(blender, tmp_path_factory):
    """Runs a function of scenarios.py in a window. Gives what it saw, and the folder of its screenshots."""

    def run(scenario, file):
        folder = tmp_path_factory.mktemp(scenario)
        script = Path(__file__).with_name("scenarios.py")
        done = blender(
            *("-noaudio", "--enable-event-simulate", "-p", 0, 0, *SCREEN, file, "--python", script),
            before=("xvfb-run", "-a", "-s", f"-screen 0 {'x'.join(SCREEN)}x24"),
            SCENARIO=scenario,
            SCENARIO_OUTPUT=str(folder),
        )
        log = done.stdout + done.stderr
        assert "Traceback" not in log, log
        seen = json.loads((folder / "seen.json").read_text())
        assert seen.get("finished"), log
        return seen, folder

    return run
