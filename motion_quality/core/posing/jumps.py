"""Spreads a jump in the world, where the viewer sees it, and not bone by bone."""

from __future__ import annotations

import numpy as np

from ..body.limbs import Limb
from ..math import quaternion, signals, spans
from ..math.arrays import TINY, Floats, length, unit
from . import limb_ik
from .pose import UNMOVED_CM, Pose

STRAY_TIMES = 1.5  # of what its own path needed: a hand or foot that a fix moves further was dragged along
STRAY_CM = 0.5
STILL_CM_S = (5.0, 20.0)  # from a planted foot to one that moves enough to hide a correction
STILL_WEIGHT = 0.002  # of a moving sample's share of the jump; a foot that never moves takes it evenly
LIFTING_S = 0.03  # Gaussian sigma over which a foot starts to take the jump


def spread(pose: Pose, top: int, span: slice) -> None:
    """Takes the jump within the span out of a bone and of all that it carries, and spreads it over the pose's window.

    Every bone's rotation in the world gets the same filter, so bones that made up for each other still do. A planted
    foot takes its part of the jump while it swings.
    """
    subject, tree = pose.subject, pose.subject.body.tree
    bones = [bone for bone in (*tree.carriers, *tree.members) if top in tree.carriers or top in tree.lineage(bone)]
    progresses = {leg.limb: _progress(pose, span, leg.limb) for leg in subject.body.legs if leg.limb.root in bones}
    usual, parents = _progress(pose, span), subject.effective_parents
    world = {}
    for bone in bones:
        progress = next((progress for limb, progress in progresses.items() if limb.root in tree.lineage(bone)), usual)
        old = quaternion.continuous(subject.motion.rotations[pose.window, bone])
        rotation = world[bone] = unit(_mended(pose, old, span, progress))
        if (parent := parents[bone]) >= 0:
            frame = world[parent] if parent in world else pose.world(parent)[1]
            rotation = quaternion.multiply(quaternion.inverse(frame), rotation)
        position = pose.local(bone)[0]
        is_fixed = bone in subject.clip.skeleton.unshiftable or np.ptp(position, axis=0).max() < 100 * UNMOVED_CM
        pose.set_local(bone, position if is_fixed else _mended(pose, position, span, usual), rotation)
    for limb in (limb for limb in subject.body.limbs if limb.root in bones):
        _hold(pose, limb, span, progresses.get(limb, usual), 0)


def hold_ends(pose: Pose, span: slice) -> None:
    """Puts each hand and foot that the pose's edits dragged along back on its old path, less that path's own jump.

    A snap of an elbow's swivel is thus mended with the wrist held.
    """
    for limb in pose.subject.body.limbs:
        _hold(pose, limb, span, _progress(pose, span), STRAY_TIMES)


def _hold(pose: Pose, limb: Limb, span: slice, progress: Floats, stray_times: float) -> None:
    was, now = limb_ik.end_of(Pose(pose.subject, pose.window), limb), limb_ik.end_of(pose, limb)
    if length(now - was).max() <= STRAY_CM:
        return
    wanted = _mended(pose, was, span, progress)
    is_dragged = length(now - was).max() > stray_times * length(wanted - was).max()
    if is_dragged and length(now - wanted).max() > STRAY_CM:
        limb_ik.reach_within(pose, limb, wanted, pose.inside(2))


def _progress(pose: Pose, span: slice, leg: Limb | None = None) -> Floats:
    """Returns the (n,) share of the jump that has been made by each sample."""
    motion = pose.subject.motion
    pace = np.sin(np.pi * (np.arange(len(pose) - 1) + 0.5) / (len(pose) - 1)) ** 2
    if leg:
        foot = [leg.limb for leg in pose.subject.body.legs].index(leg)
        last = pose.subject.body.legs[foot].toe or leg.end_bone
        steps = np.diff(motion.positions[pose.window, last], axis=0)
        steps[_suspect(pose, span)] -= departures(steps, _suspect(pose, span))
        speeds = length(motion.smooth(steps)) * motion.rate
        is_held = pose.subject.feet_down[pose.window, foot][1:] * (1 - signals.ease(speeds, *STILL_CM_S))
        sigma = LIFTING_S * motion.rate
        pace *= 1 - signals.smooth(signals.moving_max(is_held, round(sigma)), sigma).clip(0, 1) + STILL_WEIGHT
    return np.concatenate([[0], np.cumsum(pace)]) / max(pace.sum(), TINY)


def _suspect(pose: Pose, span: slice) -> slice:
    """Returns the steps into, within and out of the span, counted from the window's start."""
    return spans.clipped(slice(span.start - pose.window.start - 1, span.stop - pose.window.start), len(pose) - 1)


def departures(steps: Floats, suspect: slice) -> Floats:
    """Returns how far the suspect steps depart from the speed interpolated from the sound ones."""
    before, after = max(suspect.start - 1, 0), min(suspect.stop, len(steps) - 1)
    first = steps[before] if suspect.start > 0 else steps[after]
    last = steps[after] if suspect.stop < len(steps) else first
    return steps[suspect] - np.linspace(first, last, spans.size(suspect) + 2)[1:-1]


def _mended(pose: Pose, path: Floats, span: slice, progress: Floats) -> Floats:
    """Returns the (n, K) path with the departures within the span replaced by their sum, made at this pace."""
    suspect, taken = _suspect(pose, span), np.zeros(path.shape)
    taken[spans.shifted(suspect, 1)] = departures(np.diff(path, axis=0), suspect)
    taken = np.cumsum(taken, axis=0)
    return path - taken + np.outer(progress, taken[-1])
