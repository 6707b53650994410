"""Brings joints back within their range."""

from __future__ import annotations

import numpy as np

from ..anatomy import hinges, trunk
from ..anatomy.hinges import Hinge
from ..anatomy.trunk import Section
from ..body.limbs import Limb
from ..math import quaternion, signals
from ..math.arrays import UP, Floats, length, unit
from ..measures import ik_targets
from ..posing import limb_ik
from ..posing.pose import Pose
from ..subject import Subject
from .base import CannotFix, Fix, Request, blended

SOFT_DEG = 12.0  # a joint is slowed over this much before the end of its range
SMOOTHING_S = 0.04  # Gaussian sigma
KEPT_BEND_DEG = 25.0  # a straighter knee turns by degrees for each millimeter of reach, which is the snap
DROP_S = 0.12  # Gaussian sigma of the hips' drop; quicker, and they bounce in every step
DRAWING_S = 0.05  # the same for drawing in a foot that is in the air
LEAST_STEEPNESS = 0.3  # lowering the hips does little for a flatter leg
HALVINGS = 10  # in search of the share of a bend that is in range; this leaves a tenth of a degree


def plan(subject: Subject, request: Request) -> Pose:
    hit = request.hit
    window, fade = blended(subject, hit.span, request.tuning.blend)
    pose = Pose(subject, window)
    joints = [hinge for hinge in subject.cached(hinges.find) if hinge.bone in hit.bones]
    sections = [section for section in subject.cached(trunk.find) if set(section.bones).intersection(hit.bones)]
    if not joints and not sections:
        raise CannotFix("Select a shin, a forearm, a finger, or a bone of the spine or neck")
    for section in sections:
        _ease_section(pose, section, fade)
    for hinge in joints:
        (_ease_snap if hit.kind == "snap" else _ease_hinge)(pose, hinge, fade)
    return pose


def _softened(values: Floats, most: float) -> Floats:
    """Leaves values alone until SOFT_DEG before the most, and from there lets them only approach it."""
    soft = min(np.radians(SOFT_DEG), most)
    over = np.maximum(np.abs(values) - (most - soft), 0)
    return values - np.sign(values) * (over - soft * np.tanh(over / soft))


def _ease_hinge(pose: Pose, hinge: Hinge, fade: Floats) -> None:
    """Bends the joint the right way by the same angle, which keeps the limb's reach."""
    bend, side = hinge.bend[pose.window], hinge.side[pose.window]
    new_side = _softened(side, np.radians(hinge.sideways_deg))
    new_bend = np.arccos(np.clip(np.cos(bend) * np.cos(side) / np.cos(new_side), -1, 1))
    new_bend = bend + pose.subject.motion.smooth(new_bend - bend, SMOOTHING_S / 2)
    if (bend < 0).any():
        new_bend = np.maximum(new_bend, 0)
    goal, kept = limb_ik.end_of(pose, hinge.limb), pose.world(hinge.limb.end_bone)[1]
    _set_angles(pose, hinge, bend + fade * (new_bend - bend), side + fade * (new_side - side))
    if hinge.kind != "finger":  # which has nowhere to reach
        _aim(pose, hinge.limb, goal, kept)


def _ease_snap(pose: Pose, snapping: Hinge, fade: Floats) -> None:
    """Keeps the leg short of its full reach: by lower hips while its foot is planted, and else by drawing that in."""
    subject, rows = pose.subject, pose.window
    knees = [hinge for hinge in subject.cached(hinges.find) if hinge.is_knee]
    planted = limb_ik.planted(pose, knees.index(snapping))
    planted = signals.moving_max(planted, subject.motion.samples(DRAWING_S))  # a leg is longest just before it lands
    ends = [pose.world(knee.limb.end_bone) for knee in knees]
    segments = [_segments(pose, knee.limb) for knee in knees]
    goals = [
        ankle + subject.cached(ik_targets.shortfall, knee.limb)[rows] * fade[:, None]
        for knee, (ankle, _) in zip(knees, ends, strict=True)
    ]

    def covering(needed: Floats, seconds: float) -> Floats:
        widest = signals.moving_max(np.maximum(needed, 0), subject.motion.samples(2 * seconds))
        return subject.motion.smooth(widest, seconds) * fade

    index = knees.index(snapping)
    upper, lower = segments[index]
    longest = np.sqrt(upper**2 + lower**2 + 2 * upper * lower * np.cos(np.radians(KEPT_BEND_DEG)))
    line = pose.world(snapping.limb.root)[0] - goals[index]
    drop = covering((length(line) - longest) * planted / np.maximum(unit(line)[:, 2], LEAST_STEEPNESS), DROP_S)
    if drop.max() > 0:
        pose.shift_body(-drop[:, None] * UP)
        pose.exact.add(subject.body.tree.members[0])
        pose.remark = f"lowered the hips by {drop.max():.1f} cm"
    line = pose.world(snapping.limb.root)[0] - goals[index]
    goals[index] = goals[index] + unit(line) * (covering(length(line) - longest, DRAWING_S) * (1 - planted))[:, None]

    for hinge, (_, rotation), (upper, lower), goal in zip(knees, ends, segments, goals, strict=True):
        # The bend follows from the reach alone. Smoothing its change would leave the snap in it.
        cosine = (length(goal - pose.world(hinge.limb.root)[0]) ** 2 - upper**2 - lower**2) / (2 * upper * lower)
        bend = np.arccos(np.clip(cosine / np.cos(hinge.side[rows]), -1, 1))
        old = hinge.bend[rows]
        _set_angles(pose, hinge, bend + (old - np.abs(old)) * (1 - fade), hinge.side[rows])
        _aim(pose, hinge.limb, goal, rotation)


def _segments(pose: Pose, limb: Limb) -> tuple[Floats, Floats]:
    """Returns the (n,) lengths of the thigh and the shin."""
    root, middle = pose.world(limb.root)[0], pose.world(limb.chain[limb.middle])[0]
    return length(middle - root), length(limb_ik.end_of(pose, limb) - middle)


def _set_angles(pose: Pose, hinge: Hinge, bend: Floats, side: Floats) -> None:
    """Turns the joint by way of straight, so that the lower segment keeps its twist."""
    rows = pose.window
    upper = hinge.upper[rows]
    was = hinge.lower(hinge.bend[rows], hinge.side[rows], rows)
    now = hinge.lower(bend, side, rows)
    turn = quaternion.multiply(quaternion.between(upper, now), quaternion.between(was, upper))
    # The angles are those of the clip, and the fix may have turned the joint above this one since.
    above = hinge.limb.chain[hinge.limb.middle - 1]
    carried = quaternion.multiply(pose.world(above)[1], quaternion.inverse(pose.subject.motion.rotations[rows, above]))
    pose.turn(hinge.bone, quaternion.multiply(quaternion.multiply(carried, turn), quaternion.inverse(carried)))


def _aim(pose: Pose, limb: Limb, goal: Floats, rotation: Floats) -> None:
    """Points the limb at the goal, and gives its hand or foot this rotation."""
    root = pose.world(limb.root)[0]
    pose.turn(limb.root, quaternion.between(limb_ik.end_of(pose, limb) - root, goal - root))
    if limb.end < len(limb.chain):
        pose.set_world(limb.end_bone, limb_ik.end_of(pose, limb), rotation)
    pose.exact.add(limb.end_bone)


def _ease_section(pose: Pose, section: Section, fade: Floats) -> None:
    turns = np.stack([pose.local(bone)[1] for bone in section.bones], axis=1)
    over = np.maximum(section.excess(turns).max(axis=1) + SOFT_DEG, 0)
    wanted = SOFT_DEG * (np.tanh(over / SOFT_DEG) - 1)
    low, high = np.zeros(len(turns)), np.ones(len(turns))
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        is_over = section.excess(quaternion.mixed(section.neutral, turns, middle[:, None, None])).max(axis=1) > wanted
        low, high = np.where(is_over, low, middle), np.where(is_over, middle, high)
    taken = signals.smooth(np.where(over > 0, 1 - high, 0), SMOOTHING_S / 2 * pose.subject.motion.rate) * fade
    for at, bone in enumerate(section.bones):
        pose.set_local(bone, pose.local(bone)[0], quaternion.mixed(turns[:, at], section.neutral[at], taken[:, None]))
    pose.exact.update(section.bones)


FIX = Fix(
    id="ease_joint",
    label="Ease Joint",
    does="Bring the joint back within its range",
    method=(
        "A hinge gets the same angle the right way, so its foot or hand stays where it is. A knee that snaps "
        "keeps some bend around that moment, for which the hips may come down, and a planted foot goes to its "
        "IK target. The bones of a spine or neck all go "
        "the same share of the way back to rest, slowing over the last 12 degrees."
    ),
    checks=("joint_limit",),
    plan=plan,
    needs_bones=True,
    adds_up=False,
    takes_notes=True,
)
