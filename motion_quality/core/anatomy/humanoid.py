"""Whether the body is built like a person's, and what its neutral pose is."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..math import quaternion
from ..math.arrays import Floats, Mask, dot, length, unit
from ..motion.motion import Motion
from ..subject import Subject

UPRIGHT_COSINE = 0.85  # between the spine and the legs of a body that stands
PARALLEL_COSINE = 0.7  # between the two legs, a thigh and its shin, or the hips and the shoulders, in that pose


@dataclass(frozen=True, eq=False)
class Build:
    """Of a two-legged body that stands upright."""

    rest: Motion | None  # one sample, if the rest pose shows it standing; it may face and lie any way
    chest: int  # the bone of the spine that the arms hang from
    neutral: Floats  # (B, 4) each bone's own rotation at rest, or else its usual one
    axes: dict[int, Floats]  # (3, 3) for the pelvis and the chest: its left, forward and up, in its own frame

    def axis(self, motion: Motion, bone: int, which: int) -> Floats:
        return quaternion.rotate(motion.rotations[:, bone], self.axes[bone][which])


LEFT, FORWARD, UPWARD = range(3)


def find(subject: Subject) -> Build | None:
    body, motion = subject.body, subject.motion
    if not body.is_humanoid:
        return None
    rest = rest_of(subject)
    rest = rest if rest and stands(rest)[0] else None
    chest = body.tree.fork(body.arms[0].root, body.arms[1].root) if len(body.arms) == 2 else body.spine[-1]
    if rest:
        neutral = rest.own_rotations[0]
    else:
        some = motion.own_rotations[:: len(motion) // 200 + 1]
        neutral = np.array([quaternion.usual(each) for each in np.swapaxes(some, 0, 1)])
    return Build(rest, chest, neutral, _axes(subject, rest or motion, chest))


def rest_of(subject: Subject) -> Motion | None:
    skeleton, motion = subject.clip.skeleton, subject.motion
    if not skeleton.shows_twist:
        return None
    turns = skeleton.rest_rotations
    turns = np.tile(quaternion.IDENTITY, (len(skeleton.names), 1)) if turns is None else turns
    positions, rotations = motion.from_clip_space(skeleton.rest[None], turns[None])
    return replace(motion, positions=positions, rotations=rotations)


def stands(poses: Motion, is_strict: bool = True) -> Mask:
    """(N,) where the legs go on from the spine; if strict, straight and side by side."""
    body, at = poses.body, poses.positions
    hips, knees, ankles = (
        at[:, [leg.limb.chain[getattr(leg.limb, joint)] for leg in body.legs]] for joint in ("upper", "middle", "end")
    )
    legs = unit(hips - ankles)
    spine = unit(at[:, body.spine[-1]] - hips.mean(axis=1)) if len(body.spine) > 2 else unit(legs.sum(axis=1))
    result = dot(spine, unit(legs.sum(axis=1))) > (UPRIGHT_COSINE if is_strict else PARALLEL_COSINE)
    if is_strict:
        result &= dot(legs[:, 0], legs[:, 1]) > PARALLEL_COSINE
        result &= dot(unit(hips - knees), unit(knees - ankles)).min(axis=1) > PARALLEL_COSINE
        if len(body.arms) == 2:
            shoulders = unit(at[:, body.arms[0].root] - at[:, body.arms[1].root])
            result &= np.abs(dot(shoulders, unit(hips[:, 0] - hips[:, 1]))) > PARALLEL_COSINE
    return result


def seen_from(poses: Motion, bone: int, vectors: Floats) -> Floats:
    """(3,) the direction in which the bone usually sees these (N, 3) vectors."""
    return unit(np.median(quaternion.unrotate(poses.rotations[:, bone], vectors), axis=0))


def toes_direction(subject: Subject, foot: int) -> Floats:
    """(N, 3) from heel to ball."""
    points, leg = subject.soles[foot].points, subject.body.legs[foot]
    if leg.toe is not None and not subject.feet_down[:, foot].any():  # the heel of a foot that never stands is a guess
        return unit(points[:, 1] - subject.motion.positions[:, leg.foot])
    return unit(points[:, 1] - points[:, 0])


def _axes(subject: Subject, poses: Motion, chest: int) -> dict[int, Floats]:
    body, at = subject.body, poses.positions
    pelvis, hips = body.spine[0], at[:, [leg.limb.root for leg in body.legs]]
    is_rest = poses is not subject.motion
    up: Floats = hips.mean(axis=1) - at[:, [leg.foot for leg in body.legs]].mean(axis=1)
    if len(body.spine) > 2 and not is_rest:
        up = at[:, chest if chest != pelvis else body.spine[-1]] - hips.mean(axis=1)
    toes = seen_from(subject.motion, pelvis, toes_direction(subject, 0) + toes_direction(subject, 1))
    side = seen_from(poses, pelvis, hips[:, 0] - hips[:, 1])
    across: Floats = (hips[:, 0] - hips[:, 1]) * (
        1.0 if np.cross(side, seen_from(poses, pelvis, up)) @ toes > 0 else -1.0
    )
    result = {}
    for bone in (chest, pelvis):
        along = up
        if bone != pelvis and not is_rest and len(body.arms) == 2:
            shoulders = at[:, body.arms[0].root] - at[:, body.arms[1].root]
            below = next((b for b in body.tree.lineage(chest)[1:] if length(at[0, b] - at[0, chest]) > 5), pelvis)
            along = (at[:, body.arms[0].root] + at[:, body.arms[1].root]) / 2 - at[:, below]
            upward = seen_from(poses, bone, along)
            left = seen_from(poses, bone, shoulders * float(np.sign(np.median(dot(shoulders, across)))))
        else:
            upward, left = seen_from(poses, bone, along), seen_from(poses, bone, across)
        forward = unit(np.cross(left, upward))
        result[bone] = np.array([np.cross(upward, forward), forward, upward])
    return result
