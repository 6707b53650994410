"""Fingers, hands and toes that take no part in a capture."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..math import quaternion, spans
from ..math.arrays import Floats, length
from ..subject import Subject
from .base import Check, Hit, NotApplicable, need_samples

DEAD_RAD_S = np.radians(0.05)  # slower than any live capture, even of a resting hand
DEAD_RANGE_RAD = np.radians(0.5)  # a part that turns by less in a whole clip never moves
LIVE_SHARE = 0.7  # of the rest of the clip, in which the part must move; gloves that hold set poses move less
BUSY_CM_S = 15.0  # a limb this fast is being performed
BUSY_SHARE = 0.3  # of a stretch
ABRUPT_SHARE = 0.4  # of its usual speed: a part that is lost stops or comes back this fast; a keyed grip eases
CLAMPED_TIMES = 3  # a part that stops this often in one same pose is at the end of its range
STEP_CM = 30.0  # toes may rest until their foot travels this far


@dataclass(frozen=True)
class _Part:
    kind: str
    carrier: int  # the hand or foot
    bones: tuple[int, ...]


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    if not (parts := _parts(subject)):
        raise NotApplicable("No hands or feet were found")
    if not subject.motion.shows_twist:
        raise NotApplicable("The joints' places alone do not show how hands and toes turn")
    need_samples(subject, 3)
    motion = subject.motion
    if subject.profile.is_keyframed or not _is_busy(subject, [part.carrier for part in parts], slice(None)):
        return
    lacking: dict[str, list[_Part]] = {}
    for part in parts:
        turns, steps = motion.own_rotations, length(motion.own_steps[:, part.bones])
        if not part.bones:
            lacking.setdefault(f"there are no {part.kind}", []).append(part)
        elif all(
            quaternion.angle_between(turns[:, bone], turns[0, bone]).max() < DEAD_RANGE_RAD for bone in part.bones
        ):
            lacking.setdefault(f"the {part.kind} never move", []).append(part)
        elif subject.body.is_humanoid:  # creatures are keyed by hand, whatever the file
            yield from _stops(subject, part, steps.max(axis=1) * motion.rate, limit)
    if lacking:
        names, kinds = subject.clip.skeleton.names, [part.kind for part in parts]
        said = [
            f"{what} on {names[own[0].carrier]}" if len(own) == 1 < kinds.count(own[0].kind) else what
            for what, own in lacking.items()
        ]
        message, whole = ", and ".join(filter(None, [", ".join(said[:-1]), said[-1]])), slice(0, len(motion))
        bones = tuple(bone for own in lacking.values() for part in own for bone in part.bones)
        yield Hit(None, whole, 0, len(motion) / motion.rate, message[0].upper() + message[1:], bones, 0, is_note=True)


def _parts(subject: Subject) -> list[_Part]:
    body, tree, parts = subject.body, subject.body.tree, []

    def below(top: int) -> tuple[int, ...]:
        return tuple(bone for bone in subject.motion.solid_bones if top in tree.lineage(bone)[1:])

    for arm in body.arms:
        parts.append(_Part("hands", arm.end_bone, (arm.end_bone,) if arm.end < len(arm.chain) else ()))
        parts.append(_Part("fingers", arm.end_bone, below(arm.end_bone)))
    return [*parts, *(_Part("toes", leg.foot, below(leg.foot)) for leg in body.legs[:2] if leg.has_ankle)]


def _is_busy(subject: Subject, bones: list[int], span: slice) -> bool:
    speeds = length(subject.motion.velocity(subject.motion.positions[:, bones]))[span].max(axis=1)
    return bool(np.mean(speeds > BUSY_CM_S) > BUSY_SHARE)


def _stops(subject: Subject, part: _Part, speeds: Floats, limit: float) -> Iterator[Hit]:
    motion, is_dead = subject.motion, speeds < DEAD_RAD_S
    held = motion.own_rotations[[run.start for run in spans.runs(is_dead)]][:, part.bones]
    runs = spans.long_runs(is_dead, motion.samples(limit) + 1)
    others = ~spans.to_mask(runs, len(speeds))
    if not runs or not others.any() or np.mean(~is_dead[others]) < LIVE_SHARE:
        return
    # Where the limb above stops too, the defect is a freeze, or the hand's.
    above = part.carrier if part.kind != "hands" else subject.body.tree.parents[part.carrier]
    is_above_live = length(motion.own_steps[:, above]) * motion.rate > DEAD_RAD_S
    for run in runs:
        span, seconds = spans.shifted(run, 1), spans.size(run) / motion.rate
        travels = part.kind != "toes" or length(np.ptp(motion.positions[span, part.carrier], axis=0)) > STEP_CM
        is_own = part.kind == "fingers" or is_above_live[run].mean() > LIVE_SHARE
        is_abrupt = speeds[spans.widened(run, 1)].max() > ABRUPT_SHARE * np.median(speeds[~is_dead])
        same = (
            quaternion.angle_between(held, motion.own_rotations[run.start, part.bones]).max(axis=1)
            < DEAD_RANGE_RAD / 10
        )
        if travels and is_own and is_abrupt and same.sum() < CLAMPED_TIMES and _is_busy(subject, [part.carrier], span):
            stops = "The hand stops" if part.kind == "hands" else f"Its {part.kind} stop"
            message = f"{stops} for {seconds:.1f} s while the limb moves on"
            yield Hit(part.carrier, span, span.start, seconds, message, part.bones)


CHECK = Check(
    id="missing_motion",
    label="Missing Motion",
    group="Data",
    traits=("customary",),
    color=(0.72, 0.69, 0.66),
    finds="Fingers, hands or toes that stop for a stretch; as a note, those that are absent or never move",
    method=(
        "In capture whose limbs move, looks for a hand, all fingers of a hand, or the toes of a foot that keep "
        "exactly one rotation, as live capture never does. A stretch counts if the part moves in the rest of the "
        "clip, and its limb moves meanwhile. Hand-made motion is not judged."
    ),
    false_alarms="A grip that was keyed over the capture to hold a prop.",
    advice="Capture or key the missing motion, or leave these bones out of training. No fix can invent it.",
    unit="s",
    limit=0.75,
    limit_reason="A shorter stop passes for a pause, or is a freeze.",
    error_at=float("inf"),
    detect=detect,
    measure=lambda _subject, hit: hit.value,
    describes_recording=True,
)
