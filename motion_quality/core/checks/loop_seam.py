"""A loop whose end does not lead back into its start."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..drawing import illustration
from ..math import spans
from ..math.arrays import length
from ..measures import route
from ..measures import seam as seams
from ..subject import Subject
from .base import Check, Hit, need_samples

LOOKALIKE_CM = 6.0  # a clip whose ends are nearer than this
LOOKALIKE_SHARE = 0.12  # and than this share of how far its limbs swing, looks like a loop
LOOKALIKE_S = 8.0  # if it is no longer
SHOWN_SHARE = 0.5  # of the largest gap of a bone's own; with less it only follows
MOST_BONES = 2  # with more at fault, the seam is the whole body's
SPAN_S = 0.1  # of the clip's end that the finding covers
MAKE_LOOP = ("make_loop",)  # offered where the clip needs another length, which no fix gives it
LATE_SAMPLES = 0.25  # a first key that lies nearer to zero is there but for rounding
LOOP_WORDS = frozenset({"loop", "loops", "looped", "looping", "cycle", "cyclic", "walkcycle", "runcycle"})
TRANSITION_WORDS = frozenset({"no", "non", "not", "to", "start", "end", "stop", "enter", "exit", "intro", "outro"})


def is_marked(subject: Subject) -> bool:
    return bool(subject.clip.looping) if subject.settings.loop is None else subject.settings.loop


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    if subject.settings.loop is False or not (is_marked(subject) or len(subject.motion) >= seams.FEWEST_SAMPLES):
        return
    if subject.clip.lap and subject.clip.laps_differ:
        return  # the laps differ on purpose, and each seam lies within the clip, where a jump is a pop
    lap, rows = subject.cached(route.lap_of)
    need_samples(lap, seams.FEWEST_SAMPLES)
    if not (is_marked(subject) or _is_named(subject) or len(lap.motion) <= LOOKALIKE_S * lap.motion.rate):
        return
    is_cycle = is_marked(subject) or _is_named(subject) or subject.clip.lap is not None or _is_in_place(lap)
    if not is_cycle and not _looks_like_loop(lap, float(lap.cached(seams.find).gaps.max())):
        return
    for hit in (*_seam(lap, limit, is_cycle), *(_late_start(lap, limit) if is_cycle else ())):
        hit = replace(hit, span=spans.shifted(hit.span, rows.start), worst=hit.worst + rows.start)
        yield (
            hit if is_marked(subject) else replace(hit, message=f"{hit.message}, if it is meant to loop", is_note=True)
        )


def _seam(lap: Subject, limit: float, is_cycle: bool) -> Iterator[Hit]:
    seam, count, is_splined = lap.cached(seams.find), len(lap.motion), not lap.blocking.any()
    gap, kink, hitch = (float(each.max()) for each in (seam.gaps, seam.kinks, seam.hitches))
    kind, tools = "", tuple[str, ...]()
    if seam.held and gap < max(limit, seam.step) and is_splined:
        value, own, end = max(seam.step, limit), np.ones(len(seam.gaps)), "last" if seam.held.start else "first"
        frames = "frame is doubled" if spans.size(seam.held) == 1 else f"{spans.size(seam.held) + 1} frames are alike"
        message = f"Its {end} {frames}, so the loop stutters"
        tools = MAKE_LOOP if spans.size(seam.held) > 1 else ()
    elif hitch > max(limit, gap) and is_splined:
        value, own, kind, tools = hitch, seam.hitches, "hitch", MAKE_LOOP
        message = f"It hitches by {hitch:.1f} cm in its last frames"
    elif gap > limit and not lap.blocking[-2:].any():
        value, own, message = gap, seam.own_gaps, f"The end misses the start by {gap:.1f} cm"
        if (missing := seams.shortfall(lap, slice(0, count))[0]) > lap.motion.samples(1 / seams.FRAME_RATE_HZ):
            frames = f"{missing * lap.clip.fps / lap.motion.rate:.2g}"
            message, tools = f"{message}, as it was cut about {frames} frames short", MAKE_LOOP
    elif kink > limit and is_cycle and is_splined:
        value, own = kink, seam.kinks
        message = f"Its speed changes by {kink * seams.FRAME_RATE_HZ:.0f} cm/s where the end meets the start"
    else:
        return
    bones = tuple(
        bone for bone, size in zip(lap.local_motion.bones, own, strict=True) if size >= SHOWN_SHARE * own.max()
    )
    bone = lap.local_motion.bones[int(np.argmax(own))] if len(bones) <= MOST_BONES else None
    span = slice(count - min(lap.motion.samples(SPAN_S, 2), count), count)
    yield Hit(bone, span, count - 1, value, message, bones, 0, kind=kind, tools=tools)


def _late_start(lap: Subject, limit: float) -> Iterator[Hit]:
    """Its value is the way that the fastest joint should have gone while the first pose is held."""
    motion, lead = lap.motion, lap.clip.lead_s
    lost = float(length(np.diff(motion.positions[:2, motion.solid_bones], axis=0)).max()) * motion.rate * lead
    if lead * motion.rate > LATE_SAMPLES and lost > limit:
        message = f"Its first key is at {lead:.3f} s and not at zero, so an engine stalls on every lap"
        hit = Hit(None, slice(0, 2), 0, lost, message, tuple(lap.local_motion.bones), 0, kind="late")
        yield replace(hit, is_fixable=False, is_mild=True, tools=MAKE_LOOP)


def _is_named(subject: Subject) -> bool:
    """Whether its name, or its file's, calls it a loop, and not the way into one or out of it."""
    names = subject.clip.action, subject.clip.title
    worded = ({word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)} for name in names)
    return any(words & LOOP_WORDS and not words & TRANSITION_WORDS for words in worded)


def _is_in_place(lap: Subject) -> bool:
    return bool(lap.body.legs and lap.ground.velocity.any())


def _looks_like_loop(subject: Subject, gap: float) -> bool:
    motion = subject.motion
    points = motion.positions[:, motion.solid_bones] - motion.positions[:, subject.body.tree.members[:1]]
    return gap < min(LOOKALIKE_CM, LOOKALIKE_SHARE * float(length(np.ptp(points, axis=0)).max()))


def measure(subject: Subject, _hit: Hit) -> float:
    lap, _ = subject.cached(route.lap_of)
    if len(lap.motion) < seams.FEWEST_SAMPLES:
        return 0.0
    seam = lap.cached(seams.find)
    return float(max(seam.gaps.max(), seam.kinks.max(), seam.hitches.max(), seam.step))


CHECK = Check(
    id="loop_seam",
    label="Loop Seam",
    group="Time",
    traits=("pose_shape", "seam"),
    color=(0.2, 0.45, 0.95),
    finds="A loop whose end misses its start in pose or speed, or that hitches or stalls there",
    method=(
        "Judges a clip that is marked as a loop: by Cyclic Animation on its action, by Cycles modifiers, or by the "
        "Loop setting. Travel, a turn about the up axis and a climb are set aside. The last frame may repeat the "
        "first pose or come just before it; under Cycles modifiers it must repeat it. Speed may change 1.5 times "
        "as sharply as that bone's or its twin's does elsewhere. A jolt in the last 0.1 s that is twice as sharp is a "
        "hitch. A glTF whose first key is later than zero stalls in an engine. Of a cycle on a path, one lap is "
        "judged without the path. An unmarked clip gets a note if it is named a loop or a cycle, or if it lasts up to "
        "8 s and steps in place or has ends that nearly meet."
    ),
    false_alarms="A loop that starts on its only impact, such as a hammer's blow.",
    advice="Close the loop, or let Make Loop find two frames that are more alike. Export a glTF from the time zero.",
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
