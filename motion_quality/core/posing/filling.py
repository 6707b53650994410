"""Fills in a lost limb with what it does, elsewhere in the take, when the rest of the body moves alike."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..body.limbs import Limb
from ..math import quaternion, signals, spans
from ..math.arrays import TINY, UP, Floats, Ints, Mask
from ..measures.lost_limbs import Loss
from . import limb_ik
from .pose import Pose
from .solver import RATE_HZ

LAGS_S = (-0.3, -0.15, 0.0, 0.15, 0.3)  # at which the other limbs are read; one leg does what the other just did
RIDGE_SHARES = (0.003, 0.03, 0.3, 3.0)  # of the clues' mean variance; the one that predicts best is taken
FOLDS = 4  # stretches of the take, each of which the others have to predict
MOST_EXAMPLES = 1800  # the nearest in time; a minute shows what the performer is doing
LEAST_KNOWN_S = 1.0  # of sound motion to learn from
MARGIN_S = 0.07  # a tracker is already wrong this long before it loses a limb, and after
MISS_S = 0.3  # what the prediction misses at a gap's ends dies away over about this time
TRUNK_CM = 50.0  # the trunk's tilt counts as the way of a point this far out


def fill(pose: Pose, loss: Loss, losses: Sequence[Loss]) -> bool:
    """Changes a pose of the whole clip. Returns False if the take has too little to learn from."""
    motion, limb, count = pose.subject.motion, loss.limb, len(pose)
    gap = spans.clipped(spans.widened(loss.span, motion.samples(MARGIN_S)), count)
    sound = [other for other in pose.subject.body.limbs if not _is_lost(other, losses, count)[gap].any()]
    is_lost = np.any([_is_lost(other, losses, count) for other in (limb, *sound)], axis=0)
    rows = np.flatnonzero(~spans.dilated(is_lost, motion.samples(MARGIN_S)))
    if len(rows) < motion.samples(LEAST_KNOWN_S, 2 * FOLDS):
        return False
    rows = rows[:: motion.samples(1 / RATE_HZ)]
    rows = np.sort(rows[np.argsort(np.abs(rows - gap.start))[:MOST_EXAMPLES]])
    bones = [bone for bone in limb.chain[limb.upper :] if bone not in pose.subject.clip.skeleton.unturnable]
    usual = [quaternion.usual(pose.local(bone)[1][rows]) for bone in bones]
    turns = [quaternion.relative(mean[None], pose.local(bone)[1]) for bone, mean in zip(bones, usual, strict=True)]
    values = np.concatenate([quaternion.to_rotation_vector(turn) for turn in turns], axis=1)
    guess = motion.smooth(_predicted(_clues(pose, sound), values, rows), 1 / RATE_HZ)
    values[gap] = guess[gap] + _misses(values - guess, gap, MISS_S * motion.rate)
    for at, (bone, mean) in enumerate(zip(bones, usual, strict=True)):
        position, rotation = (track.copy() for track in pose.local(bone))
        rotation[gap] = quaternion.multiply(mean, quaternion.from_rotation_vector(values[gap, 3 * at : 3 * at + 3]))
        if bone not in pose.subject.clip.skeleton.unshiftable:
            known = np.delete(np.arange(count), gap)
            position[gap] = signals.interpolated(np.arange(count)[gap], known, position[known])
        pose.set_local(bone, position, rotation)
    pose.exact.update(limb_ik.exact_bones(pose.subject, limb))
    return True


def _is_lost(limb: Limb, losses: Sequence[Loss], count: int) -> Mask:
    return spans.to_mask((loss.span for loss in losses if loss.limb == limb), count)


def _clues(pose: Pose, limbs: Sequence[Limb]) -> Floats:
    """Returns (N, K) the trunk's and these limbs' shape in the pelvis's frame, around each sample."""
    motion, spine = pose.subject.motion, pose.subject.body.spine
    (hips, frame), at = pose.world(spine[0]), np.arange(len(pose))
    joints = [spine[-1], *(bone for limb in limbs for bone in (limb.chain[limb.middle], limb.end_bone))]
    vectors = [np.tile(TRUNK_CM * UP, (len(at), 1)), *(pose.world(bone)[0] - hips for bone in joints)]
    shape = np.concatenate([quaternion.unrotate(frame, vector) for vector in vectors], axis=1)
    return np.concatenate([shape[np.clip(at + round(lag * motion.rate), 0, at[-1])] for lag in LAGS_S], axis=1)


def _predicted(clues: Floats, values: Floats, rows: Ints) -> Floats:
    """Returns the values as a ridge regression on these rows gives them."""
    clues, mean = clues - clues[rows].mean(axis=0), values[rows].mean(axis=0)

    def weights(known: Ints, ridge: float) -> Floats:
        spread = clues[known].T @ clues[known]
        spread += (ridge * np.trace(spread) / len(spread) + TINY) * np.eye(len(spread))
        return np.linalg.solve(spread, clues[known].T @ (values[known] - mean))

    def error(ridge: float) -> float:
        folds = np.array_split(rows, FOLDS)
        return sum(((clues[f] @ weights(np.setdiff1d(rows, f), ridge) + mean - values[f]) ** 2).sum() for f in folds)

    return clues @ weights(rows, min(RIDGE_SHARES, key=error)) + mean


def _misses(misses: Floats, gap: slice, lasting: float) -> Floats:
    """Returns a curve across the gap that leaves each end with the miss's value and speed there, and dies away."""
    at, result = np.arange(gap.start, gap.stop), np.zeros(misses[gap].shape)
    for edge, inward in ((gap.start - 1, 1), (gap.stop, -1)):
        if 0 <= edge - inward < len(misses) and 0 <= edge < len(misses):
            away, reach = np.abs(at - edge)[:, None], min(len(at) + 1, 3 * lasting)
            speed = (misses[edge] - misses[edge - inward]) * away * np.maximum(1 - away / min(reach, lasting), 0) ** 2
            result += misses[edge] * (1 - signals.ease(away, 0, reach, is_gentle=True)) + speed
    return result
