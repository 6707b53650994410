"""Knees, elbows, hocks and the joints of fingers: how far each bends about its hinge, and how far off it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..body import names
from ..body.limbs import Limb
from ..math import quaternion, signals
from ..math.arrays import Floats, cross, dot, length, median, unit
from ..motion.motion import Motion
from ..subject import Subject
from . import humanoid
from .humanoid import FORWARD, LEFT, UPWARD, Humanoid

Kind = Literal["knee", "elbow", "finger", "joint"]  # the first two are a person's, and the last a creature's

BENT_SINE = math.sin(math.radians(15))  # a straighter joint does not show its hinge
WELL_BENT_SINE = math.sin(math.radians(30))  # nor does a knee, whose own bow may be half of this
KNEE_COSINE = math.cos(math.radians(40))  # a knee's hinge lies this near to where the rest pose or the foot puts it
REVERSED_COSINE = -0.5  # a joint whose usual hinge is further than this from the expected one bends backwards
BACKWARDS_COSINE = -0.6  # of joint positions alone; a knee that is less plainly reversed may be turned out or bowed
CURLED_SINE = math.sin(math.radians(3))  # modelers curl a relaxed finger by more, at each joint
ONE_WAY_SHARE = 0.8  # of a joint's bent poses; one that bends to both sides more often is no hinge, as in a tentacle
LEAST_ACTIONS = 3  # that agree on a joint's way before they overrule the rest pose
MOST_CANDIDATES, MOST_VOTERS = 60, 1000  # poses, spread over the clip; they only pick where the refinements start
REFINEMENTS = 3  # each leaves out the poses that lie far off the hinge
FINGER_JOINTS = (3, 5)  # from the hand to a finger's end, with or without a bone in the palm

# Degrees backwards and sideways. Skeletons put a joint a little off its true axis, an elbow more than a knee.
RANGES: dict[Kind, tuple[float, float]] = {"knee": (10, 22), "elbow": (15, 32), "finger": (25, 90), "joint": (35, 90)}
# Animators aim a joint without rolling the bone above it, since that roll hardly shows. A raised arm can roll any way.
KEYED_RANGES: dict[Kind, tuple[float, float]] = RANGES | {"knee": (10, 55), "elbow": (25, 90)}
RAISED_COSINES = (-0.7, 0.0)  # between the upper arm and the chest's up: from hanging to level


@dataclass(frozen=True, eq=False)
class Hinge:
    limb: Limb  # whose middle joint it is; for a hock or a finger, the two segments around it
    kind: Kind
    backwards_deg: Floats | float  # the most that it may bend so
    sideways_deg: float
    axis: Floats  # (N, 3) in the world, square to the upper segment
    upper: Floats  # (N, 3) that segment's direction
    bend: Floats  # (N,) radians; negative is backwards
    side: Floats  # (N,) radians towards the axis

    @property
    def bone(self) -> int:
        return self.limb.chain[self.limb.middle]

    @property
    def is_knee(self) -> bool:
        return self.kind == "knee"

    @property
    def backwards(self) -> Floats:
        """(N,) radians by which the lower segment leaves the side that it should bend to."""
        return -np.arcsin(np.sin(self.bend) * np.cos(self.side))

    def lower(self, bend: Floats, side: Floats, rows: slice) -> Floats:
        """The lower segment's direction at these angles."""
        upper, axis = self.upper[rows], self.axis[rows]
        within = np.cos(bend)[:, None] * upper + np.sin(bend)[:, None] * cross(axis, upper)
        return np.cos(side)[:, None] * within + np.sin(side)[:, None] * axis


@dataclass(frozen=True, eq=False)
class _Joint:
    limb: Limb
    kind: Kind
    axis: Floats  # (3,) in the frame of the bone above it


def find(subject: Subject) -> list[Hinge]:
    """The legs' hinges come first, in their order."""
    joints = subject.motion.overall("hinges", lambda: subject.character.cached(_joints))
    return [_hinge(subject, joint) for joint in joints]


def borne_out(subject: Subject) -> list[Hinge]:
    """A person's knees and elbows, but for those that always bend another way: their rest pose is at fault."""

    def is_askew(hinge: Hinge) -> bool:
        bends = np.sin(hinge.bend) * np.cos(hinge.side) + 1j * np.sin(hinge.side)
        usual = bends.mean()
        return bool(abs(usual) > ONE_WAY_SHARE * np.abs(bends).mean() and usual.real < KNEE_COSINE * abs(usual))

    return [hinge for hinge in subject.cached(find) if hinge.kind in ("knee", "elbow") and not is_askew(hinge)]


def _joints(subject: Subject) -> list[_Joint]:
    """Each hinge's axis, from the poses of all the character's actions."""
    body, person, bone_names = subject.body, subject.cached(humanoid.find), subject.clip.skeleton.names
    joints = []
    if person:
        for index, limb in enumerate(body.limbs):
            if limb.end < len(limb.chain) or body.tree.has_true_tips:
                kind: Kind = "knee" if index < 2 else "elbow"
                joints.append(_Joint(limb, kind, _persons_axis(subject, person, limb, index if index < 2 else None)))
    if not subject.clip.skeleton.shows_twist:
        return joints
    rest = humanoid.rest_of(subject) if body.tree.skin or body.rest_stands else None
    if not person:
        limbs = [limb for limb in body.limbs if not names.suggests(bone_names[limb.root], names.WING)]
        for leg in body.legs:
            if leg.limb.chain.index(leg.foot) > leg.limb.end:  # a hock
                limbs.append(replace(leg.limb, upper=leg.limb.middle, middle=leg.limb.end, end=leg.limb.end + 1))
        for limb in (limb for limb in limbs if not limb.is_straight and limb.upper < limb.middle < limb.end):
            expected = _normals(rest, limb)[0] if rest else np.zeros(3)
            axis = _usual_axis(subject, limb, expected * (length(expected) > BENT_SINE))
            if axis is not None and not _bends_both_ways(subject, limb, axis):
                joints.append(_Joint(limb, "joint", axis))
    for arm in body.arms:
        if arm.end < len(arm.chain) and not names.suggests(bone_names[arm.root], names.WING):
            joints += _finger_joints(subject, arm.end_bone, rest)
    return joints


def _finger_joints(subject: Subject, hand: int, rest: Motion | None) -> Iterator[_Joint]:
    """The joints of each finger from its knuckle on. They curl as at rest, or else as they usually do."""
    tree, bone_names = subject.body.tree, subject.clip.skeleton.names
    chains = [(hand, *tree.main_chain(child)) for child in tree.children[hand]]
    limbs = []
    for chain in chains if len(chains) > 2 else []:
        # A thumb turns every way, and a last bone without a length shows no bend.
        if FINGER_JOINTS[0] <= len(chain) <= FINGER_JOINTS[1] + 1 and "thumb" not in bone_names[chain[-1]].lower():
            has_tip = tree.has_true_tips and tree.local_tips[chain[-1]].any()
            count = len(chain) + bool(has_tip)
            limbs += [Limb(chain, at - 1, at, at + 1, (0.0, 0.0)) for at in range(max(count - 4, 1), count - 1)]
    curl = np.zeros(3)
    if rest and limbs:
        curl = np.mean([cross(*_segments(rest, limb))[0] for limb in limbs if limb.upper] or [curl], axis=0)
    for limb in limbs:
        expected = np.zeros(3)
        if rest and length(curl) > CURLED_SINE:
            expected = quaternion.unrotate(rest.rotations[0, limb.chain[limb.middle - 1]], curl)
        if (axis := _usual_axis(subject, limb, expected)) is not None:
            yield _Joint(limb, "finger", axis)


def _segments(poses: Motion, limb: Limb) -> tuple[Floats, Floats]:
    """(N, 3) the directions of the upper and the lower segment."""
    root, middle, end = (poses.positions[:, bone] for bone in (limb.root, limb.chain[limb.middle], limb.end_bone))
    if limb.end == len(limb.chain):
        end = poses.place(limb.end_bone, poses.tips[limb.end_bone])
    return unit(middle - root), unit(end - middle)


def _normals(poses: Motion, limb: Limb) -> Floats:
    """(N, 3) the axis of the bend times its sine, in the frame of the bone above the joint."""
    return quaternion.unrotate(poses.rotations[:, limb.chain[limb.middle - 1]], cross(*_segments(poses, limb)))


def _usual_axis(subject: Subject, limb: Limb, expected: Floats) -> Floats | None:
    """(3,) how the joint usually bends, or None if it is no hinge. `expected` is zero where nothing shows its way."""
    normals = _normals(subject.motion, limb)
    bent = normals[length(normals) > BENT_SINE]
    if (axis := _commonest(bent)) is None:
        return unit(expected) if expected.any() else None
    if expected.any():
        return _oriented(subject, normals, axis, unit(expected))
    return axis if np.mean(bent @ axis > 0) > ONE_WAY_SHARE else None


def _bends_both_ways(subject: Subject, limb: Limb, axis: Floats) -> bool:
    """Returns whether several of the character's actions bend the joint well to each side, so that it is no hinge."""
    bends = _normals(subject.motion, limb) @ axis
    counts = (sum((side * bends[rows]).max() > WELL_BENT_SINE for rows in subject.action_rows) for side in (1, -1))
    return min(counts) > 1


def _oriented(subject: Subject, normals: Floats, axis: Floats, expected: Floats) -> Floats:
    """The usual axis, reversed if it contradicts the expected one, unless that is how the character's actions bend."""
    agreeing = sum(median(normals[rows] @ axis) > BENT_SINE for rows in subject.action_rows)
    return -axis if axis @ expected < REVERSED_COSINE and agreeing < LEAST_ACTIONS else axis


def _persons_axis(subject: Subject, person: Humanoid, limb: Limb, foot: int | None) -> Floats:
    """(3,) how a knee or an elbow usually bends, if that suits the body. `foot` is the leg's number, or None."""
    poses, rest, above = person.poses, person.rest, limb.chain[limb.middle - 1]
    normals = _normals(poses, limb)
    if rest:
        ahead = person.axis(rest, person.chest if foot is None else subject.body.spine[0], FORWARD)
        along = rest.positions[:, limb.chain[limb.middle if foot is None else limb.end]] - rest.positions[:, limb.root]
        expected = humanoid.seen_from(rest, above, cross(along, ahead) if foot is None else cross(ahead, along))
    elif foot is None:
        expected = unit(normals.mean(axis=0))
    else:
        shown = humanoid.knee_axes(subject, foot, poses)
        expected = unit(quaternion.unrotate(poses.rotations[:, above], shown).mean(axis=0))
    if (usual := _commonest(normals[length(normals) > BENT_SINE])) is None:
        return expected
    usual = _oriented(subject, normals, usual, expected)
    if foot is None or usual @ expected < REVERSED_COSINE:  # an elbow, or a knee that is made like a bird's
        return usual
    near = _commonest(normals[(length(normals) > WELL_BENT_SINE) & (unit(normals) @ expected > KNEE_COSINE)])
    return expected if near is None else near


def _hinge(subject: Subject, joint: _Joint) -> Hinge:
    motion, limb, person = subject.motion, joint.limb, subject.cached(humanoid.find)
    upper, lower = _segments(motion, limb)
    axis = quaternion.rotate(motion.rotations[:, limb.chain[limb.middle - 1]], joint.axis)
    if not subject.clip.skeleton.shows_twist:  # the bone may be turned any way about its length
        planes = cross(upper, lower)
        if person and joint.kind == "knee":  # it bends backwards only where both the toes and the hips say so
            toes = cross(humanoid.toes_direction(subject, subject.body.limbs.index(limb)), lower)
            hips = person.axis(motion, subject.body.spine[0], LEFT)
            planes[np.maximum(dot(unit(planes), toes), dot(unit(planes), hips)) < BACKWARDS_COSINE] *= -1
        axis = np.where(length(planes)[:, None] > 1e-3, planes, axis)
    axis = unit(axis - dot(axis, upper)[:, None] * upper)
    bend = np.arctan2(dot(cross(axis, upper), lower), dot(upper, lower))
    # Folded all the way, a joint is past half a turn, and not backwards.
    bend = np.where(bend < -math.radians(150), bend + math.tau, bend)
    backwards: Floats | float
    backwards, sideways = (KEYED_RANGES if subject.profile.is_keyframed else RANGES)[joint.kind]
    if person and joint.kind == "elbow" and subject.profile.is_keyframed:
        raised = signals.ease(dot(upper, person.axis(motion, person.chest, UPWARD)), *RAISED_COSINES)
        backwards = backwards + raised * (90 - backwards)
    return Hinge(limb, joint.kind, backwards, sideways, axis, upper, bend, np.arcsin(np.clip(dot(axis, lower), -1, 1)))


def _commonest(normals: Floats) -> Floats | None:
    """The direction that most of these (N, 3) vectors share, or None if there are none."""
    if not len(normals):
        return None
    directions = unit(normals)
    some = directions[:: len(directions) // MOST_CANDIDATES + 1]
    voters = directions[:: len(directions) // MOST_VOTERS + 1]
    axis = some[np.argmax((np.maximum(some @ voters.T, 0) ** 8).sum(axis=1))]
    for _ in range(REFINEMENTS):
        axis = unit((normals * length(normals)[:, None])[directions @ axis > KNEE_COSINE].sum(axis=0))
    return axis
