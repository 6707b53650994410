"""Stored values that give no pose."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..body import names
from ..data.curves.model import INVALID, Fault
from ..math import spans
from ..subject import Subject
from .base import Check, Hit

PAUSE_S = 0.2  # invalid stretches of one bone that lie closer are one
MOST_NAMED = 3  # of the missing bones
WORDS = {"not_finite": "NaN or infinite", "zero_scale": "zero", "zero_quaternion": "a quaternion of length zero"}


def detect(subject: Subject, _limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    clip = subject.clip
    if orphans := [fault for fault in clip.faults if fault.kind == "orphan"]:
        missing = sorted({f"'{fault.bone}'" for fault in orphans})
        listed = ", ".join(missing[:MOST_NAMED])
        if len(missing) > MOST_NAMED:
            listed += f" and {len(missing) - MOST_NAMED} more"
        span, message = spans.hull(map(clip.span_of, orphans)), f"Curves key {listed}, which the armature lacks"
        yield Hit(None, span, span.start, sum(fault.size for fault in orphans), message, (), 0, is_mild=True)
    invalid = [fault for fault in clip.faults if fault.kind in INVALID]
    for name in dict.fromkeys(fault.bone for fault in invalid):
        own = [fault for fault in invalid if fault.bone == name]
        mask = spans.to_mask(map(clip.span_of, own), len(clip.frames))
        for span in spans.runs(spans.close_gaps(mask, subject.motion.samples(PAUSE_S))):
            yield _hit(subject, span, [fault for fault in own if spans.shared(clip.span_of(fault), span)])


def _hit(subject: Subject, span: slice, faults: list[Fault]) -> Hit:
    first, count = faults[0], max(sum(f.size for f in faults if f.channel == each.channel) for each in faults)
    bone = None if first.bone is None else subject.clip.skeleton.names.index(first.bone)
    owner, keys = "Its" if first.bone else "The object's", "1 key" if count == 1 else f"{count:g} keys"
    message = f"{owner} {first.channel.partition('_')[0]} is {WORDS[first.kind]} on {keys}"
    hit = Hit(
        bone, span, span.start, count, message, () if bone is None else (bone,), is_sudden=True, faults=tuple(faults)
    )
    if bone is not None and all(fault.kind == "zero_scale" for fault in faults) and _may_be_prop(subject, bone):
        return replace(hit, message=f"{message}, which hides it", max_effect_cm=0, is_note=True, is_fixable=False)
    return hit


def _may_be_prop(subject: Subject, bone: int) -> bool:
    skeleton = subject.clip.skeleton
    is_body = bone in subject.body.main_bones or names.suggests(
        skeleton.names[bone], names.LEG | names.ARM | names.TRUNK
    )
    return not is_body and bone not in skeleton.parents


CHECK = Check(
    id="invalid_value",
    label="Invalid Value",
    group="Data",
    traits=("curve_fault",),
    color=(0.85, 0.1, 0.45),
    finds="NaN, infinity, a scale of zero, a quaternion of length zero, and curves for bones that do not exist",
    method=(
        "Reads the stored keys. The other checks judge the clip with its poses interpolated across the invalid "
        "ones. Curves without a bone are a warning, and a last bone outside the body that is scaled to zero is a "
        "note. The value counts the keys or curves."
    ),
    false_alarms="A limb that is scaled to zero to hide it; an action that is shared with a rig that has more bones.",
    advice="Interpolate across the keys, and find the step that wrote them. Rename or delete curves without a bone.",
    unit="keys",
    limit=0.0,
    limit_reason="One is too many.",
    error_at=1.0,
    detect=detect,
    measure=lambda subject, hit: sum(fault.size for fault in subject.clip.faults if fault in hit.faults),
)
