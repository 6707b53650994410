"""The pip package, installed outside the checkout."""

import json
import os
import shutil
import subprocess
import sys

from example import defects, gait
from walks import EXAMPLE, ROOT, write_bvh

WITHOUT_BPY = "import sys; sys.modules['bpy'] = None; from motion_quality.cli.main import main; sys.exit(main())"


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
