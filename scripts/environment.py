"""Makes the virtual environments that the other scripts run in. Needs only the standard library."""

from __future__ import annotations

import os
import subprocess
import sys
import time
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent.parent
SETUP_FAILED = 2  # 1 would read as "defects found"
LOCK_POLL_S = 0.5
THREE = "three@>=0.170 <0.200"  # plays our exports in a test


def requirements(*extras: str) -> list[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    return [*project["dependencies"], *(each for extra in extras for each in project["optional-dependencies"][extra])]


def ensure(wanted: Sequence[str], name: str = ".venv") -> Path:
    """The Python of an environment in the checkout that has these requirements."""
    folder = ROOT / name
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    record = folder / "installed-requirements.txt"

    def installed() -> set[str]:
        return set(record.read_text(encoding="utf-8").splitlines()) if record.exists() and python.exists() else set()

    if installed().issuperset(wanted):
        return python
    folder.mkdir(exist_ok=True)
    with _alone(folder / "setup.lock"):
        if not (present := installed()).issuperset(wanted):
            print(f"Setting up {folder}; Blender's wheel is about 400 MB.", file=sys.stderr)
            if not present:
                step([sys.executable, "-m", "venv", str(folder)])
            options = ["--quiet", "--disable-pip-version-check", "--no-compile"]  # most modules are never loaded
            step([str(python), "-m", "pip", "install", *options, *wanted])
            record.write_text("\n".join(sorted({*present, *wanted})), encoding="utf-8")
    return python


def for_blender(version: str) -> Path:
    """A test environment of its own for one Blender version, such as "4.2"."""
    others = [each for each in requirements("test") if not each.startswith("bpy")]
    return ensure([*others, f"bpy=={version}.*"], f".venv-{version}")


def with_three() -> Path:
    """A folder in the checkout whose node_modules has three.js. It needs npm."""
    folder = ROOT / ".venv-node"
    if not (folder / "node_modules" / "three" / "package.json").exists():
        folder.mkdir(exist_ok=True)
        step(
            [
                "npm",
                "install",
                "--prefix",
                str(folder),
                "--no-save",
                "--no-package-lock",
                "--no-audit",
                "--no-fund",
                THREE,
            ]
        )
    return folder


def run(python: Path, arguments: Sequence[str]) -> NoReturn:
    """Hands over to the environment's Python, with the checkout importable."""
    variables = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, (ROOT, ROOT / "scripts")))}
    if variables.pop("PYTHONDONTWRITEBYTECODE", None):  # compiling takes a second of each run; the checkout stays clean
        variables.setdefault("PYTHONPYCACHEPREFIX", str(python.parents[1] / "bytecode"))
    command = [str(python), "-P", *arguments]
    if os.name == "nt":  # there, exec does not wait for the new program
        sys.exit(subprocess.call(command, env=variables))
    os.execve(python, command, variables)


def step(command: list[str]) -> None:
    if subprocess.call(command, stdout=sys.stderr):
        print(f"Set-up failed at: {' '.join(command)}", file=sys.stderr)
        sys.exit(SETUP_FAILED)


@contextmanager
def _alone(path: Path) -> Iterator[None]:
    """Parallel first runs take turns. The system frees the lock of a run that is killed."""
    with path.open("w") as lock:
        while True:
            try:
                if sys.platform == "win32":
                    import msvcrt

                    msvcrt.locking(lock.fileno(), msvcrt.LK_NBLCK, 1)
                else:
                    import fcntl

                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except (BlockingIOError, PermissionError):
                time.sleep(LOCK_POLL_S)
        yield
