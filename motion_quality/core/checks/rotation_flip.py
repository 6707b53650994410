"""Keys whose poses are right, but between which the curves take a detour."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ..data.curves.model import FLIPS, Fault
from ..math import quaternion, spans
from ..measures import turns
from ..subject import Subject
from .base import Check, Hit, NotApplicable, is_mechanical

PAUSE_S = 0.2  # flips of one bone that lie closer are one
TYPED_DEG = 1.0  # two keys that are a full turn apart to within this were typed so, for a spin
WORDS = {"sign_flip": "rotation changes its sign", "wrap": "angle wraps by a full turn", "gimbal": "angles flip"}


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    if not (clip := subject.clip).skeleton.shows_twist:
        raise NotApplicable("The joints' places alone hold no rotations")
    flips = [fault for fault in clip.faults if fault.kind in FLIPS and fault.size > limit]
    if customary := [fault for fault in flips if fault.is_customary]:
        bones = tuple(sorted({clip.skeleton.names.index(fault.bone or "") for fault in customary}))
        times = "once" if len(customary) == 1 else f"{len(customary)} times"
        message = (
            f"Angles wrap {times}, as is usual in BVH; that twitches only where a reader interpolates them as written"
        )
        span, size = spans.hull(map(clip.span_of, customary)), max(fault.size for fault in customary)
        yield Hit(None, span, span.start, size, message, bones, 0, is_note=True, faults=tuple(customary))
    flips = [fault for fault in flips if not fault.is_customary]
    for name in dict.fromkeys(fault.bone for fault in flips):
        own = [fault for fault in flips if fault.bone == name]
        mask = spans.to_mask(map(clip.span_of, own), len(clip.frames))
        for span in spans.runs(spans.close_gaps(mask, subject.motion.samples(PAUSE_S))):
            yield _hit(subject, span, [fault for fault in own if spans.shared(clip.span_of(fault), span)])
    yield from _wrong_ways(subject, limit)


def _wrong_ways(subject: Subject, limit: float) -> Iterator[Hit]:
    """Yields the far turns that take a joint through the side where it cannot go. A body or a prop may spin."""
    for fault in (fault for fault in turns.suspects(subject, "far_turn") if fault.size > limit):
        bone, span = turns.turned_bone(subject, fault), subject.clip.span_of(fault)
        if bone is None or bone not in subject.body.main_bones or bone == subject.body.tree.members[0]:
            continue
        if turns.direct_turn_deg(subject, fault) < TYPED_DEG:
            continue
        if worst := turns.passes_through(subject, fault, bone):
            bones = turns.twisted_bones(subject, bone)
            if len(bones) == 1 and is_mechanical(
                subject, bone
            ):  # a robot's joint may spin, if no bone shares its twist
                continue
            message = (
                f"'{fault.bone}' turns {fault.size:.0f}° the wrong way round between two keys, where no joint goes"
            )
            yield Hit(
                bone,
                span,
                worst,
                fault.size,
                message,
                bones,
                is_mild=True,
                kind="wrong_way",
                control=subject.clip.skeleton.find(fault.bone),
                faults=(fault,),
            )


def _hit(subject: Subject, span: slice, faults: list[Fault]) -> Hit:
    worst = max(faults, key=lambda fault: fault.size)
    at, bone = subject.clip.span_of(worst), subject.clip.skeleton.names.index(worst.bone) if worst.bone else None
    is_shown = spans.size(at) > 2  # a frame falls on the detour
    owner = "Its" if worst.bone else "The object's"
    where = "between its keys" if is_shown else "between two frames, as in motion blur or slow motion"
    message = f"{owner} {WORDS[worst.kind]}, so it twitches by {worst.size:.0f}° {where}"
    return Hit(
        bone,
        span,
        (at.start + at.stop - 1) // 2,
        worst.size,
        message,
        () if bone is None else (bone,),
        math.inf if is_shown else 0,
        is_mild=not is_shown or (bone is not None and _shown_detour(subject, bone, at) < CHECK.error_at),
        faults=tuple(faults),
    )


def _shown_detour(subject: Subject, bone: int, span: slice) -> float:
    """Returns how many degrees the frames show the bone to go out of its way. Most of a flip may pass between two."""
    shown = subject.motion.own_rotations[span, bone]
    way, direct = quaternion.angle_between(shown[1:], shown[:-1]).sum(), quaternion.angle_between(shown[-1], shown[0])
    return math.degrees(way - direct) / 2


CHECK = Check(
    id="rotation_flip",
    label="Rotation Flip",
    group="Time",
    traits=("curve_fault", "customary"),
    color=(0.5, 0.88, 1.0),
    finds=(
        "A quaternion that changes its sign, or Euler angles that wrap or flip, so that the bone twitches between "
        "keys; a joint that turns the wrong way round"
    ),
    method=(
        "Compares the way that the curves take between two keys with the direct turn, where the second key could "
        "be written to make it shorter. Constant keys are left alone. A slow turn of over 135 degrees counts only if "
        "it takes a joint of the spine or a limb through half a turn from the middle of its range, and is no exact "
        "full turn. A flip is an error only if a frame shows it. "
        "A BVH that keeps its angles within one turn gets a single note. FBX "
        "and glTF are judged as Blender imports them, which unrolls their rotations."
    ),
    false_alarms="A wheel that turns by more than half a turn between two keys; an arm that windmills on two keys.",
    advice="Unroll the curves, or send the turn the other way. No keyed pose changes.",
    unit="°",
    limit=10.0,
    limit_reason="A smaller detour within one frame is lost in motion blur.",
    error_at=45.0,
    detect=detect,
    measure=lambda subject, hit: max((fault.size for fault in subject.clip.faults if fault in hit.faults), default=0),
)
