"""Shares a limb's twist among its bones."""

from __future__ import annotations

import numpy as np

from ..anatomy import hinges, limb_twist
from ..anatomy.limb_twist import Segment
from ..math import quaternion, signals
from ..math.arrays import Floats, unit
from ..posing import limb_ik
from ..posing.pose import Pose
from ..subject import Subject
from .base import CannotFix, Fix, Request, blended

LEFT_SHARE = 0.8  # of the limit: what an upper arm or thigh without twist bones keeps
EASING_SHARES = (0.3, 0.65)  # of the limit: between these, the spreading sets in
OFF_HINGE_RAD = np.radians(45)  # a joint that bends this far off its hinge did not turn with the bone above it
SMOOTHING_S = 0.03  # Gaussian sigma


def plan(subject: Subject, request: Request) -> Pose:
    segments = subject.cached(limb_twist.find)
    chosen = [segment for segment in segments if set(segment.bones).intersection(request.hit.bones)]
    if not chosen:
        raise CannotFix("Select a bone of an arm or a leg")
    window, fade = blended(subject, request.hit.span, request.tuning.blend)
    pose, limit = Pose(subject, window), np.radians(request.limit)
    for limb in dict.fromkeys(segment.limb for segment in chosen):
        upper, lower = (segment for segment in segments if segment.limb == limb)
        rolled, passed = np.zeros(len(pose)), np.zeros(len(pose))
        if upper in chosen and not upper.twist_bones:
            rolled, passed = _unwind(pose, upper, fade, limit)
        elif upper in chosen:
            _spread(pose, upper, _unwrapped(upper, window), fade, limit)
        twists = _unwrapped(lower, window) + rolled[:, None]
        twists[:, len(lower.bones) - 1] += passed
        _spread(pose, lower, twists, fade, limit)
        pose.exact.add(limb.end_bone)
    return pose


def _unwrapped(segment: Segment, window: slice) -> Floats:
    twists = np.unwrap(segment.twists[window], axis=0)
    # Past half a turn, only the way there shows which way round the twist goes.
    return twists - np.round((twists[0] + twists[-1]) / 2 / (2 * np.pi)) * 2 * np.pi


def _line(pose: Pose, segment: Segment) -> Floats:
    limb = segment.limb
    first, last = (limb.upper, limb.middle) if segment.is_upper else (limb.middle, limb.end)
    return unit(pose.world(limb.chain[last])[0] - pose.world(limb.chain[first])[0])


def _roll(pose: Pose, bone: int, line: Floats, angles: Floats, kept: list[int]) -> None:
    """Turns the bone about its own length. The `kept` bones stay as they are in the world."""
    were = {child: pose.world(child)[1] for child in kept}
    pose.turn(bone, quaternion.from_rotation_vector(line * angles[:, None]))
    for child, rotation in were.items():
        pose.set_world(child, pose.world(child)[0], rotation)


def _spread(pose: Pose, segment: Segment, twists: Floats, fade: Floats, limit: float) -> None:
    """Gives the bones of the segment even shares of the last one's twist, which that one keeps."""
    count, line, children = len(segment.bones), _line(pose, segment), pose.subject.body.tree.children
    total = twists[:, count - 1]
    shares = dict(zip(segment.bones[:-1], np.arange(1, count) / count, strict=True))
    if segment.helpers and not segment.is_upper:  # the bone that they hang from takes only what they cannot
        shares = {bone: share * signals.ease(np.abs(total), 1.2 * limit, 2 * limit) for bone, share in shares.items()}
    weight = signals.ease(np.abs(twists).max(axis=1), *(limit * np.array(EASING_SHARES))) * fade
    for at, bone in enumerate((*segment.bones, *segment.helpers)):
        if (share := (shares | segment.helpers).get(bone)) is not None:
            angles = pose.subject.motion.smooth((share * total - twists[:, at]) * weight, SMOOTHING_S / 3)
            _roll(pose, bone, line, angles, children[bone])


def _unwind(pose: Pose, segment: Segment, fade: Floats, limit: float) -> tuple[Floats, Floats]:
    """Returns the twist that this adds to the whole lower segment, and to its hand or foot alone."""
    limb, motion, total = segment.limb, pose.subject.motion, _unwrapped(segment, pose.window)[:, 0]
    over = np.maximum(np.abs(total) - LEFT_SHARE * limit, 0)
    reach = round(SMOOTHING_S * motion.rate)
    angles = -np.sign(total) * motion.smooth(signals.moving_max(over, reach), SMOOTHING_S) * fade
    hinge = next(hinge for hinge in pose.subject.cached(hinges.find) if hinge.limb == limb)
    worst = pose.window.start + int(np.argmax(over))
    if abs(np.arctan2(np.sin(hinge.side[worst]), np.sin(hinge.bend[worst]))) > OFF_HINGE_RAD:
        _roll(pose, limb.root, _line(pose, segment), angles, pose.subject.body.tree.children[limb.root])
        return -angles, np.zeros(len(pose))
    limb_ik.swivel(pose, limb, angles)
    return np.zeros(len(pose)), -angles * np.cos(hinge.bend[pose.window] / 2)


FIX = Fix(
    id="spread_twist",
    label="Spread Twist",
    does="Share the twist among the bones of the limb",
    method=(
        "Rolls the twist bones, or else the forearm or shin itself, by their share of the twist. An upper arm or "
        "thigh that has none is turned back, with the elbow or knee if that turned with it, and the joints below "
        "take the rest. The hand or foot keeps its place and rotation."
    ),
    checks=("twist",),
    plan=plan,
    needs_bones=True,
    adds_up=False,
)
