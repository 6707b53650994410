"""A loop whose end does not lead back into its start."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..drawing import illustration
from ..math.arrays import length
from ..measures import seam as seams
from ..subject import Subject
from .base import Check, Hit, need_samples

LOOKALIKE_CM = 6.0  # a clip whose ends are nearer than this
LOOKALIKE_SHARE = 0.12  # and than this share of how far its limbs swing, looks like a loop
LOOKALIKE_S = 8.0  # if it is no longer
SHOWN_SHARE = 0.5  # of the largest gap of a bone's own; with less it only follows
MOST_BONES = 2  # with more at fault, the seam is the whole body's
SPAN_S = 0.1  # of the clip's end that the finding covers


def is_marked(subject: Subject) -> bool:
    return bool(subject.clip.looping) if subject.settings.loop is None else subject.settings.loop


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    if subject.settings.loop is False or not (is_marked(subject) or len(subject.motion) >= seams.FEWEST_SAMPLES):
        return
    need_samples(subject, seams.FEWEST_SAMPLES)
    if not is_marked(subject) and len(subject.motion) > LOOKALIKE_S * subject.motion.rate:
        return
    seam, count = subject.cached(seams.find), len(subject.motion)
    gap, kink = float(seam.gaps.max()), 0.0 if subject.blocking.any() else float(seam.kinks.max())
    if not is_marked(subject) and not _looks_like_loop(subject, gap):
        return
    if seam.doubled is not None and gap < max(limit, seam.step) and not subject.blocking.any():
        value, own = max(seam.step, limit), np.ones(len(seam.gaps))
        message = f"Its {'last' if seam.doubled else 'first'} frame is doubled, so the loop stutters"
    elif gap > limit and not subject.blocking[-2:].any():
        value, own, message = gap, seam.own_gaps, f"The end misses the start by {gap:.1f} cm"
    elif kink > limit and is_marked(subject):
        value, own = kink, seam.kinks
        message = f"Its speed changes by {kink * seams.FRAME_RATE_HZ:.0f} cm/s where the end meets the start"
    else:
        return
    bones = tuple(
        bone for bone, size in zip(subject.local_motion.bones, own, strict=True) if size >= SHOWN_SHARE * own.max()
    )
    bone = subject.local_motion.bones[int(np.argmax(own))] if len(bones) <= MOST_BONES else None
    span = slice(count - min(subject.motion.samples(SPAN_S, 2), count), count)
    message += "" if is_marked(subject) else ", if it is meant to loop"
    yield Hit(bone, span, count - 1, value, message, bones, 0, is_note=not is_marked(subject))


def _looks_like_loop(subject: Subject, gap: float) -> bool:
    motion = subject.motion
    points = motion.positions[:, motion.solid_bones] - motion.positions[:, subject.body.tree.members[:1]]
    return gap < min(LOOKALIKE_CM, LOOKALIKE_SHARE * float(length(np.ptp(points, axis=0)).max()))


def measure(subject: Subject, _hit: Hit) -> float:
    if len(subject.motion) < seams.FEWEST_SAMPLES:
        return 0.0
    seam = subject.cached(seams.find)
    return float(max(seam.gaps.max(), seam.kinks.max(), seam.step))


CHECK = Check(
    id="loop_seam",
    label="Loop Seam",
    group="Time",
    color=(0.2, 0.45, 0.95),
    finds="A loop whose end misses its start in pose or speed, or that doubles a frame there",
    method=(
        "Judges a clip that is marked as a loop: by Cyclic Animation on its action, by Cycles modifiers, or by the "
        "Loop setting. Travel, a turn about the up axis and a climb are set aside. The last frame may repeat the "
        "first pose or come just before it; under Cycles modifiers it must repeat it. Speed may change 1.5 times "
        "as sharply as that bone's or its twin's does elsewhere. An unmarked clip of up to 8 s whose ends nearly "
        "meet gets a note."
    ),
    false_alarms="A loop that starts on its only impact, such as a hammer's blow.",
    advice="Close the loop, or move its ends to two frames that are more alike.",
    unit="cm",
    limit=1.0,
    profile_limits={"game": 1.5, "stylized": 2.0},
    limit_reason="About the least jump that catches the eye when it comes again and again.",
    error_at=6.0,
    detect=detect,
    measure=measure,
    illustrate=illustration.trail,
    is_local_in_time=False,
)
