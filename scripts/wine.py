"""Sets up Windows' own Python and Blender wheel under Wine. Needs `wine` and `micromamba` on x86-64 Linux."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Sequence

import environment

HOME = environment.ROOT / ".venv-wine"
PYTHON = "3.11"
LIBRARIES = [name for name in environment.requirements() if not name.startswith(("bpy", "numpy"))]
WANTED = ("bpy==4.5.*", "numpy>=1.26,<2", *LIBRARIES, "pytest>=8,<10", "hypothesis>=6.100,<7")


def run(arguments: Sequence[str]) -> int:
    """Runs that Python, and returns its exit status. No process of Wine's outlasts the call."""
    python, is_ready = HOME / "python", HOME / "installed-requirements.txt"
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")} | {
        "WINEPREFIX": str(HOME / "prefix"),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=;ucrtbase=n,b",  # no .NET; Microsoft's C library
        "WINEPATH": f"Z:{python / 'Library' / 'bin'}",
        "PYTHONPYCACHEPREFIX": "C:\\bytecode",
        "SECOND_DRIVE": "D:\\",
        "DISPLAY": "",
        "LC_ALL": "C.UTF-8",  # of the file names on this side
    }
    if not is_ready.exists() or is_ready.read_text().split() != list(WANTED):
        print(f"Setting up {HOME}; Blender's wheel is about 400 MB.", file=sys.stderr)
        create = ["micromamba", "create", "--yes", "--quiet", "--platform", "win-64", "--channel", "conda-forge"]
        environment.step([*create, "--prefix", str(python), f"python={PYTHON}"])
        foreign = ["--platform", "win_amd64", "--python-version", PYTHON, "--only-binary", ":all:", "--upgrade"]
        target = ["--target", str(python / "Lib" / "site-packages"), "--no-compile", "--quiet"]
        environment.step([sys.executable, "-m", "pip", "install", *foreign, *target, *WANTED])
        is_ready.write_text("\n".join(WANTED))
    # Under Wine, Python cannot start with its output going to a file, so that passes through a pipe.
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as relay:

        def call(*command: str) -> int:
            return subprocess.call(
                command, env=variables, stdin=subprocess.DEVNULL, stdout=relay.stdin, stderr=relay.stdin
            )

        try:
            if not (second_drive := HOME / "prefix" / "dosdevices" / "d:").exists():
                call("wine", "wineboot", "--init")
                (HOME / "drive_d").mkdir(exist_ok=True)
                second_drive.symlink_to(HOME / "drive_d")
            return call("wine", str(python / "python.exe"), *arguments)
        finally:
            call("wineserver", "--kill")
