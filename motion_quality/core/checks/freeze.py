"""Dropped frames: a pose that is held in the midst of movement."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..drawing import illustration
from ..math import spans
from ..math.arrays import Floats, Mask, length
from ..motion.blocking import has_still_joints
from ..motion.local_motion import HELD_CM_S
from ..subject import Subject
from .base import Check, Hit, need_samples
from .grouping import one_per_defect

MOVING_CM_S = 12.0  # a stop from less than this speed is not seen
BONE_MOVING_CM_S = 25.0  # for one bone, whose hold the rest of the body hides
EASED_SHARE = 0.4  # the step into a deliberate hold is less than this share of the steps just before
LEAD_IN_S = 0.1  # how far back those steps reach
CATCH_UP = 1.5  # after dropped frames the pose jumps: by at least this many of the steps around
BONE_CATCH_UP_SHARE = 0.3  # one bone must also make up this share of the way that it missed
RESUMES_COSINE = 0.9  # a stall without a jump goes on just as it stopped
KEYED_COSINE = 0.5  # after frames that were dropped from hand-made motion, it goes on roughly as it came
LONGEST_STALL_S = 0.3  # a longer pause without a jump reads as a hold
LEAST_DEAD_S = 0.5  # a shorter hold at an end of a capture is padding
SAME_DEFECT_S = 0.2  # freezes closer than this are one stutter


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> list[Hit]:
    need_samples(subject, 4)
    channels, motion = subject.local_motion, subject.motion
    held = channels.moves * motion.rate < HELD_CM_S
    frozen = _dropouts(subject, channels.paths, held.all(axis=1), None)
    hits = [*_stutters(subject, frozen, None, tuple(channels.bones), limit), *_dead_ends(subject, held.all(axis=1))]

    held &= ~spans.to_mask(frozen, len(held))[:, None]
    partial: list[Hit] = []
    for channel, bone in enumerate(channels.bones):
        runs = _dropouts(subject, channels.paths[:, channel], held[:, channel], channels.moves[:, channel])
        partial += _stutters(subject, runs, bone, (bone,), limit)
    # The bones of a frozen limb tie, so its highest gets the finding.
    hits += [hit for hit in one_per_defect(subject, partial) if len(hit.bones) >= subject.profile.least_frozen_bones]
    return [hit for hit in hits if not subject.blocking[hit.worst]]


def measure(subject: Subject, hit: Hit) -> float:
    channels, rate = subject.local_motion, subject.motion.rate
    paths = channels.paths[max(hit.span.start - 1, 0) : hit.span.stop][:, [channels.bones.index(b) for b in hit.bones]]
    return float((length(np.diff(paths, axis=0)) * rate < HELD_CM_S).all(axis=1).sum() / rate)


def _dead_ends(subject: Subject, is_held: Mask) -> Iterator[Hit]:
    """Yields a capture's frozen start or end. A live body is never quite still, and a keyed one eases into its hold."""
    motion, moves = subject.motion, subject.local_motion.moves
    for run in spans.long_runs(is_held, motion.samples(LEAST_DEAD_S)):
        is_last = run.stop == len(is_held)
        if is_last == (run.start == 0) or subject.clip.keying != "baked" or has_still_joints(subject.local_motion):
            continue
        live = (moves[: run.start][::-1] if is_last else moves[run.stop :])[: motion.samples(LEAD_IN_S, 3)].sum(axis=1)
        if live[0] > EASED_SHARE * np.median(live) and np.median(live) * motion.rate > MOVING_CM_S:
            span, seconds = spans.shifted(run, int(is_last)), spans.size(run) / motion.rate
            message = f"Is frozen for its {'last' if is_last else 'first'} {seconds:.1f} s; cut those frames"
            bones = tuple(subject.local_motion.bones)
            yield Hit(None, span, span.start, seconds, message, bones, is_sudden=True, is_fixable=False)


def _dropouts(subject: Subject, path: Floats, is_held: Mask, moves: Floats | None) -> list[slice]:
    """Finds the holds that are dropped frames. `moves` is given for a single bone, and None for the whole body."""
    rate, is_stop = subject.motion.rate, is_held[1:] & ~is_held[:-1]
    if moves is not None:  # most only come to rest
        is_stop &= moves[:-1] * rate >= BONE_MOVING_CM_S
    if not (
        runs := [
            run for run in spans.runs(is_held) if run.start > 0 and run.stop < len(is_held) and is_stop[run.start - 1]
        ]
    ):
        return []
    dropouts, margin = [], max(round(LEAD_IN_S * rate), 2) + 1
    for run in runs:
        around = spans.widened(run, margin)
        steps = np.diff(path[around], axis=0).reshape(-1, path[0].size)
        within = spans.shifted(run, -around.start)
        # An animator's hold is snapped into, or left in a new direction, as an aim is by the recoil.
        is_snap = np.median(length(steps[: within.start])) * rate < HELD_CM_S
        is_keyed_hold = subject.profile.is_keyframed and (is_snap or not _goes_on(steps, within, KEYED_COSINE))
        if not is_keyed_hold and _is_dropout(steps, within, rate, moves is not None):
            dropouts.append(run)
    return dropouts


def _goes_on(steps: Floats, run: slice, least_cosine: float) -> bool:
    before, after = steps[run.start - 1], steps[run.stop]
    return bool(before @ after > least_cosine * length(before) * length(after))


def _is_dropout(steps: Floats, run: slice, rate: float, is_bone: bool) -> bool:
    """Whether a run of held steps is a dropout. A deliberate hold is eased into and out of, and skips nothing."""
    before, after = length(steps[run.start - 1]), length(steps[run.stop])
    lead_in = length(steps[max(run.start - max(round(LEAD_IN_S * rate), 2), 0) : run.start])
    if before * rate < (BONE_MOVING_CM_S if is_bone else MOVING_CM_S) or before < EASED_SHARE * np.median(lead_in):
        return False
    onward = length(steps[run.stop + 1]) if run.stop + 1 < len(steps) else before
    if is_bone:
        missed = (spans.size(run) + 1) * min(before, onward)
        return bool(
            onward * rate > HELD_CM_S and after > max(CATCH_UP * max(before, onward), BONE_CATCH_UP_SHARE * missed)
        )
    resumes = _goes_on(steps, run, RESUMES_COSINE) and after > EASED_SHARE * before
    return bool(after > CATCH_UP * onward or (resumes and spans.size(run) < LONGEST_STALL_S * rate))


def _stutters(
    subject: Subject, runs: list[slice], bone: int | None, bones: tuple[int, ...], limit: float
) -> Iterator[Hit]:
    motion = subject.motion
    repeated = spans.to_mask((spans.shifted(run, 1) for run in runs), len(motion))
    for span in spans.runs(spans.close_gaps(repeated, motion.samples(SAME_DEFECT_S))) if runs else ():
        seconds, holds = repeated[span].sum() / motion.rate, spans.runs(repeated[span])
        if seconds > limit:
            hit = Hit(
                bone, span, span.start + max(holds, key=spans.size).start, float(seconds), "", bones, is_sudden=True
            )
            times = "" if len(holds) == 1 else f" {len(holds)} times,"
            yield replace(hit, message=f"Freezes{times} for {seconds:.2f} s in mid-movement")


CHECK = Check(
    id="freeze",
    label="Freeze",
    group="Time",
    traits=("glitch", "local_motion"),
    color=(0.6, 0.45, 1.0),
    finds="Dropped frames: the body, or one limb, holds its pose in the midst of movement",
    method=(
        "Finds repeated poses that the motion runs into at speed, and leaves with a jump or exactly as it "
        "came. A deliberate hold is eased into, or is left in a new direction without a jump; in hand-made "
        "motion, also with one. A capture that is frozen for its first or last half second or more is found too. The "
        "value is the time lost."
    ),
    false_alarms="A hit-stop, and baked animation on twos.",
    advice="Delete the repeated keys and interpolate across the gap.",
    unit="s",
    limit=0.03,
    limit_reason="Just under one frame at 30 Hz, the shortest hitch that playback shows.",
    error_at=0.15,
    detect=detect,
    measure=measure,
    illustrate=illustration.trail,
    explained_by=("missing_motion",),
)
