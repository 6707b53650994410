"""Moves a limb out of what it is in."""

from __future__ import annotations

from dataclasses import replace
from itertools import product

import numpy as np

from ..anatomy import overlaps
from ..anatomy.capsules import Capsule
from ..anatomy.overlaps import Pair
from ..body.limbs import Limb
from ..math import kinematics, quaternion, signals, spans
from ..math.arrays import TINY, Floats, dot, length, unit
from ..motion.motion import Motion
from ..posing import limb_ik
from ..posing.pose import Pose
from ..subject import Subject
from ..touch import collisions
from .base import CannotFix, Fix, Request, blended

LEFT_SHARE = 0.45  # of the limit: the limb still touches afterwards
STEPS_CM = np.array([1.5, 3, 4.5, 6, 8, 10, 12.5, 15, 18, 22, 26, 32])  # a further push would be another pose
SAMPLES_TRIED = 8  # to choose the direction
ALONG_COSINE = 0.6  # a limb cannot be pushed along its own length
ROUNDS = 3  # the limb turns as it moves, so a push needs correcting
EDGE_WEIGHT = 2.0  # of the push that is needed as the limb goes in and comes out, against the largest
SMOOTHING_S = 0.07  # Gaussian sigma of the push
NO_LIMB = {  # by the kind of a collision that no limb of this character can end
    "trunk": "No limb can make room: the paths of '{own}' and '{other}' must change",
    "passive": "The limb is one of '{other}'; push it out on that character",
}
_DIRECTIONS = unit(np.array([step for step in product((-1, 0, 1), repeat=3) if any(step)], float))


def plan(subject: Subject, request: Request) -> Pose:
    if request.hit.kind in NO_LIMB:
        raise CannotFix(NO_LIMB[request.hit.kind].format(own=subject.clip.armature, other=request.hit.other))
    limb = next((limb for limb in subject.body.limbs if set(limb.bones).intersection(request.hit.bones)), None)
    pairs = [seen for pair in subject.cached(overlaps.find) for seen in _seen_by(subject, limb, pair)]
    # A finding within the body leaves a hug as tight as it is.
    if limb and (request.hit.kind == "limb" or not request.is_flagged):
        pairs += collisions.pairs_of(subject, limb)
    if limb is None or not pairs:
        raise CannotFix("Select a bone of an arm or a leg")
    window, fade = blended(subject, request.hit.span, request.tuning.blend)
    pose, left = Pose(subject, window), LEFT_SHARE * request.limit
    frames, inside = subject.clip.frames[window], fade == 1
    directions = _directions(subject, pairs, posed(pose), frames, inside, limb, left)
    legs = [leg.limb for leg in subject.body.legs]
    free = 1 - limb_ik.planted(pose, legs.index(limb)) if limb in legs else np.ones(len(pose))
    for _ in range(ROUNDS):
        needed = needed_push(subject, pairs, posed(pose), frames, directions, left)
        sigma = SMOOTHING_S * subject.motion.rate
        push = signals.smooth(signals.moving_max(np.nan_to_num(needed, posinf=0), round(1.5 * sigma)), sigma)
        if not push.any():
            break
        push_limb(pose, limb, directions * (push * fade)[:, None], free)
    return pose


def _seen_by(subject: Subject, limb: Limb | None, pair: Pair) -> list[Pair]:
    """Returns the pair with this limb as its mover, if it is about that. Two legs' capsules are listed only once."""
    is_reversed = overlaps.is_other_leg(subject, pair, limb)
    if is_reversed and isinstance(pair.mover, Capsule) and isinstance(pair.obstacle, Capsule):
        return [replace(pair, mover=pair.obstacle, obstacle=pair.mover)]
    return [pair] if pair.mover.limb == limb else []


def posed(pose: Pose) -> Motion:
    motion = pose.subject.motion
    positions, rotations = motion.positions[pose.window].copy(), motion.rotations[pose.window].copy()
    parents, edited = pose.subject.effective_parents, pose.edited
    for bone in (bone for bone in range(len(parents)) if not edited.isdisjoint(kinematics.lineage(parents, bone))):
        positions[:, bone], rotations[:, bone] = pose.world(bone)
    return replace(motion, positions=positions, rotations=rotations)


def needed_push(
    subject: Subject, pairs: list[Pair], poses: Motion, frames: Floats, directions: Floats, left: float
) -> Floats:
    """Returns (N,) how far to push along these directions until only `left` cm overlap; infinite if no push does it."""
    was, needed = overlaps.depths(subject, pairs, poses, frames).touching.max(axis=1), np.zeros(len(poses))
    rows = np.flatnonzero(was > left)
    if len(rows):
        # All steps in one call, which costs little more than one of them.
        tried, steps = np.repeat(rows, len(STEPS_CM)), np.tile(STEPS_CM, len(rows))[:, None]
        pushed = overlaps.depths(subject, pairs, poses.part(tried), frames[tried], directions[tried] * steps)
        depths = np.column_stack([was[rows], pushed.touching.max(axis=1).reshape(len(rows), -1)])
        out, indices, distances = np.argmax(depths <= left, axis=1), np.arange(len(rows)), np.append(0, STEPS_CM)
        inner, outer = depths[indices, out - 1], depths[indices, out]
        share = (inner - left) / np.maximum(inner - outer, TINY)
        needed[rows] = np.where(out > 0, distances[out - 1] + share * (distances[out] - distances[out - 1]), np.inf)
    return needed


def _directions(
    subject: Subject, pairs: list[Pair], poses: Motion, frames: Floats, inside: np.ndarray, limb: Limb, left: float
) -> Floats:
    """(N, 3) one way out as the hips see it, so that a limb that passes through does not change sides midway."""
    rows = np.flatnonzero(overlaps.depths(subject, pairs, poses, frames).touching.max(axis=1) > left)
    runs = [run for run in spans.runs(np.isin(np.arange(len(poses)), rows)) if inside[run].any()]
    if not runs:
        raise CannotFix("The limb is in nothing here")
    rows = rows[spans.to_mask(runs, len(poses))[rows]]
    rows = np.repeat(rows[np.unique(np.linspace(0, len(rows) - 1, SAMPLES_TRIED).astype(int))], len(_DIRECTIONS))
    hips = poses.rotations[:, subject.body.spine[0]]
    directions = quaternion.unrotate(hips[rows[len(rows) // 2]], _DIRECTIONS)
    tried = quaternion.rotate(hips[rows], np.tile(directions, (len(rows) // len(directions), 1)))
    costs = needed_push(subject, pairs, poses.part(rows), frames[rows], tried, left)
    line = poses.positions[rows, limb.end_bone] - poses.positions[rows, limb.root]
    # A bent limb can draw in or reach out a little.
    slack = limb.length * subject.body.scale - length(line)
    costs[(np.abs(dot(unit(line), tried)) > ALONG_COSINE) & (slack < costs)] *= 3
    # It has to leave on the side where it goes in and comes out, or it would pass through on the way there.
    costs = costs.reshape(-1, len(directions))
    ends = [at for at, row in ((0, rows[0]), (-1, rows[-1])) if 0 < row < len(poses) - 1]
    costs = costs.max(axis=0) + EDGE_WEIGHT * costs[ends].sum(axis=0)
    if np.isinf(costs.min()):
        raise CannotFix(f"The limb would have to move more than {STEPS_CM[-1]:g} cm")
    return quaternion.rotate(hips, directions[np.argmin(costs)])


def push_limb(pose: Pose, limb: Limb, by: Floats, free: Floats) -> None:
    """Moves the hand or foot by the `free` share of the push, and swivels the elbow or knee towards it."""
    wanted = pose.world(limb.chain[limb.middle])[0] + by
    limb_ik.reach(pose, limb, limb_ik.end_of(pose, limb) + by * free[:, None])
    root, middle = pose.world(limb.root)[0], pose.world(limb.chain[limb.middle])[0]
    sideways = np.cross(unit(limb_ik.end_of(pose, limb) - root), middle - root)
    # Near straight a swivel moves the joint little, and would only twist the limb.
    limb_ik.swivel(pose, limb, dot(wanted - middle, sideways) / (dot(sideways, sideways) + STEPS_CM[3] ** 2))


FIX = Fix(
    id="push_out",
    label="Push Out",
    does="Move the limb out of the body, the prop or the other character by IK",
    method=(
        "Chooses one direction for the whole finding, the one that needs the least push, and moves the hand or foot "
        "along it until the limb only touches. The elbow or knee swivels to follow. A planted foot stays. "
        "Where two trunks collide, it says that the paths must change."
    ),
    checks=("self_penetration", "collision"),
    plan=plan,
    needs_bones=True,
    adds_up=False,
)
