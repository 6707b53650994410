"""Aligns two clips in time and space, whatever their rate, unit, axes and start."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..anatomy.humanoid import rest_of
from ..math import quaternion, signals
from ..math.arrays import TINY, UP, Floats, flat, length, unit
from ..subject import Subject
from .pairing import Pairing

SAME_REST_CM = 1.5  # rest poses that agree this well are one skeleton's
ELSEWHERE_CM = 30.0  # a clip that starts further off was placed elsewhere; less is an error of the step
OTHER_HEADING_RAD = math.radians(20)
BETTER_SHARE = 0.5  # of the misfit with the starts together, that another offset in time must leave at most
POSES_TRIED = 24
MOST_OFFSETS = 400  # in each round of the search
OTHER_SIZE_SHARE = 0.03


@dataclass(frozen=True, eq=False)
class Side:
    """One clip resampled at the common times, in the space of the candidate's `Motion`."""

    samples: Floats  # (N,) its own, fractional
    positions: Floats  # (N, pairs, 3)
    rotations: Floats  # (N, pairs, 4)


@dataclass(frozen=True, eq=False)
class Alignment:
    reference: Side
    candidate: Side
    rate: float
    offset: float  # seconds into the reference at which the candidate starts
    turn: Floats  # (4,) and
    scale: float  # and
    shift: Floats  # (3,) that bring the reference's `Motion` to the candidate's
    notes: tuple[str, ...]


def align(reference: Subject, candidate: Subject, pairing: Pairing) -> Alignment:
    notes, rates = list[str](), (reference.motion.rate, candidate.motion.rate)
    offset, rate = offset_between(reference, candidate, pairing), min(rates)
    lengths = [(len(side.motion) - 1) / side.motion.rate for side in (reference, candidate)]
    # On the samples of the coarser clip, which has none to spare.
    times = (
        np.arange(len(candidate.motion)) / rate
        if rates[1] <= rates[0]
        else np.arange(len(reference.motion)) / rate - offset
    )
    times = times[(times > max(-offset, 0) - 1e-6) & (times < min(lengths[0] - offset, lengths[1]) + 1e-6)]
    first, second = _side(reference, pairing.reference, times + offset), _side(candidate, pairing.candidate, times)
    if not math.isclose(*rates, rel_tol=1e-4):
        notes.append(
            f"The rates differ ({rates[0]:.4g} and {rates[1]:.4g} Hz), so the clips are compared at {rate:.4g} Hz"
        )
    if offset or abs(lengths[0] - lengths[1]) > 1.5 / rate:
        where = f"; the candidate starts {offset:.2f} s into the reference" if offset else ""
        notes.append(f"Only the {np.ptp(times):.2f} s that both clips have are compared{where}")

    rest = _same_rest(reference, candidate, pairing)
    sizes = [side.body.leg_length * side.body.unit for side in (reference, candidate)]
    is_stated = all(side.clip.stated_unit for side in (reference, candidate))
    is_one_size = abs(sizes[1] / sizes[0] - 1) <= OTHER_SIZE_SHARE
    # A stretchy leg measures a little otherwise in each, which must not scale the whole path.
    scale = rest[1] if rest else sizes[0] / sizes[1] if is_stated and is_one_size else 1.0
    turn = _heading(first.positions, second.positions)
    placed = quaternion.rotate(turn, first.positions) * scale
    shift = flat((second.positions[0] - placed[0]).mean(axis=0))
    if length(shift) > ELSEWHERE_CM:
        notes.append("The clips start in different places, and were laid over each other")
    elif rest:
        shift = np.zeros(3)
    rotations = quaternion.multiply(turn, first.rotations)
    if rest:
        rotations = quaternion.multiply(rotations, rest[0])
    else:
        offsets = np.swapaxes(quaternion.multiply(quaternion.inverse(rotations), second.rotations), 0, 1)
        rotations = quaternion.multiply(rotations, np.array([quaternion.usual(offset) for offset in offsets]))
        notes.append(
            "The rest poses differ: positions include the other proportions, and a constant turn of a bone is not seen"
            if reference.motion.shows_twist and candidate.motion.shows_twist
            else "Of joint positions alone, the rotations are only estimates, without twist"
        )
    if is_stated and not is_one_size:
        notes.append(f"The candidate is {sizes[1] / sizes[0]:.3g} times the size, which is not counted as a difference")
    return Alignment(
        Side(first.samples, placed + shift, rotations), second, rate, offset, turn, scale, shift, tuple(notes)
    )


def _side(subject: Subject, bones: list[int], times: Floats) -> Side:
    motion = subject.motion
    samples = np.clip(times * motion.rate, 0, len(motion) - 1)
    positions, rotations = motion.positions[:, bones], motion.rotations[:, bones]
    if np.abs(samples - samples.round()).max() < 1e-3:
        rows = samples.round().astype(int)
        return Side(samples.round(), positions[rows], rotations[rows])
    rotations = np.stack([quaternion.continuous(turns) for turns in np.swapaxes(rotations, 0, 1)], axis=1)
    positions, rotations = (
        signals.splined(track.reshape(len(motion), -1), samples).reshape(len(samples), len(bones), -1)
        for track in (positions, rotations)
    )
    return Side(samples, positions, unit(rotations))


def offset_between(reference: Subject, candidate: Subject, pairing: Pairing) -> float:
    """Returns the seconds between the clips' starts.

    It is zero unless the shorter is clearly a later part of the longer.
    """
    subjects, bones = (reference, candidate), (pairing.reference, pairing.candidate)
    lengths = [(len(subject.motion) - 1) / subject.motion.rate for subject in subjects]
    short, long = (1, 0) if lengths[1] < lengths[0] else (0, 1)
    step, spare = 1 / subjects[long].motion.rate, lengths[long] - lengths[short]
    if spare < step / 2:
        return 0.0
    # Distances between joints and their heights are the same wherever a clip stands.
    shapes = []
    for subject, paired in zip(subjects, bones, strict=True):
        points = subject.motion.positions[:, paired]
        shapes.append(
            np.concatenate([length(points - points[:, :1]), length(np.diff(points, axis=1)), points[..., 2]], 1)
        )
    rows = np.unique(np.linspace(0, len(shapes[short]) - 1, POSES_TRIED).astype(int))
    wanted, places = shapes[short][rows], (rows / subjects[short].motion.rate / step).round().astype(int)

    def misfit(offset: int) -> float:
        misses = shapes[long][np.minimum(places + offset, len(shapes[long]) - 1)] - wanted
        return float(np.abs(misses - misses.mean(axis=0)).mean())

    low, high = 0, round(spare / step)
    while (stride := (high - low) // MOST_OFFSETS + 1) > 1:
        best = min(range(low, high + 1, stride), key=misfit)
        low, high = max(best - stride, low), min(best + stride, high)
    best = min(range(low, high + 1), key=misfit)
    return best * step * (1 if long == 0 else -1) if misfit(best) < BETTER_SHARE * misfit(0) - 1e-6 else 0.0


def _heading(first: Floats, second: Floats) -> Floats:
    """Returns the turn about the up axis between the clips: a quarter turn, unless another clearly fits better."""
    a, b = (flat(side - side.mean(axis=1, keepdims=True)).reshape(-1, 3) for side in (first, second))
    angle = math.atan2(np.cross(a, b)[:, 2].sum(), (a * b).sum())
    quarters = round(angle / (math.pi / 2)) * math.pi / 2
    return quaternion.from_rotation_vector(UP * (quarters if abs(angle - quarters) < OTHER_HEADING_RAD else angle))


def _same_rest(reference: Subject, candidate: Subject, pairing: Pairing) -> tuple[Floats, float] | None:
    """For two clips of one skeleton, returns (pairs, 4) turns between their bones' axes, and their ratio of scale."""
    first, second = rest_of(reference), rest_of(candidate)
    if not first or not second:
        return None
    a, b = (
        joints - joints.mean(axis=0)
        for joints in (first.positions[0, pairing.reference], second.positions[0, pairing.candidate])
    )
    scale = float(np.linalg.norm(b) / max(float(np.linalg.norm(a)), TINY)) or 1.0
    left, _, right = np.linalg.svd(b.T @ a + TINY * np.eye(3))
    matrix = left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right
    if length(a @ matrix.T * scale - b).max() > SAME_REST_CM:
        return None
    turned = quaternion.multiply(quaternion.from_matrix(matrix), first.rotations[0, pairing.reference])
    return quaternion.multiply(quaternion.inverse(turned), second.rotations[0, pairing.candidate]), scale
