"""Where a capture has lost a limb: it is frozen while the body moves on, has no values, or takes impossible shapes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..anatomy import hinges
from ..body.limbs import Limb
from ..data.curves.model import INVALID
from ..math import spans
from ..math.arrays import Mask, length
from ..motion.local_motion import HELD_CM_S
from ..subject import Subject
from . import bone_lengths

LEAST_S = 0.3  # a cubic bridges a shorter loss better than the rest of the body tells it
LONGEST_FILL_S = 2.0  # over longer, a fill would be another performance
SAME_LOSS_S = 0.4  # a tracker that finds a limb for less has not found it
LIVE_SHARE = 0.5  # of the take; a limb that moves for less was never tracked, or is posed
BACKWARDS_DEG = 40.0  # no knee bends so, however its skeleton is fitted
STRETCH_SHARE = 0.3  # of a bone's length; a depth camera's measure of a limb that it sees is nearer


@dataclass(frozen=True)
class Loss:
    limb: Limb
    span: slice
    is_long: bool  # too long to be filled


def find(subject: Subject) -> list[Loss]:
    if subject.is_hand_keyed or len(subject.motion) < 3:
        return []
    motion, losses = subject.motion, []
    for limb in (limb for limb in subject.body.limbs if not limb.is_straight):
        is_lost = _is_frozen(subject, limb) | _is_invalid(subject, limb) | _is_impossible(subject, limb)
        for run in spans.long_runs(spans.close_gaps(is_lost, motion.samples(SAME_LOSS_S)), motion.samples(LEAST_S)):
            if is_lost[run].mean() > LIVE_SHARE:
                losses.append(Loss(limb, run, spans.size(run) > motion.samples(LONGEST_FILL_S) + 1))
    return sorted(losses, key=lambda loss: loss.span.start)


def _is_frozen(subject: Subject, limb: Limb) -> Mask:
    channels, motion = subject.local_motion, subject.motion
    is_held = np.pad(channels.moves * motion.rate < HELD_CM_S, ((1, 0), (0, 0)))
    joints = [at for at, bone in enumerate(channels.bones) if bone in (limb.root, limb.chain[limb.middle])]
    is_frozen = is_held[:, joints].all(axis=1) & ~is_held.all(axis=1)
    runs = spans.long_runs(is_frozen, motion.samples(LEAST_S, 3)) if is_frozen.mean() < LIVE_SHARE else []
    # A limb that comes to rest slows down first.
    moves = np.pad(channels.moves[:, joints].sum(axis=1), (1, 0))
    abrupt = (run for run in runs if moves[spans.widened(run, 1)].max() > np.median(moves[~is_frozen]) / 2)
    return spans.to_mask(abrupt, len(motion))


def _is_invalid(subject: Subject, limb: Limb) -> Mask:
    clip = subject.clip
    names = [clip.skeleton.names[bone] for bone in (limb.root, limb.chain[limb.middle])]
    faults = (fault for fault in clip.faults if fault.kind in INVALID and fault.bone in names)
    return spans.to_mask((clip.span(fault.frame_start, fault.frame_end) for fault in faults), len(clip.frames))


def _is_impossible(subject: Subject, limb: Limb) -> Mask:
    motion, is_wrong = subject.motion, np.zeros(len(subject.motion), bool)
    for hinge in hinges.borne_out(subject):
        if hinge.limb == limb and hinge.is_knee:
            is_wrong |= np.degrees(hinge.backwards) > BACKWARDS_DEG
    for bone, error in subject.cached(bone_lengths.errors).items():
        if bone in (limb.chain[limb.middle], limb.end_bone):
            size = length(motion.positions[:, bone] - motion.positions[:, subject.body.tree.parents[bone]]) - error
            is_wrong |= np.abs(error) > STRETCH_SHARE * size
    return is_wrong
