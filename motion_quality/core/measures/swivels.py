"""Finds where an IK limb swings round its own line because that line passes its pole."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..body.limbs import Limb
from ..data.clip import Pole
from ..math import quaternion, spans
from ..math.arrays import TINY, Floats, cross, dot, length, unit
from ..motion.motion import Motion
from ..motion.rest_pose import posed_at_rest
from ..subject import Subject

FLIP_S = 0.2  # a swivel is measured over this time; a slower one reads as a gesture
LEAST_RAD = math.radians(60)  # in that time; less is never a flip
NEAR_RAD = math.radians(15)  # from the limb's line; a pole this near turns the limb four times as far as it moves
FOLLOWING_RAD = math.radians(20)  # by which a limb's swivel may differ from its pole's
BACK_RAD = math.radians(60)  # a limb whose twist is this near to the one from before has flipped back
LEAD_S = 0.2  # the swivel starts this long before a flip, as the line nears the pole
SAME_JOINT_CM = 2.0  # between a mechanism's hip and the body's


@dataclass(frozen=True, eq=False)
class Flip:
    limb: Limb
    pole: Pole
    span: slice  # on which the joint is on the wrong side, with its flips there and back
    worst: int
    degrees: float  # the swivel within `FLIP_S`
    turns: Floats  # (n,) radians about the limb's line that take the flip out


def find(subject: Subject) -> list[Flip]:
    """Returns the flips of each limb that has a pole."""
    return [flip for limb, pole in _poles(subject) for flip in _flips(subject, limb, pole)]


def _poles(subject: Subject) -> Iterator[tuple[Limb, Pole]]:
    skeleton = subject.clip.skeleton
    for pole in (pole for pole in skeleton.poles if pole.root in skeleton.names):
        root = skeleton.rest[skeleton.names.index(pole.root)]
        for limb in (limb for limb in subject.body.limbs if not limb.is_straight):
            if math.dist(skeleton.rest[limb.root], root) * subject.body.scale < SAME_JOINT_CM:
                yield limb, pole


def line_of(motion: Motion, limb: Limb) -> Floats:
    """Returns (N, 3) unit vectors from the hip or shoulder to the ankle or wrist."""
    end = motion.positions[:, limb.end_bone]
    if limb.end >= len(limb.chain):
        end = motion.place(limb.end_bone, motion.tips[limb.end_bone])
    return unit(end - motion.positions[:, limb.root])


def _angles(start: Floats, end: Floats, axes: Floats) -> Floats:
    """Returns the signed angles about the axes, from one vector to the other."""
    return np.arctan2(dot(cross(start, end), axes), dot(start, end) - dot(start, axes) * dot(end, axes))


def _swivel(vectors: Floats, lines: Floats) -> Floats:
    """Returns (N,) how far the vectors have gone round the lines, apart from the lines' own swing."""
    carried = quaternion.rotate(quaternion.between(lines[:-1], lines[1:]), vectors[:-1])
    return np.concatenate([[0], np.cumsum(_angles(carried, vectors[1:], lines[1:]))])


def _flips(subject: Subject, limb: Limb, pole: Pole) -> Iterator[Flip]:
    motion, middle = subject.motion, limb.chain[limb.middle]
    # All is taken against what the limb hangs from, since a body that rolls takes its limbs round too.
    frames = motion.rotations[:, motion.parents[limb.root]]
    reach, rotations = (
        min(motion.samples(FLIP_S), len(motion) - 1),
        quaternion.relative(frames, motion.rotations[:, middle]),
    )
    if not reach or np.abs(dot(rotations[reach:], rotations[:-reach])).min() > math.cos(LEAST_RAD / 2):
        return

    def seen(bone: int) -> Floats:
        return quaternion.unrotate(frames, motion.positions[:, bone] - motion.positions[:, limb.root])

    lines = quaternion.unrotate(frames, line_of(motion, limb))
    hinge = quaternion.unrotate(rotations, cross(seen(middle), lines)).sum(axis=0)
    hinge = unit(hinge) if length(hinge) > TINY else np.eye(3)[0]
    swivel = _swivel(hinges := quaternion.rotate(rotations, hinge), lines)
    sizes = np.abs(swivel[reach:] - swivel[:-reach]) * ~subject.blocking[reach:]
    if not pole.is_object:
        toward = unit(seen(subject.clip.skeleton.names.index(pole.name)))
        lags, sines = _swivel(toward, lines) - swivel, length(cross(toward, lines))
        sizes *= np.abs(lags[reach:] - lags[:-reach]) < FOLLOWING_RAD
        sizes *= np.lib.stride_tricks.sliding_window_view(sines, reach + 1).min(axis=1) < math.sin(NEAR_RAD)
    if not (runs := spans.runs(sizes > LEAST_RAD)):
        return
    twist, lead = _angles(_untwisted(subject, limb, hinge, lines), hinges, lines), motion.samples(LEAD_S)
    wrong = [_wrong_side(twist, slice(run.start, run.stop + reach)) for run in runs]
    for span in spans.runs(spans.to_mask([spans.widened(part, lead // 2) for part in wrong], len(motion))):
        steps = np.abs(np.diff(swivel[span]))
        worst = span.start + 1 + int(np.argmax(steps))
        yield Flip(limb, pole, span, worst, math.degrees(sizes[span].max()), _turns(twist, span))


def _untwisted(subject: Subject, limb: Limb, hinge: Floats, lines: Floats) -> Floats:
    """Returns (N, 3) where the joint's hinge would point if the limb had swung straight from its rest pose."""
    rest = posed_at_rest(subject.clip, subject.motion)
    frame = rest.rotations[:, rest.parents[limb.root]]
    resting = quaternion.unrotate(frame, quaternion.rotate(rest.rotations[:, limb.chain[limb.middle]], hinge))
    return quaternion.rotate(quaternion.between(quaternion.unrotate(frame, line_of(rest, limb)), lines), resting)


def _wrapped(radians: Floats) -> Floats:
    return (radians + np.pi) % (2 * np.pi) - np.pi


def _wrong_side(twist: Floats, flip: slice) -> slice:
    """Returns the flip with all that follows it until the limb is back, or all before it if that is the wrong side."""
    first, last = flip.start, flip.stop - 1
    if abs(twist[first]) <= abs(twist[last]):
        is_back = np.abs(_wrapped(twist[last:] - twist[first])) < BACK_RAD
        return slice(first, last + spans.leading(~is_back) + 1)
    is_back = np.abs(_wrapped(twist[first::-1] - twist[last])) < BACK_RAD
    return slice(max(first - spans.leading(~is_back), 0), flip.stop)


def _turns(twist: Floats, span: slice) -> Floats:
    """Returns the turns that lead the twist evenly from one end of the span to the other."""
    first, last = twist[span][[0, -1]]
    if abs(_wrapped(last - first)) > BACK_RAD:  # the clip starts or ends on the wrong side
        first = last = min(first, last, key=abs)
    return _wrapped(np.linspace(first, first + _wrapped(last - first), spans.size(span)) - twist[span])
