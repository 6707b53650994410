"""From a take without a root bone to a .glb, which three.js plays with root motion."""

import json
import subprocess
from pathlib import Path

import bpy
import numpy as np
import pytest

import cycling
import environment
from blank import empty_scene
from cycling import LAP
from example import character, defects, gait
from keyed import wander
from motion_quality import api
from motion_quality.blender.animation import actions
from motion_quality.core.math.arrays import from_planar, planar

pytestmark = pytest.mark.program

RATE = 60  # so that half of the poses lie between keys
QUICK = api.Settings(only=["pop", "foot_slide"])


def named(rig, name):
    (track := actions.active_track(rig)).action.name = name
    return track


def curve(degrees):
    """One lap along an arc, on which the balls stay where they land."""
    radius, straight = gait.STRIDE_M / np.radians(degrees), planar(cycling.lap_from(0).world()[0])
    turns = np.exp(-1j * straight.imag / radius)
    bent = (straight.real - radius) * turns
    nudges = from_planar((bent - bent[:, :1]) / turns[:, :1] - (straight - straight[:, :1]))
    by_side = {side: lambda _, side=side: nudges[:, gait.NAMES.index(f"Toe.{side}")] for side in gait.SIDES}
    return cycling.curved(gait.walk(30, gait.CYCLE_S, by_side), degrees)


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """Gives the (poses, bones, 3) meters, with Y up, of clips that play one after another, and the clips' extras."""
    empty_scene()
    sliding = gait.walk(30, 2, {"L": lambda times: np.outer(0.025 * np.sin(5 * times), gait.Y)})
    rig = character.rig(defects.turned(sliding, "UpperArm.R", np.outer(2 * sliding.times**2, gait.X)))
    character.skin(rig)
    named(rig, "Take")
    api.make_loop_armature(rig, frames=(1, LAP + 1), settings=QUICK)
    api.root_motion_armature(rig, to="root", settings=QUICK)
    api.reduce_keys_armature(rig, settings=QUICK)
    tracks = [named(rig, "Walk")]
    for name, walk in (("Curve", curve(30)), ("Hurry", cycling.lap_from(0.5, 25))):
        actions.assign(rig, cycling.added(rig, character.rig, walk, f"{name} Take"))
        bpy.context.scene.render.fps = 30
        api.root_motion_armature(rig, to="root", turn=True, settings=QUICK)
        tracks.append(named(rig, name))
    rig.animation_data.action, rig.animation_data.use_nla = None, True
    cycling.strip(rig, tracks[0], 1, 2)
    cycling.strip(rig, tracks[2], 2 * LAP - 11, 2, blend_in=12)
    api.fix_armature(rig, settings=QUICK)
    tracks.append(named(rig, "Joined"))
    path = tmp_path_factory.mktemp("three") / "walker.glb"
    file = api.export_clips(rig, output=path, actions=[track.action for track in tracks], settings=QUICK)
    assert [clip.conversion.is_damaged for clip in file.clips] == [False] * 4

    def play(*clips):
        script = Path(__file__).with_name("play_in_three.mjs")
        command = ["node", script, environment.with_three(), path, str(RATE), "root", *clips]
        seen = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=60).stdout)
        return np.stack([seen["places"][name] for name in gait.NAMES], axis=1), seen["extras"]

    return play


def slides(places):
    """The cm that each ball wanders while it is down, without the frames in which it lands and lifts."""
    found = []
    for ball in (places[:, gait.NAMES.index(name)] for name in ("Toe.L", "Toe.R")):
        is_down = ball[:, 1] < gait.HEADS[gait.NAMES.index("Toe.L"), 2] + 0.004
        stances = np.split(ball, np.flatnonzero(np.diff(is_down)) + 1)[int(not is_down[0]) :: 2]
        found += [wander(stance[2:-2]) for stance in stances if len(stance) > RATE / 5]
    return found


@pytest.mark.parametrize(("clip", "degrees"), [("Walk", 0), ("Curve", 90)])
def test_the_feet_hold_over_three_laps(played, clip, degrees):
    places, _ = played(clip, clip, clip)
    assert len(slides(places)) >= 6 and max(slides(places)) < 1
    laps = np.diff(places[:: 2 * LAP, 0], axis=0)
    assert np.linalg.norm(laps, axis=1) == pytest.approx([gait.STRIDE_M] * 3, rel=0.03)
    assert np.degrees(np.arctan2(laps[-1, 0], laps[-1, 2])) == pytest.approx(degrees * 5 / 6, abs=1)


def test_nothing_jumps_between_joined_clips(played):
    def jolt(places):
        return np.linalg.norm(np.diff(places, 2, axis=0), axis=2).max(axis=0)

    places, _ = played("Walk", "Joined")
    assert (jolt(places) < 1.5 * np.maximum(jolt(played("Walk")[0]), jolt(played("Hurry")[0])) + 0.001).all()
    assert len(slides(places)) >= 8 and max(slides(places)) < 1
    assert np.diff(places[:, 0, 2]).min() * RATE > 0.8 * cycling.SPEED


def test_the_footsteps_come_with_the_clip(played):
    steps = played("Walk")[1]["Walk"]["footsteps"]
    landed = {step["bone"]: (step["time"] + 0.1) % gait.CYCLE_S - 0.1 for step in steps}
    assert len(steps) == 2 and landed == pytest.approx({"Foot.L": 0, "Foot.R": gait.CYCLE_S / 2}, abs=0.07)
