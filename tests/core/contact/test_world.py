"""Ground meshes, skins, supports other than feet, and rigs that are carried or far away."""

from dataclasses import replace

import bpy
import numpy as np
import pytest

import scenes
from example import character, defects, gait
from example.gait import X, Y, Z, ease
from keyed import heads
from motion_quality import api
from motion_quality.core.math import quaternion
from motion_quality.ui.state import results, watch
from scenes import assert_found_and_fixed, warnings_of
from walks import check, defects_in, kinds

SOUND = gait.walk(30, 4)
SLIDING = gait.walk(30, 4, {"L": defects.slide("L", 1, 0.07)})
SLIDE = [("foot_slide", "Foot.L")]
PLANTED = np.arange(42, 57)
RISE, CROUCH = 0.12, 0.06


def stairs(damage=0.0, with_mesh=True):
    """Each footfall is one stair up. The left foot's second goes `damage` into its stair."""

    def climb(side):
        def nudge(times):
            step, phase = np.divmod(times / gait.CYCLE_S - (side == "R") / 2, 1)
            height = RISE * (2 * step + (side == "R") + 2 * ease(phase, gait.TOE_OFF, 0.84))
            height += 0.08 * (ease(phase, gait.TOE_OFF, 0.7) - ease(phase, 0.76, 0.95))
            dip = damage * (side == "L") * (ease(times, 1.0, 1.2) - ease(times, 1.95, 2.15))
            return np.outer(height - dip + CROUCH - RISE * (2 * times / gait.CYCLE_S - 1.25), Z)

        return nudge

    walk = gait.walk(30, 4, {side: climb(side) for side in gait.SIDES})
    for step in range(-1, 9) if with_mesh else ():
        front = -0.25 - step * gait.STRIDE_M / 2
        scenes.box(f"Stair {step}", (-1, front - 0.25, -1), (1, front + 0.325, RISE * step))
    return character.rig(
        replace(walk, root=walk.root + np.outer(RISE * (2 * walk.times / gait.CYCLE_S - 1.25) - CROUCH, Z))
    )


def test_a_foot_in_a_stair(scene):
    _, before = assert_found_and_fixed(
        lambda bad: stairs(0.06 * bad), [("ground_penetration", "Foot.L")], ["Toe.L"], 1.5, PLANTED
    )
    assert "Stair 2" in before.body.ground


def test_unseen_stairs_are_no_floating_and_no_foot_is_pulled_down(scene):
    rig = stairs(with_mesh=False)
    report = api.fix_armature(rig)
    assert (report.repairs, defects_in(report), "unseen steps" in report.notes[0]) == ((), [], True)


@pytest.mark.parametrize(
    ("walk", "expected"),
    [
        (SLIDING, SLIDE),
        (defects.raised(SOUND, 1.5, 1.7, -0.07), [("ground_penetration", None)]),
        (defects.raised(SOUND, 1.3, 2.1, 0.1, blend=0.3), [("floating", None)]),
    ],
)
def test_a_slope(scene, walk, expected):
    def make(damaged):
        bones, ground = scenes.bones_of(walk if damaged else SOUND), scenes.floor()
        tilt = quaternion.from_rotation_vector(np.array([-0.2, 0.15, 0]))
        ground.rotation_mode, ground.rotation_quaternion = "QUATERNION", tilt
        tilted = (
            replace(b, positions=quaternion.rotate(tilt, b.positions), turns=quaternion.multiply(tilt, b.turns))
            for b in bones.values()
        )
        return scenes.build(dict(zip(bones, tilted, strict=True)))

    assert_found_and_fixed(make, expected, ["Toe.L"], within_cm=2.8 if expected != SLIDE else 1, frames=PLANTED)


def test_rolling_terrain(scene):
    def height(y):
        return 0.15 * np.sin(1.1 * y)

    def make(damaged):
        bpy.ops.mesh.primitive_grid_add(x_subdivisions=2, y_subdivisions=200, size=14)
        for vertex in bpy.context.object.data.vertices:
            vertex.co.z = height(vertex.co.y)
        bones = scenes.bones_of(defects.raised(SOUND, 1.5, 1.7, -0.07 * damaged))
        for name, bone in bones.items():
            is_leg = name.startswith(("Foot", "Toe"))
            y = bone.positions[:, 1] if is_leg else SOUND.root[:, 1]
            turns = quaternion.multiply(gait.about(X, np.arctan(0.165 * np.cos(1.1 * y)) * is_leg), bone.turns)
            bones[name] = replace(
                bone, positions=bone.positions + np.outer(height(y) - 0.05 * (not is_leg), Z), turns=turns
            )
        for side in gait.SIDES:
            names = [f"{part}.{side}" for part in ("Thigh", "Shin", "Foot")]
            rest = np.array([bones[name].head for name in names])
            bones |= scenes.limb(names[:2], "Hips", rest, bones[names[0]].positions, bones[names[2]].positions, -Y)
        return scenes.build(bones)

    assert_found_and_fixed(make, [("ground_penetration", None)], ["Toe.L"], within_cm=1.5, frames=PLANTED)


@pytest.mark.parametrize("is_seen", [True, False])
def test_a_moving_platform_or_an_unseen_carrier(scene, is_seen):
    def make(damaged):
        rig = character.rig(SLIDING if damaged else SOUND)
        rig.parent = carrier = scenes.floor() if is_seen else bpy.data.objects.new("Cart", None)
        scenes.key(carrier, "location", np.outer(SOUND.times, [0.8, 0, 0]) + np.outer(np.sin(SOUND.times), 0.3 * Z))
        scenes.key(carrier, "rotation_euler", np.outer(SOUND.times, 0.1 * Z))
        return rig

    assert_found_and_fixed(make, SLIDE, ["Toe.L"], frames=PLANTED)


def test_a_foot_that_stays_while_its_platform_moves_slides(scene):
    rig, platform = character.rig(SOUND), scenes.floor()
    scenes.key(platform, "location", np.outer(ease(SOUND.times, 1.4, 1.7), 0.08 * X))
    assert warnings_of(rig) == SLIDE


@pytest.mark.parametrize("way", ["parent", "path"])
def test_a_cycle_that_is_carried_along(scene, way):
    def make(damaged):
        walk = SLIDING if damaged else SOUND
        rig = character.rig(replace(walk, root=walk.root * [1, 0, 1]))
        if way == "parent":
            rig.parent = bpy.data.objects.new("Mover", None)
            scenes.key(rig.parent, "location", walk.root * Y)
            return rig
        line = bpy.data.curves.new("Path", "CURVE")
        line.dimensions, line.use_path, points = "3D", True, line.splines.new("POLY").points
        points.add(1)
        points[1].co = (0, walk.root[-1, 1], 0, 1)
        follow = rig.constraints.new("FOLLOW_PATH")
        follow.target, follow.use_fixed_location = bpy.data.objects.new("Path", line), True
        bpy.context.scene.collection.objects.link(follow.target)
        scenes.key(rig, follow.path_from_id("offset_factor"), walk.times / 4)
        return rig

    assert_found_and_fixed(make, SLIDE, ["Toe.L"], frames=PLANTED)


@pytest.mark.parametrize("way", ["object", "keys"])
def test_kilometers_from_the_origin(scene, way):
    def make(damaged):
        walk, far = SLIDING if damaged else SOUND, np.array([3000.0, -4000, 0])
        rig = character.rig(replace(walk, root=walk.root + far * (way == "keys")))
        rig.location = far * (way == "object")
        return rig

    assert_found_and_fixed(make, SLIDE, ["Toe.L"], frames=PLANTED)


@pytest.mark.parametrize("height", [-0.07, 0.07])
@pytest.mark.parametrize("ground", [None, 1.5])
def test_floor_offset(scene, height, ground):
    def make(damaged):
        rig = character.rig(replace(SOUND, root=SOUND.root + height * damaged * Z))
        if ground:
            rig.location.z = scenes.floor(ground).data.vertices[1].co.z
        return rig

    _, before = assert_found_and_fixed(make, [("floor_offset", None)], ["Toe.L", "Head"], within_cm=0.5)
    assert defects_in(before)[0].value == pytest.approx(7, abs=0.5)


@pytest.mark.parametrize(("height", "is_off"), [(-0.09, True), (0.05, False), (0.15, True)])
def test_without_a_rest_pose_an_unseen_sole_is_allowed_for(height, is_off):
    assert kinds(check(replace(SOUND, root=SOUND.root + height * Z))) == [("floor_offset", None)] * is_off


def test_only_what_bears_the_body_is_ground(extension, scene):
    rig, ground = character.rig(SOUND), scenes.floor()
    character.skin(rig)
    rig.pose.bones["Hips"].custom_shape = scenes.box("Widget", (-2, -9, 0), (2, 2, 0.06))
    scenes.box("Prop", (-2, -9, 0), (2, 2, 0.05)).parent = rig
    scenes.box("Default Cube", (-1, -1, -1), (1, 1, 1))
    scenes.box("Grass", (-1, -2.5, 0.0), (1, -1.5, 0.14))
    scenes.box("Bench", (-1, -3.5, 0.25), (1, -3, 0.3))
    scenes.box("Hidden", (-2, -9, 0), (2, 2, 0.07)).hide_set(True)
    report = api.check_armature(rig)
    assert report.body.ground == ("Floor",) and {check for check, _ in kinds(report)} == {"self_penetration"}
    assert {each.other for each in report.findings if each.other} == {"Grass"}

    bpy.context.scene.motion_quality.use_self_penetration = False
    rig.motion_quality.ground, rig.motion_quality.ground_object = "OBJECT", bpy.data.objects["Hidden"]
    assert warnings_of(rig) == [("floor_offset", None)]
    assert warnings_of(rig, ground=[]) == []
    group = bpy.data.collections.new("Set")
    group.objects.link(ground)
    assert api.check_armature(rig, settings=api.Settings(ground=["Set"])).body.ground == ("Floor",)
    with pytest.raises(api.InputError, match="did you mean 'Floor'"):
        warnings_of(rig, ground=["Flor"])

    rig.motion_quality.ground = "AUTO"
    extension.analyze()
    ground.location.z = 0.1
    bpy.context.view_layer.update()
    watch.recheck()
    assert results.shown(bpy.context).is_stale


def boots(rig):
    for side, sign in gait.SIDES.items():
        x = 0.09 * sign
        scenes.worn(rig, f"Foot.{side}", (x - 0.04, -0.13, 0), (x + 0.04, 0.045, 0.1))
        scenes.worn(rig, f"Toe.{side}", (x - 0.04, -0.21, 0), (x + 0.04, -0.14, 0.04))


def test_a_boots_heel_under_the_floor_is_found_though_the_bones_are_above_it(scene):
    rig = character.rig(SOUND)
    boots(rig)
    assert (warnings_of(rig), api.check_armature(rig).body.is_skinned) == ([], True)
    spur = scenes.worn(rig, "Foot.L", (0.08, 0.04, 0), (0.1, 0.28, 0.03))

    def lowest():
        depths = []
        for frame in range(1, 122):
            scene.frame_set(frame)
            depths.append(min(v.co.z for v in spur.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.vertices))
        return min(depths)

    assert set(warnings_of(rig)) == {("ground_penetration", "Foot.L")}
    assert lowest() < -0.05 and heads(rig, range(1, 122))[..., 2].min() > 0
    assert kinds(api.fix_armature(rig)) == []
    assert lowest() > -0.025


def posture(kind, height=0.0, slide=0.0):
    """The mannequin sways on all fours, on its hands, on its seat or on its back. Its left hand may slide."""
    times = np.arange(121) / 30
    pitch, hips = {
        "crawl": (1.45, 0.53),
        "handstand": (np.pi, 1.0),
        "sit": (0, 0.125),
        "chair": (0, 0.56),
        "lie": (-np.pi / 2, 0.11),
    }[kind]
    sway, lift = (
        np.outer(np.sin(2 * times), 0.015 * X),
        np.outer(ease(times, 0.8, 1.5) - ease(times, 2.5, 3.2), height * Z),
    )
    turns = np.tile(quaternion.IDENTITY, (121, len(gait.NAMES), 1))
    bends = {
        "crawl": {"Thigh": -pitch, "Shin": np.pi / 2, "Foot": 1.2},
        "sit": {"Thigh": -np.pi / 2, "UpperArm": -0.8},
        "chair": {"Thigh": -np.pi / 2, "Shin": 0.5 + 0.3 * np.sin(3 * times)},
    }
    for name, angle in {"Hips": pitch, **bends.get(kind, {})}.items():
        turns[:, [at for at, each in enumerate(gait.NAMES) if each.startswith(name)]] = gait.about(
            X, angle + 0 * times
        )[:, None]
    for side, sign in gait.SIDES.items() if kind == "handstand" else ():  # the shoulders go with the arms
        turns[:, gait.NAMES.index(f"Shoulder.{side}")] = gait.about(Y, np.full(121, -0.2 * sign))
    if kind == "sit":  # the heels drag
        turns[:, 0] = gait.about(Z, 0.2 * np.sin(2 * times))
    bones = scenes.bones_of(gait.Walk(30, hips * Z + sway * (kind == "handstand") + lift, turns))
    for side in gait.SIDES if kind in ("crawl", "handstand") else ():
        names = [f"{part}.{side}" for part in ("UpperArm", "Forearm", "Hand")]
        rest, shoulder = np.array([bones[name].head for name in names]), bones[names[0]].positions
        wrist = shoulder[0] * [1, 1, 0] + 0.05 * Z + lift + np.outer(ease(times, 1.5, 2), slide * X * (side == "L"))
        bones |= scenes.limb(names[:2], f"Shoulder.{side}", rest, shoulder, wrist, Y)
        bones[names[2]] = replace(bones[names[2]], positions=wrist, turns=gait.about(X, np.full(121, -np.pi / 2)))
    if kind == "chair":
        scenes.floor(), scenes.box("Seat", (-0.17, -0.3, 0.38), (0.17, 0.3, 0.42))
    return scenes.build(bones)


@pytest.mark.parametrize(
    ("kind", "bearing"),
    [
        ("crawl", {"Hand.L", "Shin.L"}),
        ("handstand", {"Hand.L", "Hand.R"}),
        ("sit", {"Hips"}),
        ("chair", {"Hips"}),
        ("lie", {"Hips", "Chest"}),
    ],
)
def test_hands_knees_seat_and_back_bear_the_body(scene, kind, bearing):
    _, before = assert_found_and_fixed(
        lambda bad: posture(kind, 0.2 * bad), [("floating", None)], ["Hips"], within_cm=6
    )
    assert bearing <= {contact.bone for contact in before.contacts}


@pytest.mark.parametrize("kind", ["crawl", "handstand"])
def test_a_hand_that_slides_under_the_body(scene, kind):
    assert_found_and_fixed(lambda bad: posture(kind, slide=0.08 * bad), [("foot_slide", "Hand.L")], ["Hand.L"])
