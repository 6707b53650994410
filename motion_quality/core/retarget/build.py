"""A body's parts by their roles, with left told from right, and the pose that it stands in."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..anatomy import humanoid
from ..body import names
from ..body.limbs import Limb
from ..body.model import Leg
from ..math import quaternion
from ..math.arrays import UP, Floats, dot, flat, length, unit
from ..motion.motion import Motion
from ..motion.rest_pose import posed_at_rest
from ..subject import Subject, cached

LEFT, FORWARD = np.array([1.0, 0.0, 0.0]), np.array([0.0, -1.0, 0.0])  # as Blender's characters face
ON_AXIS_COSINE = 0.9  # a direction within 26 degrees of an axis was meant to lie along it
UPRIGHT_SINE = 0.7  # a trunk that rises by 45 degrees is a person's, and not a bird's
KNUCKLE_SHARE = 0.35  # of the way from the wrist to a finger's last joint; a joint before that lies in the palm
PHALANGES = 3
LEVEL_CM = 2.0  # a joint that is no higher than this over the head's belongs to the face
AT_WRIST_CM = 1.0  # a bone that starts this near the wrist only carries the thumb

Finger = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Build:
    """In the terms of `Motion`."""

    subject: Subject
    legs: tuple[Leg, ...]  # in pairs from back to front, the left one first
    arms: tuple[Limb, ...]  # the left one first
    fingers: tuple[list[Finger], ...]  # of each arm, from the thumb to the little finger
    chest: int
    tail: tuple[int, ...]
    standing: Motion  # one sample that is upright and faces FORWARD: the rest pose, or else the usual one
    has_rest: bool  # whether that is the rest pose
    facing: Floats  # (4,) the turn from FORWARD to where the rest pose faces in the world

    @property
    def spine(self) -> tuple[int, ...]:
        """From the pelvis to the head. A person's that runs on into a rigged face ends where it stops rising."""
        spine = self.subject.body.spine
        heights = self.standing.positions[0, list(spine), 2]
        head = int(np.argmax(heights > heights.max() - LEVEL_CM))
        has_face = self.subject.body.is_humanoid and spine.index(self.chest) < head < len(spine) - 2
        return spine[: head + 1] if has_face else spine

    @property
    def bones(self) -> set[int]:
        """Those that have a role."""
        body = self.subject.body
        toes = (leg.toe for leg in self.legs if leg.toe is not None)
        collars = (body.tree.parents[arm.root] for arm in self.arms)
        fingers = (bone for hand in self.fingers for finger in hand for bone in finger)
        return {*body.main_bones, *toes, *collars, *fingers, *self.tail} - set(body.spine[len(self.spine) :])

    @property
    def is_upright(self) -> bool:
        """Whether it stands on two legs as a person does, if perhaps without knees."""
        body, at = self.subject.body, self.standing.positions[0]
        if len(self.legs) != 2 or body.is_humanoid:
            return body.is_humanoid
        return bool(unit(at[body.spine[-1]] - at[[leg.limb.root for leg in self.legs]].mean(axis=0))[2] > UPRIGHT_SINE)


@cached
def of(subject: Subject) -> Build:
    body, person = subject.body, humanoid.find(subject)
    has_rest = body.rest_stands or bool(person and person.rest)
    poses = posed_at_rest(subject.clip, subject.motion) if has_rest else _tallest(subject.character.motion)
    up = UP
    if has_rest and not body.rest_stands:  # as in SMPL, which rests along another axis than it moves
        hips, feet = ([leg.limb.root for leg in body.legs], [leg.foot for leg in body.legs])
        up = snapped(unit((poses.positions[0, hips] - poses.positions[0, feet]).mean(axis=0)))
    forward = _forward(subject, poses, up)
    frames = quaternion.from_axes(np.cross(up, forward), -forward)
    standing = _usual(poses, frames)
    at = standing.positions[0]
    pairs = sorted(zip(body.legs[::2], body.legs[1::2], strict=False), key=lambda pair: at[pair[0].limb.root] @ FORWARD)
    legs = tuple(leg for pair in pairs for leg in sorted(pair, key=lambda leg: -at[leg.foot] @ LEFT))
    arms = tuple(sorted(body.arms, key=lambda arm: -at[arm.root] @ LEFT))
    front = [limb.root for limb in arms or [leg.limb for leg in legs[2:][-2:]]]
    above = body.tree.lineage(body.tree.fork(front[0], front[-1])) if len(front) > 1 else []
    return Build(
        subject,
        legs,
        arms,
        tuple(_fingers(subject, arm, standing) for arm in arms),
        next((bone for bone in above if bone in body.spine), body.spine[-1]),
        _tail(subject, standing),
        standing,
        has_rest,
        frames[0] if has_rest and up[2] == 1 else quaternion.IDENTITY,
    )


def snapped(direction: Floats) -> Floats:
    """Returns the axis that a (3,) direction lies near, or else the direction."""
    axis = int(np.argmax(np.abs(direction)))
    return np.eye(3)[axis] * np.sign(direction[axis]) if abs(direction[axis]) > ON_AXIS_COSINE else direction


def _tallest(poses: Motion) -> Motion:
    """Returns the half of the poses with the hips highest over the feet, so that sitting does not count."""
    if not (legs := poses.body.legs):
        return poses
    heights = poses.positions[:, legs[0].hip, 2] - poses.positions[:, [leg.foot for leg in legs], 2].min(axis=1)
    return poses.part(np.flatnonzero(heights >= np.median(heights)))


def _forward(subject: Subject, poses: Motion, up: Floats) -> Floats:
    """Returns (N, 3) where the body faces, square to `up`."""
    body, at = subject.body, poses.positions
    if len(body.legs) < 2:
        ahead = at[:, body.spine[-1]] - at[:, body.spine[0]]
    else:
        ahead = np.cross(at[:, body.legs[0].limb.root] - at[:, body.legs[1].limb.root], up)
        if person := humanoid.find(subject):
            shown = person.axis(poses, body.spine[0], humanoid.FORWARD)
        elif len(body.legs) > 2:
            shown = at[:, body.spine[-1]] - at[:, [leg.limb.root for leg in body.legs]].mean(axis=1)
        else:  # a block figure has no toes to tell, and is taken to face as Blender's characters do
            shown = humanoid.toes_direction(subject, 0, poses) + humanoid.toes_direction(subject, 1, poses)
            shown = shown + FORWARD / 10
        ahead = ahead if dot(ahead, shown).mean() > 0 else -ahead
    ahead = ahead - np.outer(ahead @ up, up)
    return unit(np.where(length(ahead)[:, None] > 1e-3, ahead, FORWARD))


def _usual(poses: Motion, frames: Floats) -> Motion:
    """Returns the usual pose as these (N, 4) frames see it, with the pelvis over the origin."""
    places = poses.positions - flat(poses.positions[:, poses.body.spine[:1]])
    positions = np.median(quaternion.unrotate(frames[:, None], places), axis=0)
    rotations = quaternion.relative(frames[:, None], poses.rotations)
    usual = rotations[0] if len(poses) == 1 else np.array(list(map(quaternion.usual, rotations.swapaxes(0, 1))))
    return replace(poses, positions=positions[None], rotations=usual[None])


def _fingers(subject: Subject, arm: Limb, pose: Motion) -> list[Finger]:
    """Returns up to three bones of each finger. A weapon's socket is a single bone, and so none."""
    tree, bone_names, at, hand = subject.body.tree, subject.clip.skeleton.names, pose.positions[0], arm.end_bone
    lines = (tree.lineage(bone) for bone in tree.members if not tree.children[bone] and bone not in tree.loose)
    chains = [line[: line.index(hand)][::-1] for line in lines if hand in line[2:]]
    if len(chains) < 2:
        return []

    def thumb_rank(chain: list[int]) -> tuple[bool, float]:
        is_named = any(names.suggests(bone_names[bone], frozenset({"thumb"})) for bone in chain)
        return not is_named, float(length(at[chain[-1]] - at[hand]))

    thumb = min(chains, key=thumb_rank)
    others = []
    for chain in (chain for chain in chains if chain is not thumb):
        reaches = length(at[chain] - at[hand])
        others.append(tuple(chain[int(np.argmax(reaches > KNUCKLE_SHARE * reaches.max())) :][:PHALANGES]))
    thumb = [bone for bone in thumb if length(at[bone] - at[hand]) > AT_WRIST_CM] or thumb
    along = unit(at[[finger[0] for finger in others]].mean(axis=0) - at[hand])
    across = at[thumb[-1]] - at[hand]
    across = across - (across @ along) * along
    return [tuple(thumb[:PHALANGES]), *sorted(dict.fromkeys(others), key=lambda finger: -at[finger[0]] @ across)]


def _tail(subject: Subject, pose: Motion) -> tuple[int, ...]:
    """Returns the longest chain that leaves the hips backwards and is no leg."""
    body, tree, at = subject.body, subject.body.tree, pose.positions[0]
    taken = {bone for main in body.main_bones for bone in tree.lineage(main)}
    starts = (child for bone in tree.lineage(body.spine[0]) for child in tree.children[bone] if child not in taken)
    chains = [chain for chain in map(tree.main_chain, starts) if (at[chain[-1]] - at[chain[0]]) @ FORWARD < 0]
    return tuple(max(chains, key=lambda chain: tree.reach[chain[0]], default=()))
