"""FBX is judged as the format defines it, and a fix keeps the kind of its keys and its layers."""

from dataclasses import replace

import numpy as np
import pytest

from example import defects, gait
from files import checked, export, fixed, joints_cm, sampled
from motion_quality.core.data.errors import InputError
from motion_quality.core.math import kinematics, quaternion
from motion_quality.formats.animated import Move
from motion_quality.formats.fbx import records
from motion_quality.formats.fbx.curve import Curve, Timing
from motion_quality.formats.fbx.document import File
from motion_quality.formats.fbx.layers import Layer
from motion_quality.formats.fbx.objects import ROTATION, SCALING, TRANSLATION, matrix_of, set_property
from motion_quality.formats.fbx.records import Record
from motion_quality.formats.fbx.take import Take
from walks import kinds

SOUND = gait.walk(30, 3)
SPIKED = defects.spiked(SOUND, "Head", 1, 25)
SLIDING = gait.walk(30, 3, {"L": defects.slide("L", 1, 0.07)})
POP = [("pop", "Head")]
STEP, STEP_NEXT, LINEAR, AUTOMATIC, TCB, USER = 0x2, 0x102, 0x104, 0x108, 0x208, 0x408


@pytest.fixture(scope="module")
def walks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("walks")
    return {
        name: export(folder / f"{name}.fbx", walk)
        for name, walk in (("sound", SOUND), ("spiked", SPIKED), ("sliding", SLIDING))
    }


def curve_of(times, values, flags, attributes=(0, 0, 0, 0)):
    shape = len(times), 4
    return Curve(
        np.array(times, float),
        np.array(values, float),
        np.full(len(times), flags),
        np.array(np.broadcast_to(attributes, shape), "<f4"),
    )


WEIGHTS = np.array([6000, 2000], "<u2").view("<f4")[0]
# The values on the keys (0, 0), (1, 2), (3, 1), (4, 5) at the times 0.25, 1.5 and 3.5, as ufbx gives them.
PLAYED = [
    (STEP, (0, 0, 0, 0), [0, 2, 1]),
    (STEP_NEXT, (0, 0, 0, 0), [2, 1, 5]),
    (LINEAR, (0, 0, 0, 0), [0.5, 1.75, 3]),
    (USER, (3, -1, 0, 0), [0.78125, 2.7812, 3.5]),
    (USER | 0x3000000, (3, -1, WEIGHTS, 0), [0.73434, 3.15, 2.9726]),
    (AUTOMATIC, (0, 0, 0, 0), [0.55859, 1.8906, 2.7188]),
    (AUTOMATIC, (40, -40, 0, 0), [0.58203, 1.6656, 2.8313]),
    (AUTOMATIC | 0x2000, (0, 0, 0, 0), [0.57812, 1.8437, 2.625]),
    (AUTOMATIC | 0x6000, (0, 0, 0, 0), [0.3125, 1.8437, 3]),
    (TCB, (0.3, 0.5, -0.2, 0), [0.43227, 1.8208, 2.9388]),
]


@pytest.mark.parametrize(("flags", "attributes", "expected"), PLAYED)
def test_each_kind_of_key(flags, attributes, expected):
    curve = curve_of([0, 1, 3, 4], [0, 2, 1, 5], flags, attributes)
    assert curve.at(np.array([0.25, 1.5, 3.5])) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("kind", "repeats", "expected"),
    [
        ("C", -1, [0, 2, 2]),
        ("K", -1, [-0.5, 2.5, 4.5]),
        ("R", -1, [1.5, 0.5, 0.5]),
        ("M", -1, [0.5, 1.5, 0.5]),
        ("A", 1, [-0.5, 2.5, 4]),
    ],
)
def test_each_kind_of_extrapolation(kind, repeats, expected):
    curve = replace(curve_of([0, 1], [0, 2], LINEAR), before=(kind, repeats), after=(kind, repeats))
    assert curve.at(np.array([-0.25, 1.25, 2.25])) == pytest.approx(expected)


def test_ascii_keeps_the_bits_of_its_tangents_and_the_extrapolation():
    text = b"Curve: 1 {\n\tPost-Extrapolation:  {\n\t\tType: R\n\t}\n}\n"
    document, timing = records.parse(text), Timing(1000, has_float_attributes=False)
    curve = curve_of([0, 1], [0, 2], USER | 0x3000000, (-44.2699, 3, WEIGHTS, 0))
    curve.write(document.root.first("Curve"), timing)
    again = Curve.read(records.parse(document.to_bytes()).root.first("Curve"), timing)
    assert (again.attributes.tobytes(), again.after) == (curve.attributes.tobytes(), ("R", -1))


class Edited:
    def __init__(self, path):
        self.file = File(path)
        self.objects, self.take = self.file.objects, self.file.animations()[0]
        self.names = [self.objects.document.name_of(model) for model in self.objects.models]

    def curves(self):
        return {(node, *each[1:3]): each[3] for node in range(len(self.names)) for each in self.take.keyed(node)}

    def change(self, how):
        for place, curve in self.curves().items():
            self.take.layers[0].put(*place, how(curve, *place))

    def layer(self, stack=None, **options):
        fields = [Record("P", [name, "Number", "", "A", float(value)]) for name, value in options.items()]
        label, children = self.objects.document.label("Layer", "AnimLayer"), [Record("Properties70", [], fields, b"")]
        return Layer(
            self.objects, self.objects.add("AnimationLayer", label, children, (stack or self.take.stack, "")), False
        )

    def key(self, layer, bone, channel, times, values):
        for axis, column in enumerate(np.transpose(values)):
            layer.put(self.names.index(bone), channel, axis, Curve.linear(np.array(times, float), column.astype(float)))

    def set(self, bone, name, *values):
        kind = ("enum", "", "") if len(values) == 1 else (name, "", "A")
        set_property(self.objects.models[self.names.index(bone)], name, *kind, *values)

    def write(self, path):
        self.file.write(path)
        return path


def splined(curve, node, *_):
    """Every second or third key, with the slopes that the curve has there."""
    rows = slice(None, None, 2 + node % 2)
    slopes = np.gradient(curve.values, curve.times)[rows]
    attributes = np.stack([slopes, np.roll(slopes, -1), 0 * slopes, 0 * slopes], axis=1)
    return curve_of(curve.times[rows], curve.values[rows], USER, attributes)


def test_cubic_keys_play_by_their_tangents(walks, tmp_path):
    def arc(curve, node, channel, axis):
        if (edited.names[node], channel, axis) != ("Hips", TRANSLATION, 2):
            return curve
        return curve_of(curve.times[[0, -1]], [1, 1], USER, (0.4, -0.4, 0, 0))

    (edited := Edited(walks["sound"])).change(arc)
    seconds = np.arange(91) / 30
    heights = joints_cm(edited.write(tmp_path / "arc.fbx"))[0][:, 0, 2]
    assert heights == pytest.approx(100 + 40 * seconds * (1 - seconds / 3), abs=0.01)


@pytest.mark.parametrize("flags", [USER, AUTOMATIC, TCB])
def test_cubic_keys_stay_cubic_and_few_and_play_as_before_elsewhere(walks, tmp_path, flags):
    def thinned(*arguments):
        curve = splined(*arguments)
        return curve if flags == USER else curve_of(curve.times, curve.values, flags)

    (edited := Edited(walks["sliding"])).change(thinned)
    source = edited.write(tmp_path / "cubic.fbx")
    target, (clip,) = fixed(source, "foot_slide")
    assert ({each.status for each in clip.repairs}, kinds(clip)) == ({"applied"}, [])
    curves = Edited(target).curves().values()
    assert all(curve.is_cubic.all() and len(curve.times) < 75 for curve in curves)
    assert joints_cm(target)[0][:15] == pytest.approx(joints_cm(source)[0][:15], abs=1e-3)


@pytest.mark.parametrize(
    ("options", "lift_cm"),
    [({}, 20), ({"Weight": 25}, 5), ({"Mute": 1}, 0), ({"BlendMode": 2, "Weight": 50}, -40), ({"BlendMode": 1}, -80)],
)
def test_a_layer_plays_by_its_mode_weight_and_mute(walks, tmp_path, options, lift_cm):
    edited = Edited(walks["sound"])
    edited.key(edited.take.layers[0], "Hips", TRANSLATION, [0, 3], [[0, 0, 1]] * 2)
    edited.key(edited.layer(**options), "Hips", TRANSLATION, [0, 3], [[0, 0, 0.2]] * 2)
    (joints,) = joints_cm(edited.write(tmp_path / "layers.fbx"))
    assert joints[:, 0, 2] == pytest.approx(100 + lift_cm, abs=0.01)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"RotationAccumulationMode": 1},
        {"BlendMode": 2, "Weight": 30},
        {"BlendMode": 2, "Weight": 80},
        {"BlendMode": 1},
    ],
)
def test_a_pop_on_a_layer_is_found_and_fixed(walks, tmp_path, options):
    edited = Edited(walks["sound"])
    angles = np.array([[4.0, 3, 2]] * 5)
    angles[2, 0] += 25 * 100 / options.get("Weight", 100)
    edited.key(edited.layer(**options), "Head", ROTATION, np.array([0, 29, 30, 31, 90]) / 30, angles)
    source = edited.write(tmp_path / "layers.fbx")
    assert [kinds(clip) for clip in checked(source, only=["pop"])] == [POP]
    target, (clip,) = fixed(source, "pop")
    assert ([each.status for each in clip.repairs], kinds(clip), len(Edited(target).take.layers)) == (
        ["applied"],
        [],
        2,
    )


def test_an_axis_without_a_curve_has_the_value_of_its_curve_node(walks, tmp_path):
    edited = Edited(walks["sound"])
    node, base = edited.names.index("Shin.L"), edited.take.layers[0]
    group = base.group(node, TRANSLATION)
    edited.objects.remove(set(edited.objects.linked(group, "AnimationCurve", "d|Y")))
    edited.set("Shin.L", TRANSLATION, 0.0, 0.1, 0.0)
    assert joints_cm(edited.write(tmp_path / "held.fbx"))[0] == pytest.approx(joints_cm(walks["sound"])[0], abs=0.01)


@pytest.mark.parametrize("scale", [(1.2, 1.2, 1.2), (1, 1.2, 0.7)])
def test_a_compensated_scale_moves_the_children_without_scaling_them(walks, tmp_path, scale):
    edited = Edited(walks["spiked"])
    for name in gait.NAMES:
        edited.set(name, "InheritType", 2)
    edited.key(edited.take.layers[0], "Spine", SCALING, [1], [scale])
    source = edited.write(tmp_path / "compensated.fbx")
    (plain,), (scaled,) = joints_cm(walks["spiked"]), joints_cm(source)
    spine, chest, head = (gait.NAMES.index(name) for name in ("Spine", "Chest", "Head"))
    assert scaled[:, chest] - scaled[:, spine] == pytest.approx(1.2 * (plain[:, chest] - plain[:, spine]), abs=0.01)
    assert scaled[:, head] - scaled[:, chest] == pytest.approx(plain[:, head] - plain[:, chest], abs=0.01)
    assert [each.status for each in fixed(source, "pop")[1][0].repairs] == ["applied"]


@pytest.mark.parametrize("popped", [0, 1])
def test_the_fix_goes_to_its_own_take_among_like_ones_of_one_name(walks, tmp_path, popped):
    edited, other = (Edited(walks["spiked" if at == popped else "sound"]) for at in (0, 1))
    layer = edited.layer(edited.objects.add("AnimationStack", edited.take.stack.values[1], []))
    for place, curve in other.curves().items():
        layer.put(*place, curve)
    source = edited.write(tmp_path / "two.fbx")
    target, clips = fixed(source, "pop")
    before, after = (File(path).digests() for path in (source, target))
    assert {(name.animation, edited.names[name.node]) for name in before if before[name] != after[name]} == {
        (popped, "Head")
    }
    assert [(len(clip.repairs), kinds(clip)) for clip in clips] == [(at == popped, []) for at in (0, 1)]


def test_keys_between_frames_do_not_set_the_rate(walks, tmp_path):
    def refined(curve, node, *_):
        times = np.union1d(curve.times, curve.times[node * 3] + np.arange(1, 8) / 8 / 30)
        return Curve.linear(times, curve.at(times))

    (edited := Edited(walks["sound"])).change(refined)
    assert checked(edited.write(tmp_path / "refined.fbx"), only=["pop"])[0].sample_rate == 30


def test_resample_leaves_other_nodes_alone(walks, tmp_path):
    (edited := Edited(walks["sound"])).change(lambda curve, *_: Curve.linear(curve.times[::3], curve.values[::3]))
    edited.key(
        edited.take.layers[0],
        "Body",
        TRANSLATION,
        np.array([0, 39, 42, 45, 90]) / 30,
        np.outer([5, 5, 6, 7, 7], gait.X),
    )
    source = edited.write(tmp_path / "door.fbx")
    target, (clip,) = fixed(source, "low_sample_rate")
    before, after = (File(path).digests() for path in (source, target))
    changed = {edited.names[name.node] for name in before if before[name] != after[name]}
    assert [(each.fix, each.status) for each in clip.repairs] == [("resample", "applied")]
    assert "Thigh.L" in changed and changed <= set(gait.NAMES)


def rescale(edited, bone, size):
    """Gives a joint a scale in its bind pose and in its keys, and moves its children so that no joint changes place."""
    objects, node = edited.objects, edited.names.index(bone)
    below = [other for other in range(len(edited.names)) if node in kinematics.lineage(objects.parents, other)]
    scaling = np.diag([size, size, size, 1])

    def scaled(curve, owner, channel, _):
        factor = size if (owner, channel) == (node, SCALING) else 1
        factor /= size if owner in below[1:] and channel == TRANSLATION else 1
        return Curve.linear(curve.times, curve.values * factor)

    edited.change(scaled)
    edited.set(bone, SCALING, size, size, size)
    for other in below[1:]:
        edited.set(edited.names[other], TRANSLATION, *(edited.take.vector(other, TRANSLATION) / size).tolist())
    for owner, cluster in objects.clusters:
        if owner in below:
            cluster.put("Transform", (np.linalg.inv(scaling) @ matrix_of(cluster.first("Transform"))).T.ravel())
            cluster.put("TransformLink", (matrix_of(cluster.first("TransformLink")) @ scaling).T.ravel())
    objects.remove(set(objects.all("Pose")))


def without_skin(edited):
    objects = edited.objects
    objects.remove({*objects.all("Deformer"), *objects.all("Pose"), objects.models[edited.names.index("Body")]})


@pytest.mark.parametrize(
    ("bone", "size", "has_skin"),
    [("Hips", 1.25, True), ("Hips", 100.0, False), ("Thigh.L", 0.5, True), ("Shoulder.R", -1.0, True)],
)
def test_a_scaled_joint_moves_no_joint_and_no_skin(walks, tmp_path, bone, size, has_skin):
    rescale(edited := Edited(walks["spiked"]), bone, size)
    if not has_skin:
        without_skin(edited)
    (scaled,), (plain,) = sampled(edited.write(tmp_path / "scaled.fbx")), sampled(walks["spiked"])
    assert scaled.positions == pytest.approx(plain.positions, abs=1e-4)
    assert scaled.skeleton.rest == pytest.approx(plain.skeleton.rest, abs=1e-4) or not has_skin
    if has_skin:
        assert scaled.scenery.skin.scales == pytest.approx(1, abs=1e-4)
        assert np.ptp(scaled.scenery.skin.rest, axis=0) == pytest.approx(np.ptp(plain.scenery.skin.rest, axis=0), 1e-3)
    _, (clip,) = fixed(tmp_path / "scaled.fbx", "pop", "bone_stretch")
    assert ([repair.status for repair in clip.repairs], kinds(clip)) == (["applied"], [])


def test_the_scale_that_a_joint_was_saved_with_does_not_play(walks, tmp_path):
    without_skin(edited := Edited(walks["sound"]))
    edited.set("Thigh.L", SCALING, 1.2, 1.2, 1.2)
    source = edited.write(tmp_path / "stretched.fbx")
    assert joints_cm(source)[0] == pytest.approx(joints_cm(walks["sound"])[0], abs=0.01)
    assert kinds(checked(source, only=["bone_stretch"])[0]) == []


@pytest.mark.parametrize("kind", ["Null", "Root"])
@pytest.mark.parametrize("has_skin", [True, False])
def test_other_nodes_that_act_as_joints(walks, tmp_path, has_skin, kind):
    edited = Edited(walks["spiked"])
    for name in gait.NAMES if kind == "Null" else ["Hips"]:
        model = edited.objects.models[edited.names.index(name)]
        for record in (model, *edited.objects.linked(model, "NodeAttribute")):
            record.values, record.raw = [np.int64(record.values[0]), record.values[1], kind], None
    if not has_skin:
        without_skin(edited)
    (nulls,) = sampled(source := edited.write(tmp_path / "nulls.fbx"))
    (plain,) = sampled(walks["spiked"])
    bones = [nulls.skeleton.names.index(name) for name in plain.skeleton.names]
    assert nulls.positions[:, bones] == pytest.approx(plain.positions, abs=1e-4)
    assert bool(nulls.scenery.skin) == has_skin
    assert [repair.status for repair in fixed(source, "pop")[1][0].repairs] == ["applied"]


def with_span(walk, path, first_frame, last_frame):
    edited = Edited(walk)
    for name, frame in (("LocalStart", first_frame), ("LocalStop", last_frame)):
        set_property(edited.take.stack, name, "KTime", "Time", "", np.int64(edited.objects.timing.ticks * frame // 30))
    return edited.write(path)


@pytest.mark.parametrize(
    ("span", "frames", "found"), [((40, 80), (41, 81), []), ((0, 0), (2, 92), POP), ((0, 300), (2, 92), POP)]
)
def test_a_take_plays_its_span_as_far_as_it_has_keys(walks, tmp_path, span, frames, found):
    (clip,) = checked(with_span(walks["spiked"], tmp_path / "span.fbx", *span), only=["pop"])
    assert ((clip.frame_start, clip.frame_end), kinds(clip)) == (frames, found)
    assert any("plays only 1.33 s to 2.67 s" in note for note in clip.notes) == (not found)


def test_a_fix_leaves_the_keys_outside_the_span(walks, tmp_path):
    source = with_span(walks["spiked"], tmp_path / "span.fbx", 10, 50)
    file, head = File(source), Edited(source).names.index("Head")
    times = np.arange(10, 51) / 30
    turns = np.tile(quaternion.from_rotation_vector(np.array([0.1, 0, 0])), (len(times), 1))
    before = file.animations()[0].values(head, ROTATION, every := np.arange(1, 92) / 30)
    file.animations()[0].move(head, Move(times, None, turns, np.ones(len(times), bool), 1.0))
    is_changed = np.abs(file.animations()[0].values(head, ROTATION, every) - before).max(axis=1) > 1e-4
    assert every[is_changed] == pytest.approx(times)


def test_poses_that_are_not_the_files_are_refused(walks, monkeypatch):
    plain = Take.plain
    monkeypatch.setattr(Take, "plain", lambda take, node, times, sizes=None: plain(take, node, times * (sizes is None)))
    with pytest.raises(InputError, match="Blender imports other poses"):
        sampled(walks["sound"])
