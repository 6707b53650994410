"""The body is worked out from structure and motion, and the user can overrule each part."""

import numpy as np
import pytest
from hypothesis import example as with_example
from hypothesis import given
from hypothesis import strategies as st

from example import defects, gait
from example.bvh import TO_Y_UP
from motion_quality import api
from motion_quality.core.math import quaternion
from walks import EXAMPLE_FINDINGS, check, defects_in, kinds

WALK = gait.walk()
DAMAGED = defects.example()
NUMBERS = [f"b{at}" for at in range(len(gait.NAMES))]


def placed(walk, turn=quaternion.IDENTITY, scale=1.0, shift=(0, 0, 0)):
    turns = walk.turns.copy()
    turns[:, 0] = quaternion.multiply(turn, turns[:, 0])
    root = (quaternion.rotate(turn, walk.root) + shift) * scale
    return api.check_arrays(
        gait.PARENTS, rate=walk.rate, offsets=gait.OFFSETS * scale, rotations=turns, positions=root, names=gait.NAMES
    )


@pytest.mark.parametrize("names", [gait.NAMES, NUMBERS], ids=["named", "nameless"])
def test_parts(names):
    body = check(WALK, names).body
    parts = [[gait.NAMES[names.index(name)] for name in part] for part in (body.legs, body.feet, body.toes, body.hands)]
    assert parts == [[f"{part}.L", f"{part}.R"] for part in ("Thigh", "Foot", "Toe", "Hand")]
    assert body.spine == (names[0], names[4])
    assert (body.up, body.unit) == ("Z", 1)
    assert body.leg_length == pytest.approx(0.85)
    assert body.floor == pytest.approx(0, abs=0.005)


@pytest.mark.parametrize(("scale", "unit"), [(100, 0.01), (1000, 0.001), (1 / 0.0254, 0.0254)])
def test_unit_and_up_axis(scale, unit):
    body = placed(WALK, TO_Y_UP, scale).body
    assert (body.up, body.unit) == ("Y", unit)


@given(st.floats(0, 2 * np.pi), st.sampled_from([1, 17, 100]), st.floats(-500, 500), st.floats(-2, 2), st.booleans())
@with_example(heading=0.0, scale=1, away=0.0, height=0.125, is_y_up=False)  # heels have room, yet the body sinks
def test_findings_do_not_depend_on_place_heading_unit_or_up_axis(heading, scale, away, height, is_y_up):
    turn, shift = quaternion.from_rotation_vector(heading * gait.Z), np.array([away, -away, height])
    if is_y_up:
        turn, shift = quaternion.multiply(TO_Y_UP, turn), quaternion.rotate(TO_Y_UP, shift)
    local = [each for each in kinds(placed(DAMAGED, turn, scale, shift)) if each[0] != "floor_offset"]
    assert local == EXAMPLE_FINDINGS


def test_positions_alone_suffice():
    report = api.check_arrays(gait.PARENTS, rate=DAMAGED.rate, positions=DAMAGED.world()[0], names=gait.NAMES)
    # The head has no joint beyond it, so its turn cannot be seen.
    assert kinds(report) == [each for each in EXAMPLE_FINDINGS if each != ("pop", "Head")]


def test_bones_may_come_in_any_order():
    order = np.random.default_rng(1).permutation(len(gait.NAMES)).tolist()
    report = api.check_arrays(
        [order.index(gait.PARENTS[bone]) if bone else -1 for bone in order],
        rate=DAMAGED.rate,
        offsets=gait.OFFSETS[order],
        rotations=DAMAGED.turns[:, order],
        positions=DAMAGED.root,
        names=[gait.NAMES[bone] for bone in order],
    )
    assert kinds(report) == EXAMPLE_FINDINGS


def test_a_snake_skips_the_foot_checks():
    wave = np.sin(np.arange(90)[:, None] / 10 + np.arange(12)) * 0.3
    report = api.check_arrays(
        range(-1, 11),
        rate=30,
        offsets=np.tile([0.1, 0, 0], (12, 1)),
        rotations=quaternion.from_rotation_vector(wave[..., None] * gait.Y),
    )
    assert report.checks["foot_slide"] == api.CheckResult(status="skipped", reason="No legs were found")
    assert report.checks["jitter"].status == "passed"


def test_overrides():
    given = {"up": "Z", "unit": 2.0, "leg_length": 0.5, "legs": ("Thigh.L",), "feet": ("Foot.L",), "toes": ()}
    given |= {"hands": ("Hand.R",), "spine": ("Spine", "Neck")}
    body = check(WALK, **given).body
    assert {name: getattr(body, name) for name in given} == given


@pytest.mark.parametrize(("floor", "found"), [(0.0, set()), (0.08, {"ground_penetration"}), (-0.15, {"floating"})])
def test_a_given_floor_is_believed(floor, found):
    assert {finding.check for finding in defects_in(check(WALK, floor=floor))} == found


def test_limits_scale_with_the_body():
    walk = gait.walk(nudges={"L": defects.slide("L", 2, 0.05)})
    assert defects_in(check(walk, leg_length=0.425, only=["foot_slide"]))[0].value == pytest.approx(10, rel=0.1)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"feet": ["Foot.X"]}, "no bone 'Foot.X'; did you mean 'Foot."),
        ({"feet": ["Hips"]}, "not part of a limb"),
        ({"feet": "Foot.L"}, "a list of names"),
        ({"only": ["jiter"]}, "did you mean 'jitter'"),
        ({"limits": {"pop": -1}}, "above zero"),
        ({"up": "W"}, "'up' must be one of X"),
        ({"spine": ["Hips"]}, "two bones"),
    ],
)
def test_wrong_settings_name_the_cause(settings, cause):
    with pytest.raises(api.InputError, match=cause):
        check(WALK, **settings)


@pytest.mark.parametrize(
    ("parents", "arrays", "cause"),
    [
        ([1, 0], {"positions": np.zeros((5, 2, 3))}, "cycle"),
        ([-1, 7], {"positions": np.zeros((5, 2, 3))}, "a bone's index"),
        ([-1, 0], {}, "'rotations', 'positions' or both"),
        ([-1, 0], {"positions": np.zeros((5, 3, 3))}, r"shape \(frames, 2, 3\)"),
        ([-1, 0], {"positions": np.full((5, 2, 3), np.nan)}, "not finite"),
        ([-1, 0], {"rotations": np.ones((5, 2, 4))}, "offsets"),
        ([-1, 0], {"rotations": np.zeros((5, 2, 4)), "offsets": np.ones((2, 3))}, "length zero"),
    ],
)
def test_wrong_arrays_name_the_cause(parents, arrays, cause):
    with pytest.raises(api.InputError, match=cause):
        api.check_arrays(parents, rate=30, **arrays)


@given(st.integers(0, 2**32), st.integers(1, 14), st.integers(1, 40))
def test_no_tree_or_motion_crashes_a_check(seed, bones, frames):
    random = np.random.default_rng(seed)
    report = api.check_arrays(
        [int(random.integers(max(bone - 3, 0), bone)) if bone else -1 for bone in range(bones)],
        rate=float(random.choice([1, 24, 240])),
        offsets=random.normal(size=(bones, 3)) * (random.random((bones, 1)) > 0.2),
        rotations=quaternion.IDENTITY + random.normal(size=(frames, bones, 4)) * random.choice([0, 0.01, 1]),
    )
    assert [result.reason for result in report.checks.values() if result.status == "crashed"] == []
    assert report.body is not None
