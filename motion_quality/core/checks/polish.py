"""What the Polish checks share: which flaws of a trail are worth a note, and one note for those of one moment."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

import numpy as np

from ..math import spans
from ..math.arrays import Floats, length
from ..measures import impacts, spacing, trails, visibility
from ..measures.spacing import Flaw, Kind
from ..measures.trails import Trail
from ..motion.blocking import has_still_joints
from ..subject import Subject
from .base import Hit

EXPLAINED_BY = ("pop", "freeze", "jitter", "rotation_flip", "invalid_value")
TRAILS_EXPLAINED_BY = (*EXPLAINED_BY, "limb_pop")
CARRIED_SHARE = 0.5  # of a point's flaw: if the part that carries it has as much, that part is at fault
SAME_MOMENT_S = 0.05  # flaws of one kind within this time come from one key
FEWEST_SAMPLES = 6  # a flaw shows only against the frames on both of its sides

Finder = Callable[[Floats, int, float], list[Flaw]]


def is_judged(subject: Subject) -> bool:
    """Returns whether the clip is an animator's. A performer's stops and hitches are the performance."""
    if len(subject.motion) < FEWEST_SAMPLES:
        return False
    if subject.clip.keying != "baked" or subject.profile.is_keyframed:
        return True
    # Linear keys pass for baked ones, so a long shot has the profile of capture.
    return bool(subject.clip.scenery) and subject.motion.overall("still", lambda: subject.cached(_has_still_joints))


def _has_still_joints(subject: Subject) -> bool:
    return has_still_joints(subject.local_motion)


def notes(
    subject: Subject, limit: float, causes: list[Hit], finders: Iterable[Finder], messages: Mapping[Kind, str]
) -> list[Hit]:
    """Returns the notes on flaws of the kinds that `messages` words, with `{cm}` for the size."""
    if not is_judged(subject):
        return []
    stride = visibility.frame_stride(subject.motion.rate)
    found = [
        (trail, flaw)
        for finder in finders
        for trail in trails.find(subject)
        for flaw in subject.cached(_flaws, finder, trail, limit)
        if flaw.kind in messages and not _is_meant(subject, trail, flaw, finder, stride)
    ]
    found = [(trail, flaw) for trail, flaw in found if not _is_part_of_another(trail, flaw, found, causes, stride)]
    moments: list[list[tuple[Trail, Flaw]]] = []
    for trail, flaw in sorted(found, key=lambda pair: (pair[1].kind, pair[1].worst)):
        first = moments[-1][0][1] if moments else None
        if first and first.kind == flaw.kind and flaw.worst - first.worst <= subject.motion.samples(SAME_MOMENT_S):
            moments[-1].append((trail, flaw))
        else:
            moments.append([(trail, flaw)])
    moments.sort(key=lambda moment: moment[0][1].worst)
    return [_note(subject, moment, messages) for moment in moments]


def _flaws(subject: Subject, finder: Finder, trail: Trail, limit: float) -> list[Flaw]:
    return finder(trail.points, visibility.frame_stride(subject.motion.rate), limit)


def _is_meant(subject: Subject, trail: Trail, flaw: Flaw, finder: Finder, stride: int) -> bool:
    """Returns whether the flaw is a stepped hold, a contact, a hit, or the rhythm of a gait."""
    if subject.blocking[flaw.span].any() or impacts.meets_ground(subject, trail, flaw.span):
        return True
    if flaw.kind in spacing.BREAKS and impacts.is_strike(subject, trail, flaw.span.start + 1):
        return True
    if flaw.kind in ("hitch", "reversal") and impacts.is_named_for_a_blow(subject):  # a wind-up or a recoil
        return True
    if impacts.changes_support(subject, flaw.span) or impacts.is_down(subject, flaw.span):
        # What the body does as it lands or pushes off is no flaw. A limb's own flaw still is.
        own = finder(trails.against_body(subject, trail, flaw.worst), stride, CARRIED_SHARE * flaw.size)
        if not trail.limb or not any(spans.shared(other.span, flaw.span) for other in own):
            return True
    return impacts.touches_something(subject, trail, flaw.worst)


def _is_part_of_another(
    trail: Trail, flaw: Flaw, found: list[tuple[Trail, Flaw]], causes: list[Hit], stride: int
) -> bool:
    """Returns whether a break is the peak of a wobble or a hitch, or comes of the limb reaching its full length."""
    if flaw.kind not in spacing.BREAKS:
        return False
    longer = (other.span for same, other in found if same is trail and other.kind not in spacing.BREAKS)
    locked = (hit.span for hit in causes if hit.kind == "snap" and trail.limb and hit.bone in trail.limb.chain)
    snaps = (edge for span in locked for edge in (span.start + stride, span.stop - 1 - stride))
    return any(spans.shared(span, flaw.span) for span in longer) or any(abs(at - flaw.worst) <= stride for at in snaps)


def _note(subject: Subject, moment: list[tuple[Trail, Flaw]], messages: Mapping[Kind, str]) -> Hit:
    largest, largest_flaw = max(moment, key=lambda pair: pair[1].size)
    line = subject.motion.lineage(largest.bone)
    carriers = [pair for pair in moment if pair[0].bone in line and pair[1].size >= CARRIED_SHARE * largest_flaw.size]
    trail, flaw = min(carriers, key=lambda pair: trails.find(subject).index(pair[0]))
    message = messages[flaw.kind].format(
        cm=f"{flaw.size if flaw.kind == 'wobble' else per_frame(subject, flaw.size):.1f}"
    )
    if trail.prop:
        message = f"The tip of '{trail.prop}' {message[0].lower()}{message[1:]}"
    bones = tuple(dict.fromkeys([trail.bone, *(other.bone for other, _ in moment)]))
    is_sudden = flaw.kind in spacing.BREAKS
    return Hit(
        trail.bone,
        flaw.span,
        flaw.worst,
        flaw.size,
        message,
        bones,
        is_sudden=is_sudden,
        is_note=True,
        kind=flaw.kind,
        control=_at_fault(subject, trail, flaw),
        other=trail.prop,
    )


def _at_fault(subject: Subject, trail: Trail, flaw: Flaw) -> int:
    """Returns the bone, among those that carry the point, whose own motion is roughest at the flaw."""
    channels, line = subject.local_motion, {*subject.motion.lineage(trail.bone), *subject.body.tree.carriers}
    among = [at for at, bone in enumerate(channels.bones) if bone in line]
    jerks = np.diff(channels.paths[spans.widened(flaw.span, 1)][:, among], 3, axis=0)
    return channels.bones[among[int(np.argmax(length(jerks).max(axis=0)))]]


def per_frame(subject: Subject, speed: float) -> float:
    """Converts cm a frame of playback to cm a frame of the scene, which is what the animator counts."""
    return speed * subject.motion.rate / visibility.frame_stride(subject.motion.rate) / subject.clip.fps


def measure(subject: Subject, hit: Hit) -> float:
    points = trails.of(subject, hit.bone, hit.other is not None).points
    stride = visibility.frame_stride(subject.motion.rate)
    if hit.kind in ("hitch", "reversal"):
        return spacing.speed_lost(points[hit.span], stride)
    if hit.kind == "wobble":
        return float(spacing.off_arc(points, np.array([hit.worst]), spans.size(hit.span) // 4).max())
    return float(length(np.subtract(*spacing.velocities(points, hit.span.start + 1, hit.span.stop - 2, stride))))
