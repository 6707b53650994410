"""FBX is judged as the format defines it, and a fix keeps the kind of its keys and its layers."""

from dataclasses import replace

import numpy as np
import pytest

from example import defects, gait
from files import checked, export, fixed, joints_cm
from motion_quality.formats.fbx import records
from motion_quality.formats.fbx.curve import Curve, Timing
from motion_quality.formats.fbx.document import File
from motion_quality.formats.fbx.layers import Layer
from motion_quality.formats.fbx.objects import ROTATION, SCALING, TRANSLATION
from motion_quality.formats.fbx.records import Record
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
        own = self.objects.models[self.names.index(bone)].first("Properties70")
        own.children = [each for each in own.children if each.values[0] != name]
        kind = ("enum", "", "") if len(values) == 1 else (name, "", "A")
        own.children.append(Record("P", [name, *kind, *values]))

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
