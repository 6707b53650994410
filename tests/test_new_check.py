"""A check is one file and one line: a copy of the package gets a toy check, which then shows everywhere."""

import json
import os
import shutil
import subprocess
import sys

from walks import EXAMPLE, ROOT

TOY = """
from ..data.hit import Hit
from ..drawing import illustration
from .base import Check

CHECK = Check(
    id="toy", label="Toy Check", group="Time", color=(1.0, 0.0, 0.0), finds="A plaything",
    method="Flags ten samples.", false_alarms="All.", advice="Play.", unit="cm", limit=1.0,
    profile_limits={"game": 2.0}, limit_reason="None.", error_at=9.0, illustrate=illustration.trail,
    detect=lambda subject, limit, causes: [Hit(0, slice(10, 20), 15, 5.0, "Toys around", (0,))],
    measure=lambda subject, hit: 5.0,
)
"""

LOOK = """
import json, os, sys
import bpy
import motion_quality
from motion_quality import api
from motion_quality.blender.storage import stored
from motion_quality.core import checks
from motion_quality.core.data.report import FileReport
from motion_quality.formats.reports import report_json, report_text
from motion_quality.formats.reports.html import library
from motion_quality.ui.overlay import colors
from motion_quality.ui.state import options, results, rows

motion_quality.register()
bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
bpy.ops.motion_quality.analyze()
result = results.shown(bpy.context)
listed = [result.report.findings[at] for at in rows.listed(result, options.listing(bpy.context))]
toy = next(each for each in listed if each.check == "toy")
files = [FileReport(path="walk", clips=(result.report,))]
as_game = api.check_armature(bpy.context.object, settings=api.Settings(profile="game", only=["toy"]))
seen = {
    "row": [rows.kind("toy"), colors.of_kind("toy")],
    "limit_field": hasattr(stored.of(bpy.context.scene), "limit_toy"),
    "lines": len(checks.illustrate(result.analysis.subject, toy).lines),
    "game_limit": next(each.limit for each in as_game.findings if each.check == "toy"),
    "explain": api.explain("toy"),
    "reports": [report_text.dumps(files), report_json.dumps(files), "".join(library.chunks(files))],
}
with open(sys.argv[2], "w") as file:
    json.dump(seen, file)
os._exit(0)
"""


def test_a_toy_check_shows_in_the_panel_in_explain_and_in_the_reports(tmp_path):
    folder = shutil.copytree(ROOT / "motion_quality", tmp_path / "motion_quality") / "core" / "checks"
    (folder / "toy.py").write_text(TOY)
    registry = folder / "__init__.py"
    registry.write_text(registry.read_text().replace("_MODULES = (\n", '_MODULES = (\n    "toy",\n'))
    command = [sys.executable, "-c", LOOK, EXAMPLE, "seen.json"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path)}, check=True)
    seen = json.loads((tmp_path / "seen.json").read_text())
    assert seen["row"] == ["Toy Check", [1, 0, 0]]
    assert (seen["limit_field"], seen["lines"], seen["game_limit"]) == (True, 3, 2)
    assert "A plaything" in seen["explain"]
    assert ["Toys around" in report for report in seen["reports"]] == [True] * 3
    assert '"toy":["Toy Check",[255,0,0]]' in seen["reports"][2]
