#!/usr/bin/env python3
"""Writes the extension to dist/motion_quality-<version>.zip. Needs pip, which gets the bundled wheels."""

import subprocess
import sys
import tempfile
import tomllib
import zipfile
from pathlib import Path

from environment import ROOT

SHIPPED = (".py", ".css", ".js", ".json")
PIP_ONLY = ("__main__.py", "batch/cluster.py")  # the extensions platform allows no network use and no threads


def build(folder: Path = ROOT / "dist") -> Path:
    """Blender wants the manifest beside `__init__.py`, so the package's contents are the top of the zip."""
    manifest, package = ROOT / "blender_manifest.toml", ROOT / "motion_quality"
    declared = tomllib.loads(manifest.read_text(encoding="utf-8"))
    files = {path.relative_to(package).as_posix(): path for path in package.rglob("*") if path.suffix in SHIPPED}
    files = {name: path for name, path in files.items() if name not in PIP_ONLY}
    files |= {path.name: path for path in (manifest, ROOT / "LICENSE")}
    folder.mkdir(parents=True, exist_ok=True)
    target = folder / f"motion_quality-{declared['version']}.zip"
    with tempfile.TemporaryDirectory() as downloads:
        files |= {wheel.as_posix(): download(wheel.name, Path(downloads)) for wheel in map(Path, declared["wheels"])}
        with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            for name, path in sorted(files.items()):
                archive.write(path, name)
    return target


def download(wheel: str, folder: Path) -> Path:
    """Gets the wheel of this file name, which starts with the package and its version."""
    options = ["--quiet", "--disable-pip-version-check", "--no-deps", "--only-binary=:all:", "--dest", str(folder)]
    pinned = "==".join(wheel.split("-")[:2])
    subprocess.run([sys.executable, "-m", "pip", "download", *options, pinned], check=True, stdout=sys.stderr)
    return folder / wheel


if __name__ == "__main__":
    print(build())
