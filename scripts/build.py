#!/usr/bin/env python3
"""Writes the extension to dist/motion_quality-<version>.zip. Needs only the standard library."""

import tomllib
import zipfile
from pathlib import Path

from environment import ROOT

SHIPPED = (".py", ".css", ".js", ".json")


def build(folder: Path = ROOT / "dist") -> Path:
    """Blender wants the manifest beside `__init__.py`, so the package's contents are the top of the zip."""
    manifest, package = ROOT / "blender_manifest.toml", ROOT / "motion_quality"
    version = tomllib.loads(manifest.read_text(encoding="utf-8"))["version"]
    files = {path.relative_to(package).as_posix(): path for path in package.rglob("*") if path.suffix in SHIPPED}
    files |= {path.name: path for path in (manifest, ROOT / "LICENSE")}
    folder.mkdir(parents=True, exist_ok=True)
    target = folder / f"motion_quality-{version}.zip"
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for name, path in sorted(files.items()):
            archive.write(path, name)
    return target


if __name__ == "__main__":
    print(build())
