"""glTF is judged as the format defines it, and a fix changes only the curves that it names."""

import base64

import bpy
import numpy as np
import pytest

import scenes
from example import character, defects, gait
from files import Gltf, checked, export, fixed, joints_cm, linear, sampled
from motion_quality import api
from motion_quality.batch.jobs import Job
from motion_quality.blender.io import importers
from motion_quality.core.config.selection import Selection
from motion_quality.core.math import quaternion
from motion_quality.core.repair.options import FixOptions
from motion_quality.formats.gltf import animation, meshopt
from motion_quality.formats.gltf.animation import CUBIC, Curve
from walks import kinds

SOUND = gait.walk(30, 3)
SPIKED = defects.spiked(SOUND, "Head", 1, 25)
SLIDING = gait.walk(30, 3, {"L": defects.slide("L", 1, 0.07)})
POP = [("pop", "Head")]


@pytest.fixture(scope="module")
def walks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("walks")
    return {
        name: export(folder / f"{name}.glb", walk)
        for name, walk in (("sound", SOUND), ("spiked", SPIKED), ("sliding", SLIDING))
    }


def same(first, second):
    return first.interpolation == second.interpolation and all(
        np.array_equal(getattr(first, part), getattr(second, part)) for part in ("times", "values")
    )


def differing(first, second):
    return {target for target in first | second if not same(first[target], second[target])}


def splined(curve, every):
    """Every so many keys, with the slopes that the curve has there."""
    if len(curve.times) < 3:
        return curve
    own = quaternion.continuous(curve.values[:, 1]) if curve.values.shape[2] == 4 else curve.values[:, 1]
    slopes = np.gradient(own, curve.times, axis=0)
    return Curve(curve.times[::every], np.stack([slopes, own, slopes], axis=1)[::every], CUBIC)


def test_resample_leaves_a_door_alone_and_keeps_a_bones_holds(walks, tmp_path):
    file = Gltf(walks["sound"])
    thin = {key: linear(c.times[::3], c.values[::3, 1]) if len(c.times) > 2 else c for key, c in file.curves().items()}
    door, hand = (len(file.json["nodes"]), "translation"), (file.node("Hand.L"), "translation")
    file.json["nodes"].append({"name": "Door"})
    file.json["scenes"][0]["nodes"].append(door[0])
    times, opening = np.array([1, 40, 43, 91]) / 30, np.outer([0, 0, 1, 1], gait.X)
    thin[door], thin[hand] = (
        linear(times, 5 * gait.X + 2 * opening),
        linear(times, thin[hand].values[0, 1] + 0.002 * opening),
    )
    source = file.write(tmp_path / "door.glb", ("Walk", thin))
    target, (clip,) = fixed(source, "low_sample_rate")
    before, after = Gltf(source).curves(), Gltf(target).curves()
    assert [(each.fix, each.status) for each in clip.repairs] == [("resample", "applied")]
    assert same(before[door], after[door]) and after[file.node("Thigh.L"), "rotation"].interpolation == CUBIC
    assert np.ptp(after[hand].at(np.linspace(0, 3, 500))[:, 0]) == pytest.approx(0.002, rel=1e-3)


@pytest.mark.parametrize("name", ["mixamo.com", "", "x" * 300])
@pytest.mark.parametrize("popped", [0, 1])
def test_the_fix_goes_to_its_own_clip_among_like_ones_of_one_name(walks, tmp_path, name, popped):
    file = Gltf(walks["spiked"])
    curves = [Gltf(walks["sound"]).curves()] * 2
    curves[popped] = file.curves()
    source = file.write(tmp_path / "two.glb", *((name, each) for each in curves))
    target, clips = fixed(source, "pop")
    changes = [differing(Gltf(source).curves(at), Gltf(target).curves(at)) for at in (0, 1)]
    assert (changes[popped], changes[1 - popped]) == ({(file.node("Head"), "rotation")}, set())
    assert sorted(len(clip.repairs) for clip in clips) == [0, 1]
    assert [kinds(clip) for clip in checked(target, only=["pop"])] == [[], []]


@pytest.mark.parametrize("suffix", [".glb", ".fbx"])
@pytest.mark.parametrize("popped", [0, 1])
def test_the_fix_goes_to_its_own_rig_among_twins_in_one_place(tmp_path, suffix, popped):
    walks = (defects.spiked(gait.walk(30, 1.2), "Head", 0.6, 25 * (at == popped)) for at in (0, 1))
    source = export(tmp_path / f"twins{suffix}", *walks)
    target, clips = fixed(source, "pop")
    assert [[each.status for each in clip.repairs] for clip in clips] == [["applied"] * (at == popped) for at in (0, 1)]
    assert np.array_equal(joints_cm(source)[1 - popped], joints_cm(target)[1 - popped])
    assert [kinds(clip) for clip in checked(target, only=["pop"])] == [[], []]


def test_a_clip_that_reads_back_wrong_stays_as_it_was_and_the_other_is_fixed(walks, tmp_path, monkeypatch):
    move = animation.Animation.move
    monkeypatch.setattr(animation.Animation, "move", lambda own, *rest: own.data["name"] == "B" and move(own, *rest))
    file = Gltf(walks["spiked"])
    source = file.write(tmp_path / "two.glb", ("A", file.curves()), ("B", file.curves()))
    target, clips = fixed(source, "pop")
    assert [(kinds(clip), clip.repairs[0].status) for clip in clips] == [(POP, "refused"), ([], "applied")]
    assert "would not have its fixed pose" in clips[0].repairs[0].message
    assert differing(Gltf(source).curves(), Gltf(target).curves()) == set()


def test_a_file_in_which_another_curve_would_change_is_not_delivered(walks, tmp_path, monkeypatch):
    def careless(own, *rest):
        move(own, *rest)
        own.store(Gltf(walks["spiked"]).node("Body"), "scale", linear([0], [[2, 2, 2]]))

    move, target = animation.Animation.move, tmp_path / "out.glb"
    monkeypatch.setattr(animation.Animation, "move", careless)
    target.write_text("earlier")
    job = Job(str(walks["spiked"]), Selection(), api.Settings(only=["pop"]), FixOptions(output=str(target)))
    assert "no fix names would change: the scale of 'Body'" in job.run().report.error
    assert target.read_text() == "earlier"


def test_a_spline_plays_by_its_tangents(walks, tmp_path):
    file = Gltf(walks["sound"])
    hips = file.node("Hips"), "translation"
    # Between two keys at one height, a slope of 0.4 m/s up and then down gives the parabola 0.4 t (1 - t / 3).
    values = np.array([[gait.Y, gait.Y, 0.4 * gait.Y], [-0.4 * gait.Y, gait.Y, gait.Y]])
    source = file.write(
        tmp_path / "arc.glb", ("Walk", file.curves() | {hips: Curve(np.array([1, 91]) / 30, values, CUBIC)})
    )
    seconds = np.arange(91) / 30
    assert joints_cm(source)[0][:, 0, 2] == pytest.approx(100 + 40 * seconds * (1 - seconds / 3), abs=0.01)


def test_cubic_keys_stay_cubic_and_few(walks, tmp_path):
    file = Gltf(walks["sliding"])
    curves = {key: splined(curve, 2 + key[0] % 2) for key, curve in file.curves().items()}
    source = file.write(tmp_path / "cubic.glb", ("Walk", curves))
    target, (clip,) = fixed(source, "foot_slide")
    before, after = Gltf(source).curves(), Gltf(target).curves()
    assert ({each.status for each in clip.repairs}, kinds(clip)) == ({"applied"}, [])
    moved = [key for key in differing(before, after) if before[key].interpolation == CUBIC]
    assert {after[key].interpolation for key in moved} == {CUBIC}
    assert max(len(after[key].times) for key in moved) < 70


def without_skin(document):
    for part in ("skins", "meshes"):
        del document[part]
    for node in document["nodes"]:
        node.pop("skin", None), node.pop("mesh", None)


def with_a_skin_for_the_head(document):
    without_skin(document)
    document["skins"] = [{"joints": [[node.get("name") for node in document["nodes"]].index("Head")]}]


def by_pointer(document):
    document["extensionsUsed"] = ["KHR_animation_pointer"]
    for channel in document["animations"][0]["channels"]:
        pointer = "/nodes/{node}/{path}".format(**channel["target"])
        channel["target"] = {"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": pointer}}}


def with_unknown_textures(document):
    document["extensionsUsed"] = document["extensionsRequired"] = ["KHR_texture_basisu"]
    document["images"] = [{"uri": "skin.ktx2"}]
    document["textures"] = [{"extensions": {"KHR_texture_basisu": {"source": 0}}}]


@pytest.mark.parametrize(
    ("change", "suffix"),
    [(without_skin, ".vrma")]
    + [(change, ".glb") for change in (without_skin, with_a_skin_for_the_head, by_pointer, with_unknown_textures)],
)
def test_files_that_the_importer_alone_cannot_take_are_checked_and_fixed(walks, tmp_path, change, suffix):
    file = Gltf(walks["spiked"])
    change(file.json)
    file.container.write(source := tmp_path / f"walk{suffix}")
    assert joints_cm(source)[0] == pytest.approx(joints_cm(walks["spiked"])[0], abs=0.01)
    target, (clip,) = fixed(source, "pop")
    assert ([each.status for each in clip.repairs], kinds(clip)) == (["applied"], [])
    written = Gltf(target).json
    assert written["animations"][0]["channels"] == file.json["animations"][0]["channels"]
    assert [written.get(part) for part in ("nodes", "skins", "extensionsRequired")] == [
        file.json.get(part) for part in ("nodes", "skins", "extensionsRequired")
    ]


def test_a_moving_prop_is_no_skeleton(walks, tmp_path):
    file = Gltf(walks["sound"])
    without_skin(file.json)
    source = file.write(
        tmp_path / "door.glb", ("Open", {(file.node("Hips"), "translation"): linear([0, 1], np.eye(3)[:2])})
    )
    assert "no armature" in Job(str(source), Selection(), api.Settings()).run().report.error


# The motion of the test below, as meshoptimizer's encoder packs it.
PACKED_TURNS = (
    "oAcATVVjdZGv1TF3nbvL0829/wAAAKN7p9sFCoq13QMDA1IAAAAFAAD/75PSonA6MWf8AAAAm8t2BQAA4AAKHAAAAAkFP//AAEI4"
    "JgwVP3EcDwAAABN5BSqowAALDgAAAA8FAABAAAgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA/wc="
)
PACKED_PLACES = (
    "oAAHABAQEBAQEBAQEBAQEBAQEP8AAABvCAgIAASAAAAAAATAAAAAQAAEgAAAAAcA/////////////////////wAAAP+Af4AHAAAE"
    "BAgIDAwQEBQUGBgcHP8AAABfEBISAASAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAADzAMD/8wAAAPM="
)


def test_curves_that_are_compressed_with_meshopt(walks, tmp_path):
    file, steps = Gltf(walks["sound"]), np.arange(20)
    hips, document = file.node("Hips"), file.json
    turns = np.stack([0.6 * np.sin(steps / 8), 0 * steps, 0.8 * np.sin(steps / 8), np.cos(steps / 8)], axis=1)
    places = np.stack([steps / 4, 0 * steps - 2, steps**2 / 64], axis=1)
    curves = {(hips, "rotation"): linear(steps / 30, turns), (hips, "translation"): linear(steps / 30, places)}
    plain = file.write(tmp_path / "plain.glb", ("Walk", curves))
    packings = (PACKED_TURNS, 8, "QUATERNION"), (PACKED_PLACES, 12, "EXPONENTIAL")
    for sampler, (text, stride, kind) in zip(document["animations"][0]["samplers"], packings, strict=True):
        accessor, size = document["accessors"][sampler["output"]], len(base64.b64decode(text))
        accessor |= {"componentType": 5122, "normalized": True} if kind == "QUATERNION" else {}
        packed = {"buffer": len(document["buffers"]), "byteLength": size, "byteStride": stride, "count": 20}
        packed |= {"mode": "ATTRIBUTES", "filter": kind}
        document["buffers"].append({"uri": f"data:application/octet-stream;base64,{text}", "byteLength": size})
        document["bufferViews"][accessor["bufferView"]] |= {
            "byteOffset": 0,
            "extensions": {"EXT_meshopt_compression": packed},
        }
    document["extensionsUsed"] = document["extensionsRequired"] = ["EXT_meshopt_compression"]
    file.container.write(source := tmp_path / "packed.glb")
    assert joints_cm(source)[0] == pytest.approx(joints_cm(plain)[0], abs=0.2)
    assert np.array_equal(sampled(source)[0].scenery.skin.rest, sampled(plain)[0].scenery.skin.rest)


def test_a_linear_rotation_turns_at_an_even_speed(walks, tmp_path):
    file = Gltf(walks["sound"])
    half = np.radians(150) / 2
    turn = linear(np.array([1, 91]) / 30, [[0, 0, 0, 1], [0, np.sin(half), 0, np.cos(half)]])
    source = file.write(tmp_path / "turn.glb", ("Walk", file.curves() | {(file.node("Rig0"), "rotation"): turn}))
    turns = gait.about(gait.Z, np.radians(np.linspace(0, 150, 91)))
    assert joints_cm(source)[0] == pytest.approx(
        quaternion.rotate(turns[:, None], joints_cm(walks["sound"])[0]), abs=0.02
    )


@pytest.mark.parametrize(
    "retimed", [lambda times: times + 100, lambda times: times + 3000, lambda times: times.round(3)]
)
def test_steps_show_on_their_own_frames_however_their_times_were_rounded(walks, tmp_path, retimed):
    file = Gltf(walks["sound"])
    steps = {target: Curve(retimed(curve.times), curve.values, "STEP") for target, curve in file.curves().items()}
    source = file.write(tmp_path / "steps.glb", ("Walk", steps))
    assert joints_cm(source)[0] == pytest.approx(joints_cm(walks["sound"])[0], abs=0.01)


# As meshoptimizer's encoder packs the values of the test below, in version 1 and at its highest level.
PACKED_VERSION_1 = (
    "oam5pqcVAgggggggggggggAAKg7u7u7u7u7u7u7u7u7u7u7u7u7uAAAAAAASEhISEhISEhISEhISEhISEhISEhISEhISEhISEhISEhISEhISEhIq"
    "B7P/O3ez/zsPDw8Pd7P/O3ez/zsPDw8Pd7P/OwAAAAAPDwCdUUbVWilhTRK+SfqKZo79Pc4mNUUJfq1yIWllFYaRoiIRBmrlFqEVKrquqwcHB6rq"
    "uq4HBwerqgAABwAAAAAAAAAA+gAAAAAAAQAAAAAAAAEiAA=="
)


def test_version_1_of_meshopt_with_each_kind_of_difference():
    steps = np.arange(40)
    columns = [steps // 3, 250 + 7 * steps + (9 * steps << 16), (7 * steps**2 % 16) << 6 | 1 << 16]
    columns.append(steps**3 * 2654435761 % 256 + (steps % 5 << 8))
    wanted = np.stack(columns, axis=1).astype("<u4").tobytes()
    assert meshopt.unpacked(base64.b64decode(PACKED_VERSION_1), 40, 16, "NONE") == wanted


@pytest.mark.parametrize(
    "packed",
    [
        "4fAQ/v/+EBD/DREV8PAM/wICAgDy9g3fDQB2h1ZneKmGZYlomAFpAAA=",
        "0QAEBAACCAQIAggEBCIEBAACCAAGDJEcQEIBAEAAPkQAQgIMBAQAAAAA",
    ],
    ids=["triangles", "sequence"],
)
def test_indices_that_are_compressed_with_meshopt(packed):
    wanted = [0, 1, 2, 2, 1, 3, 4, 6, 5, 7, 8, 9, 0, 1, 2, 2, 1, 3, 3, 1, 4, 900, 20, 3, 900, 3, 19, 19, 3, 20]
    wanted += [20, 3, 2, 5, 6, 7]
    assert np.frombuffer(meshopt.unpacked(base64.b64decode(packed), 36, 2, "NONE"), "<u2").tolist() == wanted


def test_a_floor_moves_as_in_the_clip_that_is_checked(scene, tmp_path):
    character.skin(character.rig(SOUND))
    scenes.floor()
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "floor.glb"))
    file = Gltf(tmp_path / "floor.glb")
    curves, hips = file.curves(), (file.node("Hips"), "translation")
    times = curves[hips].times
    lift = np.outer(0.3 * gait.ease(times, 1, 2), gait.Y)
    lifted = {
        hips: linear(times, curves[hips].values[:, 1] + lift),
        (file.node("Floor"), "translation"): linear(times, lift),
    }
    source = file.write(
        tmp_path / "lift.glb", ("A", curves | lifted), ("B", curves), ("C", curves | {hips: lifted[hips]})
    )
    found = {
        clip.action[0]: {check for check, _ in kinds(clip)}
        for clip in checked(source, only=["floating", "ground_penetration"])
    }
    assert found == {"A": set(), "B": set(), "C": {"floating"}}


@pytest.mark.parametrize("suffix", [".glb", ".blend"])
def test_opening_a_file_leaves_no_freed_scene_in_the_context(walks, scene, tmp_path, suffix):
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "empty.blend"), copy=True)
    assert bpy.context.layer_collection  # which Rigify reads
    importers.load(walks["sound"] if suffix == ".glb" else tmp_path / "empty.blend")
    assert bpy.context.id_data is None
