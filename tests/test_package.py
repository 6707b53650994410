"""The pip package, installed outside the checkout."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from packaging.requirements import Requirement

import environment
from example import defects, gait
from walks import EXAMPLE, ROOT, write_bvh

pytestmark = pytest.mark.no_blender

WITHOUT_BPY = "import sys; sys.modules['bpy'] = None; from motion_quality.cli.main import main; sys.exit(main())"


@pytest.mark.parametrize(
    ("system", "machine", "pythons"),
    [
        ("linux", "x86_64", ["3.11", "3.13"]),
        ("linux", "aarch64", []),
        ("darwin", "arm64", ["3.11", "3.13"]),
        ("darwin", "x86_64", ["3.11"]),
        ("win32", "AMD64", ["3.11", "3.13"]),
        ("win32", "ARM64", ["3.11", "3.13"]),
        ("freebsd14", "amd64", []),
    ],
)
def test_pip_asks_for_blender_only_where_it_has_a_wheel(system, machine, pythons):
    markers = [each.marker for each in map(Requirement, environment.requirements()) if each.name == "bpy"]
    where = {"sys_platform": system, "platform_machine": machine}
    versions = ("3.11", "3.12", "3.13", "3.14")
    assert [own for own in versions for each in markers if each.evaluate(where | {"python_version": own})] == pythons


def test_the_wheel_has_all_it_needs_and_without_blender_explains_the_rest(tmp_path):
    shutil.copytree(ROOT / "motion_quality", tmp_path / "source" / "motion_quality")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path / "source")
    install = [
        "-m",
        "pip",
        "install",
        "-q",
        "--no-deps",
        "--no-compile",
        "--target",
        tmp_path / "site",
        tmp_path / "source",
    ]
    subprocess.run([sys.executable, *install], check=True)
    take = write_bvh(tmp_path / "walk.bvh", defects.spiked(gait.walk(30, 3), "Head", 1, 10))
    command = [sys.executable, "-c", WITHOUT_BPY, "audit", take, EXAMPLE, "--output", "audit", "--format", "json"]
    variables = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    files = {file["path"]: file for file in json.loads(done.stdout)["files"]}
    assert files[str(take)]["clips"][0]["checks"]["pop"] == {"status": "found"}
    assert (
        "needs Blender" in files[str(EXAMPLE)]["error"]
        and "function player" in (tmp_path / "audit/index.html").read_text()
    )
