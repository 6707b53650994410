"""Jumps and balance: sound, borderline and defective."""

from dataclasses import replace

import bpy
import numpy as np
import pytest

from example import defects, gait
from example.gait import X, Z
from motion_quality import api
from poses import at, biased, clip_of, every_body, fixed, found, jumping, leaning, standing
from walks import write_bvh


@every_body
@pytest.mark.parametrize("fall", [0.5, 1.8])
def test_a_jump_that_falls_wrongly(rate, size, fall):
    for sound in (1, 0.8, 1.25):
        assert found("ballistic", jumping(rate, size, [sound]), size) == []
    (finding,) = found("ballistic", jumping(rate, size, [1, fall]), size)
    assert (finding.message, finding.frame_worst / rate) == (
        f"Falls at {fall:.0%} of gravity",
        pytest.approx(3.3, abs=0.1),
    )
    before, after = fixed("ballistic", jumping(rate, size, [1, fall]), size)
    true = at(clip_of(jumping(rate, size, [1, 1]), size), "Hips", size)
    assert np.abs(at(after, "Hips", size) - true).max() < np.abs(at(before, "Hips", size) - true).max() / 3


@every_body
def test_a_jump_that_steers(rate, size):
    assert found("ballistic", jumping(rate, size, steering=0.15), size) == []
    (finding,) = found("ballistic", jumping(rate, size, steering=0.5), size)
    assert (finding.message[:6], finding.value) == ("Steers", pytest.approx(50, abs=2))
    fixed("ballistic", jumping(rate, size, steering=0.5), size)


def test_jumps_that_are_all_off_alike_name_the_rate_and_the_size():
    findings = found("ballistic", replace(jumping(30, 1, [1, 1]), rate=24))
    assert [(each.cause, each.symptom_of) for each in findings] == [("frame_rate", None), *[(None, "frame_rate")] * 2]
    assert "as every jump does; that would be right at 30 fps instead of 24, or at 1.6 times" in findings[0].message


def test_a_hover_is_no_jump():
    assert found("ballistic", defects.raised(gait.walk(60, 8), 3.2, 4.2, 0.2, blend=0.4)) == []


@every_body
def test_a_held_pose_that_would_fall_over(rate, size):
    for sound in (leaning(rate, 0), leaning(rate, 18), leaning(rate, 35, until=1.5)):
        assert found("balance", sound, size) == []
    (finding,) = found("balance", leaning(rate, 35), size)
    # The center is 90 cm above the ankles, and the toes with their margin reach 25 cm.
    assert (finding.value, finding.fixes) == (pytest.approx(90 * np.sin(np.radians(35)) - 25, abs=3), ())
    assert (finding.frame_start / rate, finding.frame_end / rate) == pytest.approx((1.5, 3.5), abs=0.2)


def test_sitting_on_an_unseen_chair_is_in_balance():
    seated = standing()
    for side in gait.SIDES:
        seated = biased(biased(seated, f"Thigh.{side}", -90 * X), f"Shin.{side}", 90 * X)
    assert found("balance", replace(seated, root=seated.root - 0.43 * Z)) == []


def hopping(rate, seconds):
    """Hops of this length, one each second."""
    still = standing(rate, 5)
    flown = np.clip(still.times % 1 - 0.4, 0, seconds)
    return replace(still, root=still.root + np.outer(9.81 * flown * (seconds - flown) / 2, Z))


@pytest.mark.parametrize(("rate", "played"), [(120, 24), (60, 30), (30, 60)])
def test_short_hops_give_a_wrong_frame_rate_away(rate, played):
    assert found("ballistic", hopping(rate, 0.22)) == []
    leader = next(each for each in found("ballistic", replace(hopping(rate, 0.22), rate=played)) if each.cause)
    assert (leader.cause, leader.fixes) == ("frame_rate", ())
    assert f"right at {rate} fps instead of {played}" in leader.message


def test_a_bvh_that_blender_imports_at_the_scenes_rate(scene, tmp_path):
    bpy.ops.import_anim.bvh(filepath=str(write_bvh(tmp_path / "jumps.bvh", jumping(120, 1, [1, 1]))))
    rig = bpy.context.object
    warnings = [each for each in api.check_armature(rig).findings if each.severity != "info"]
    (leader,) = (each for each in warnings if each.symptom_of != "frame_rate")
    assert "right at 120 fps instead of 24" in leader.message
    assert api.fix_armature(rig).repairs == ()  # the slow jumps are not pulled to the ground
