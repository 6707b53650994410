"""Seeded properties of the IK and of the rotation conversions."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from motion_quality.core.math import euler, quaternion, two_bone
from motion_quality.core.math.arrays import length, unit

seeds = st.integers(0, 10**6)
lengths = st.floats(20, 60)


def solved(seed, upper, lower, degrees, reach, aside=0.2):
    """The limb lies anywhere, and the goal `reach` from its root. Gives the knee and the end, from the root."""
    rng, bend = np.random.default_rng(seed), np.radians(degrees)
    frame, root = unit(rng.normal(size=4)), rng.normal(0, 100, (1, 3))
    points = [[0, 0, -upper], [0, lower * np.sin(bend), -upper - lower * np.cos(bend)], [1, 0, 0]]
    middle, end, hinge = quaternion.rotate(frame, np.array(points, float))[:, None]
    goal = unit(unit(end) + aside * rng.normal(size=3)) * reach
    solution = two_bone.solve(root, root + middle, root + end, hinge, root + goal)
    knee, shin = (quaternion.rotate(solution.aim, v) for v in (middle, quaternion.rotate(solution.bend, end - middle)))
    assert np.isfinite([knee, shin]).all()
    assert (length(knee)[0], length(shin)[0]) == pytest.approx((upper, lower), abs=1e-6)
    sine = np.cross(unit(knee), unit(shin))[0] @ quaternion.rotate(solution.aim, hinge)[0]
    return np.degrees(np.arctan2(sine, unit(knee)[0] @ unit(shin)[0])), length(knee + shin - goal)[0], solution


def reach_at(upper, lower, degrees):
    return np.sqrt(upper**2 + lower**2 + 2 * upper * lower * np.cos(np.radians(degrees)))


@given(seeds, lengths, lengths, st.sampled_from([0, 0.01, 5, 40, 120]), st.floats(17, 150))
def test_a_goal_within_reach_is_met_with_the_knee_forward(seed, upper, lower, start, wanted):
    bend, miss, _ = solved(seed, upper, lower, start, reach_at(upper, lower, wanted))
    assert (bend, miss) == pytest.approx((wanted, 0), abs=1e-4)


@given(seeds, lengths, lengths, st.floats(0, 120), st.floats(1.001, 100))
def test_a_goal_out_of_reach_is_reported_and_never_snaps_the_knee(seed, upper, lower, start, too_far):
    bend, miss, solution = solved(seed, upper, lower, start, too_far * (upper + lower))
    assert bend >= 0.49 * min(start, 16) - 1e-6
    assert solution.shortfall[0] == pytest.approx(miss) and miss > 0


@given(seeds, lengths, lengths, st.floats(-8, 150))
def test_a_goal_where_the_limb_is_changes_nothing(seed, upper, lower, start):
    bend, miss, _ = solved(seed, upper, lower, start, reach_at(upper, lower, start), aside=0)
    assert (bend, miss) == pytest.approx((start, 0), abs=1e-3)


@given(seeds, st.sampled_from([(0, 40), (40, 0), (0, 0)]), st.sampled_from([0, 10, 40, 90]))
def test_a_bone_of_no_length_is_not_bent(seed, bones, reach):
    solution = solved(seed, *bones, 30, reach)[2]
    assert solution.bend[0] == pytest.approx(quaternion.IDENTITY)


@given(seeds, st.sampled_from(list(permutations(range(3)))), st.booleans())
def test_euler_angles_come_back_as_they_were_in_any_order(seed, order, at_gimbal):
    angles = np.random.default_rng(seed).uniform(-9, 9, (20, 3))
    angles[:, order[1]] = np.pi / 2 if at_gimbal else angles[:, order[1]]
    assert euler.from_quaternion(euler.to_quaternion(angles, order), order, angles) == pytest.approx(angles, abs=1e-5)


def test_a_spike_that_flipped_its_euler_angles_leaves_no_flip():
    sound = np.outer(np.linspace(0, 1, 9), [0.2, 1.2, 0.1])
    spiked = sound.copy()
    spiked[6] += [np.pi, 0.4, np.pi]
    assert euler.following(euler.to_quaternion(sound, (0, 1, 2)), (0, 1, 2), spiked) == pytest.approx(sound)


def test_each_flip_that_is_undone_is_left_out_whatever_the_other_flips_do():
    sound = np.linspace([0, 0, 1], [2, 0.5, 0], 160)
    old = sound.copy()
    old[10:13] = np.pi + old[10:13] * [1, -1, 1]
    old[30:33, 0] += 2 * np.pi
    old[100:, 2] -= 2 * np.pi
    angles = euler.following(euler.to_quaternion(sound, (0, 1, 2)), (0, 1, 2), old)
    assert angles == pytest.approx(np.concatenate([sound[:100], old[100:]]))
