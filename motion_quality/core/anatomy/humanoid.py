"""A humanoid's neutral pose, and which way its pelvis and chest face."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..math import quaternion
from ..math.arrays import TINY, Floats, Mask, dot, length, median, unit
from ..motion.motion import Motion
from ..motion.rest_pose import posed_at_rest
from ..subject import Subject

UPRIGHT_COSINE = 0.85  # between the spine and the legs of a body that stands
PARALLEL_COSINE = 0.7  # between the two legs, a thigh and its shin, or the hips and the shoulders, in that pose
SHORTEST_LINK_CM = 5.0  # a shorter bone of the spine shows no direction
KNEE_EVIDENCE = 0.5  # against the toes' 1: a bent knee settles it for a pointed foot, but may itself bend wrongly
MIRRORED_CM = 0.1  # a modeled rest pose is symmetric to this, and a frame of motion never
NEUTRAL_POSES = 200  # are enough to find each joint's usual rotation

LEFT, FORWARD, UPWARD = range(3)


@dataclass(frozen=True, eq=False)
class Humanoid:
    """What the pose checks need to know of a body that is built like a person's."""

    rest: Motion | None  # one sample, if the rest pose shows it standing; it may face and lie any way
    poses: Motion  # from all of the skeleton's clips, so that one odd clip is not taken for the norm
    chest: int  # the bone of the spine that the arms hang from
    neutral: Floats  # (B, 4) each bone's own rotation at rest, or else its usual one
    axes: dict[int, Floats]  # (3, 3) for the pelvis and the chest: its left, forward and up, in its own frame

    def axis(self, motion: Motion, bone: int, which: int) -> Floats:
        """(N, 3) the pelvis's or the chest's LEFT, FORWARD or UPWARD in the world."""
        return quaternion.rotate(motion.rotations[:, bone], self.axes[bone][which])


@dataclass(frozen=True, eq=False)
class Bias:
    """A constant error of a joint's rotation."""

    bone: int
    degrees: float  # beyond what is allowed for this kind
    message: str
    turn: Floats  # (4,) the rotation that removes it
    is_own: bool  # whether that turn is about the bone's own axes, and not its parent's


def find(subject: Subject) -> Humanoid | None:
    """None for a body that is no humanoid."""
    return subject.character.cached(_find)


def _find(subject: Subject) -> Humanoid | None:
    body, poses = subject.body, subject.motion
    if not body.is_humanoid:
        return None
    rest = rest_of(subject)
    # An importer that finds no bind pose takes a frame of the motion, whose feet are seldom level.
    if rest and not (stands(rest)[0] and (body.rest_stands or subject.clip.scenery is None or _is_mirrored(rest))):
        rest = None
    chest = body.tree.fork(body.arms[0].root, body.arms[1].root) if len(body.arms) == 2 else body.spine[-1]
    if rest:
        neutral = rest.own_rotations[0]
    else:
        some = poses.own_rotations[:: len(poses) // NEUTRAL_POSES + 1]
        neutral = np.array([quaternion.usual(each) for each in np.swapaxes(some, 0, 1)])
    return Humanoid(rest, poses, chest, neutral, _axes(subject, poses, rest, chest))


def rest_of(subject: Subject) -> Motion | None:
    """The rest pose as one sample, or None if the skeleton has only joint positions."""
    return posed_at_rest(subject.clip, subject.motion) if subject.clip.skeleton.shows_twist else None


def stands(poses: Motion) -> Mask:
    """(N,) where the legs are straight, side by side and in line with the spine."""
    body, at = poses.body, poses.positions
    hips, knees, ankles = (
        at[:, [leg.limb.chain[getattr(leg.limb, joint)] for leg in body.legs]] for joint in ("upper", "middle", "end")
    )
    legs = unit(hips - ankles)
    spine = unit(at[:, body.spine[-1]] - hips.mean(axis=1)) if len(body.spine) > 2 else unit(legs.sum(axis=1))
    result = dot(spine, unit(legs.sum(axis=1))) > UPRIGHT_COSINE
    result &= dot(legs[:, 0], legs[:, 1]) > PARALLEL_COSINE
    result &= dot(unit(hips - knees), unit(knees - ankles)).min(axis=1) > PARALLEL_COSINE
    if len(body.arms) == 2:
        shoulders = unit(at[:, body.arms[0].root] - at[:, body.arms[1].root])
        result &= np.abs(dot(shoulders, unit(hips[:, 0] - hips[:, 1]))) > PARALLEL_COSINE
    return result


def _is_mirrored(pose: Motion) -> bool:
    """Whether each hand and foot is as far from the hips as its twin is."""
    body, at = pose.body, pose.positions[0]
    hips = at[[leg.limb.root for leg in body.legs]]
    ends = at[[limb.end_bone for limb in body.limbs[: 4 if len(body.arms) == 2 else 2]]].reshape(-1, 2, 3)
    distances = np.sort(length(ends[:, :, None] - hips), axis=2)
    return bool(np.abs(distances[:, 0] - distances[:, 1]).max() < MIRRORED_CM)


def seen_from(poses: Motion, bone: int, vectors: Floats) -> Floats:
    """(3,) the usual direction of these (N, 3) world vectors in the bone's frame."""
    return unit(median(quaternion.unrotate(poses.rotations[:, bone], vectors)))


def toes_direction(subject: Subject, foot: int, poses: Motion | None = None) -> Floats:
    """(N, 3) where a foot points, in the clip or in other poses of its skeleton."""
    leg, motion = subject.body.legs[foot], subject.motion
    poses = poses or motion
    if leg.toe is not None:
        return unit(poses.positions[:, leg.toe] - poses.positions[:, leg.foot])
    ahead = motion.tips[leg.foot]
    if not subject.body.tree.has_true_tips or length(ahead) < TINY:
        heel, ball = np.swapaxes(subject.soles[foot].points[:, :2], 0, 1)
        ahead = seen_from(motion, leg.foot, ball - heel)
    return quaternion.rotate(poses.rotations[:, leg.foot], unit(ahead))


def _axes(subject: Subject, usual: Motion, rest: Motion | None, chest: int) -> dict[int, Floats]:
    """The left, forward and up of the pelvis and the chest, from the rest pose or else from the usual ones."""
    body, poses = subject.body, rest or usual
    at, pelvis = poses.positions, body.spine[0]
    hips = at[:, [leg.limb.root for leg in body.legs]]
    up: Floats = hips.mean(axis=1) - at[:, [leg.foot for leg in body.legs]].mean(axis=1)
    if len(body.spine) > 2 and not rest:
        up = at[:, chest if chest != pelvis else body.spine[-1]] - hips.mean(axis=1)
    across: Floats = hips[:, 0] - hips[:, 1]
    shown = knee_axes(subject, 0, usual) + knee_axes(subject, 1, usual)
    left = seen_from(poses, pelvis, across)
    if dot(quaternion.rotate(usual.rotations[:, pelvis], left), shown).mean() < 0:
        across = -across
    result = {}
    for bone in (chest, pelvis):
        along, side = up, across
        if bone != pelvis and not rest and len(body.arms) == 2:
            shoulders = at[:, [arm.root for arm in body.arms]]
            below = (b for b in body.tree.lineage(chest)[1:] if length(at[0, b] - at[0, chest]) > SHORTEST_LINK_CM)
            along = shoulders.mean(axis=1) - at[:, next(below, pelvis)]
            side = shoulders[:, 0] - shoulders[:, 1]
            side = side if np.median(dot(side, across)) > 0 else -side
        upward = seen_from(poses, bone, along)
        forward = unit(np.cross(seen_from(poses, bone, side), upward))
        result[bone] = np.array([np.cross(upward, forward), forward, upward])
    return result


def knee_axes(subject: Subject, foot: int, poses: Motion) -> Floats:
    """(N, 3) the leg's left as its toes and its bent knee show it; short where they hardly do."""
    limb = subject.body.legs[foot].limb
    hip, knee, ankle = (poses.positions[:, limb.chain[at]] for at in (limb.upper, limb.middle, limb.end))
    shin = unit(ankle - knee)
    return np.cross(toes_direction(subject, foot, poses), shin) + KNEE_EVIDENCE * np.cross(unit(knee - hip), shin)
