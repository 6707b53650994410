"""The solver's terms for what a body can do, over a pose's n samples: its hinges, its bulk and its accelerations."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, product

import numpy as np

from ..anatomy import capsules, hinges, humanoid
from ..anatomy.capsules import Capsule
from ..body.limbs import Limb
from ..math import signals, spans
from ..math.arrays import TINY, UP, Floats, Mask, dot, length, unit
from ..measures import jolts
from ..motion.motion import Motion
from ..subject import Subject
from ..touch import anchors, keeping
from ..touch.keeping import Intent
from . import solver
from .contact_targets import FLESH_CM, FLOOR
from .pose import Pose
from .targets import Bound, Point, Shift, Stop, Target

SUPPLE_DEG = 8.0  # beyond a hinge's range; a joint that goes no further may be a dancer's
PRESSED_CM = 2.5  # flesh gives this much, and a capsule is no truer to it
BURIED_CM = 4.5  # a limb that is deeper in the body is plainly inside it
SIDE_S = 0.12  # Gaussian sigma of the way out; a limb leaves the body on one side
APART = 12.0  # the weight of an overlap
TOUCH = 8.0  # that of a hand's place on what it holds
# Accelerations are second differences between the solver's rows, in cm.
PEAK_S = 0.2  # a joint's acceleration is held to the take's own peak within this time
PEAK_TIMES = 1.25  # of that peak
LIMB_CM = 1.0  # or this much more; planting a foot stops it a little harder than a tracker saw
TRUNK_CM = 0.6  # and the same for the trunk, whose travel no step changes that suddenly
JOLT = 200.0  # the weight of more, which outdoes a firm hold
MOST_LIMB_CM = 18.0  # a foot that is moved further against the body is posed anew, not cleaned up
OVERREACH = 100.0


def stops(pose: Pose, is_allowed: Callable[[int], Mask]) -> dict[Limb, Stop]:
    """Returns the stops of a person's knees and elbows that bend backwards. `is_allowed` gives (N,) by bone."""
    found = {}
    for hinge in hinges.borne_out(pose.subject):
        beyond = (-np.degrees(hinge.bend) - hinge.backwards_deg) * is_allowed(hinge.bone)
        if (is_wrong := spans.around(beyond > 0, beyond > SUPPLE_DEG)[pose.window]).any():
            found[hinge.limb] = Stop(hinge.axis[pose.window], np.radians(beyond[pose.window]) * is_wrong)
    return found


def apart(pose: Pose, is_allowed: Callable[[int], Mask]) -> Iterator[tuple[Limb, Shift]]:
    """Yields what takes a person's arms out of the trunk and the legs out of each other, and keeps them out."""
    subject = pose.subject
    if not subject.cached(humanoid.find) or subject.body.is_arms_only:
        return
    parts, poses = subject.cached(capsules.of_body), subject.motion.part(pose.window)
    lines = {part: capsules.line_of(subject, part, poses) for part in parts}
    for mover, obstacle in _pairs(subject, parts):
        assert mover.limb
        first, last = np.array(lines[obstacle[0]]), np.array(lines[obstacle[-1]])
        point, nearest = capsules.nearest(lines[mover], tuple((first + last) / 2))
        # The trunk's two capsules count as one slab, or a limb between them would be pushed both ways.
        side = (last - first)[0] / 2
        nearest = nearest + side * np.clip(dot(point - nearest, side) / (dot(side, side) + TINY), -1, 1)[:, None]
        way, least = point - nearest, mover.radius + obstacle[0].radius - PRESSED_CM
        if not (is_near := length(way) < least + 2 * PRESSED_CM).any():
            continue
        depths = (least - length(way)) * is_allowed(mover.bone)[pose.window]
        is_buried = spans.around(depths > 0, depths > BURIED_CM - PRESSED_CM)
        axes = unit(poses.smooth(unit(way), SIDE_S))
        lacking = least - dot(way, axes)
        distances = np.where(is_buried, lacking, np.minimum(lacking, 0))
        against = Point(obstacle[0].bone, nearest)
        yield mover.limb, Shift(Point(mover.bone, point), axes, distances, APART * is_near, True, against)


def _pairs(subject: Subject, parts: Sequence[Capsule]) -> Iterator[tuple[Capsule, list[Capsule]]]:
    """An upper arm always presses on the trunk, and people lean on their thighs."""
    trunk = [list(pair) for _, pair in groupby((part for part in parts if not part.limb), lambda part: part.part)]
    yield from product((part for part in parts if part.limb in subject.body.arms and part.part), trunk)
    left, right = ([part for part in parts if part.limb == leg.limb] for leg in subject.body.legs[:2])
    yield from ((mover, [other]) for mover, other in product(left, right) if abs(mover.part - other.part) < 2)


def above_ground(pose: Pose, is_allowed: Callable[[int], Mask]) -> Iterator[tuple[Limb | None, Shift]]:
    """Yields what lifts each joint but the feet out of the ground, with the limb that it is on."""
    subject, window = pose.subject, pose.window
    for bone, depths in zip(subject.clearance.bones, subject.clearance.depths.T + FLESH_CM, strict=True):
        rises = np.where(is_allowed(bone), depths, np.minimum(depths, 0))[window]
        if rises.max() > 0:
            limb = next((limb for limb in subject.body.limbs if limb.root in subject.body.tree.lineage(bone)), None)
            point, weights = Point(bone, pose.world(bone)[0]), np.full(len(pose), FLOOR)
            yield limb, Shift(point, np.tile(UP, (len(pose), 1)), rises, weights, is_least=True)


def touching(pose: Pose, before: Subject, intent: Intent) -> Iterator[tuple[Limb, Shift]]:
    """Yields what keeps each hand on the prop, the partner or the other hand that it holds in `before`."""
    arms = {arm.end_bone: arm for arm in before.body.arms}
    ways: dict[tuple[int, int | None], Floats] = {}
    for touch, way in keeping.strays(before, pose.window, pose.world, intent):
        if not touch.is_clap and touch.anchor.kind != "body":
            held = ways.setdefault((touch.hand, touch.anchor.carrier), np.full(way.shape, np.nan))
            rows = spans.clipped(spans.shifted(touch.span, -pose.window.start), len(pose))
            held[rows] = way[rows]
    for (hand, carrier), way in ways.items():
        palm, weights = Point(hand, anchors.palm_in(before, hand, pose.world)), TOUCH * np.isfinite(way[:, 0])
        against = None if carrier is None else Point(carrier, palm.path)
        for axis, distances in zip(np.eye(3), np.nan_to_num(way).T, strict=True):
            yield arms[hand], Shift(palm, np.tile(axis, (len(pose), 1)), distances, weights, against=against)


def steady(
    pose: Pose, limbs: Sequence[Limb], takes: Sequence[tuple[Motion, Mask]], is_tracked: Mask
) -> Iterator[Target]:
    """Yields what lets no joint accelerate much harder than it does in these takes, where each of them is sound.

    Where the take `is_tracked` (N,), the legs lose their jolts as well.
    """
    subject, stride, origin = pose.subject, solver.stride_of(pose), np.zeros(3)
    motion, body = subject.motion, subject.body
    points = [(bone, origin, TRUNK_CM, False) for bone in dict.fromkeys((body.spine[0], body.spine[-1]))]
    for limb in limbs:
        is_leg, last = limb not in body.arms, limb.chain[-1]
        points += [(bone, origin, LIMB_CM, is_leg) for bone in limb.chain[limb.middle : limb.end + 1 + is_leg]]
        points += [(last, motion.tips[last], LIMB_CM, False)] if is_leg and motion.tips[last].any() else []
    for bone, local, slack, is_calmed in points:
        peaks, path = [], motion.place(bone, local)
        for take, is_sound in takes:
            sizes = length(signals.difference(take.place(bone, local), 2, stride))
            peaks.append(np.where(is_sound, signals.moving_max(sizes, motion.samples(PEAK_S)), np.inf))
        most = np.maximum(PEAK_TIMES * (peak := np.min(peaks, axis=0)), peak + slack)
        if is_calmed and is_tracked.any():
            most = np.where(is_tracked, np.minimum(most, jolts.ceiling(path, motion.rate)), most)
        path, weights = path[pose.window], np.full(len(pose), JOLT)
        yield Bound(Point(bone, path), path, most[pose.window], weights, is_acceleration=True)


def within_reach(pose: Pose, limb: Limb, before: Motion) -> Bound:
    """Returns what keeps a foot or hand near to where it is in `before`, as seen from its limb's root."""
    end, root = (Point(bone, pose.world(bone)[0]) for bone in (limb.end_bone, limb.root))
    was = before.positions[pose.window, limb.end_bone] - before.positions[pose.window, limb.root]
    most, weights = np.full(len(pose), MOST_LIMB_CM), np.full(len(pose), OVERREACH)
    return Bound(end, end.path - root.path - was, most, weights, against=root)
