"""A script for 0.2.0's API, operators and flags. It takes a .blend, a BVH with a pop, and a folder."""

import csv
import json
import subprocess
import sys

import bpy

from motion_quality import api


def use_the_api(take, folder):
    settings = api.Settings(skip=["floating"], limits={"foot_slide": 4}, profile="mocap")
    (file,) = api.check(take, settings=settings, jobs=1, cache=folder / "cache")
    (pop,) = [each for each in file.clips[0].findings if each.severity != "info"]
    assert (file.error, pop.check, pop.bone, pop.frame_worst, pop.fixes[0]) == (None, "pop", "Head", 31, "remove_pop")
    (fixed,) = api.fix([take], output=folder / "fixed.bvh", frames=(20, 40), strength=1.0, blend=0.1)
    assert [(each.fix, each.status) for each in fixed.clips[0].repairs] == [("remove_pop", "applied")]
    compared = api.compare(take, fixed.output, curves=True)
    assert ([each.check for each in compared.removed], len(compared.introduced)) == (["pop"], 0)
    assert json.loads(api.to_json(compared))["differences"]["rotation"]["worst_frame"] == 31
    assert "Head" in api.to_text([file]) and "<html" in api.to_html([file]) and "Limit" in api.explain("pop")


def use_the_operators(blend, folder):
    def warned():
        operators.export_report(filepath=str(folder / "panel.json"), format="JSON")
        (clip,) = json.loads((folder / "panel.json").read_text())["files"][0]["clips"]
        return {each["check"]: at for at, each in enumerate(clip["findings"]) if each["severity"] != "info"}

    bpy.ops.wm.open_mainfile(filepath=str(blend))
    operators = bpy.ops.motion_quality
    assert operators.analyze() == {"FINISHED"}
    found = warned()
    assert set(found) == {"foot_slide", "jitter", "ground_penetration", "pop", "freeze", "floating"}
    operators.show_finding(index=found["pop"])
    assert bpy.context.scene.frame_current == 175
    assert operators.fix(index=found["pop"], fix="BEST", go_on=False, strength=1.0) == {"FINISHED"}
    assert operators.fix_all(kind="foot_slide", frame_start=1, frame_end=100) == {"FINISHED"}
    assert operators.ignore(index=warned()["floating"]) == {"FINISHED"}
    assert set(warned()) == {"jitter", "ground_penetration", "freeze"}
    operators.revert(number=0)
    report = api.check_armature(bpy.context.object, settings=api.Settings(only=["pop", "floating"]))
    assert [[each.check for each in own] for own in (report.findings, report.ignored)] == [["pop"], ["floating"]]


def use_the_flags(take, folder):
    def command(*arguments):
        call = [sys.executable, "-m", "motion_quality", *map(str, arguments)]
        return subprocess.run(call, capture_output=True, text=True)

    known = "--baseline", folder / "known.json"
    assert command("check", take, *known, "--accept", "--quiet", "--unit", "cm", "--up", "Y").returncode == 0
    done = command("check", take, *known, "--only", "pop", "--fail-on", "info", "--format", "csv")
    assert [(row["status"], row["check"]) for row in csv.DictReader(done.stdout.splitlines())] == [("accepted", "pop")]
    assert command("audit", take, "--output", folder, "--trim", "--min-length", 0.5, "--shard", "1/1").returncode == 1
    assert (folder / "clean_ranges.csv").read_text().startswith("path,armature,action,frame_start,frame_end\n")


def main(blend, take, folder):
    use_the_api(take, folder)
    use_the_operators(blend, folder)
    use_the_flags(take, folder)
