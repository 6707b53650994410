"""Names the switch or the constraint behind a jump."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..data.curves.model import Fault
from ..data.hit import Cause
from ..math import spans
from ..subject import Subject
from .base import Hit

CAUSE = Cause("switch", ("foot_slide", "lost_grip"))
PROP = "prop"  # the kind of a hit whose jump is another object's


def behind(subject: Subject, hit: Hit) -> list[Fault]:
    """Returns the switches that make the pop."""
    clip, reach = subject.clip, spans.widened(hit.span, 1)  # a pose that returns has its jumps just outside
    switches = [f for f in clip.faults if f.kind == "switch" and spans.shared(clip.span_of(f), reach) > 1]
    jumping = {clip.skeleton.names[bone] for bone in hit.bones}
    switches = [fault for fault in switches if fault.moves & jumping]
    # Where other bones jump too, the switch only falls on a cut or on a glitch.
    if not switches or 2 * len(jumping.intersection(set().union(*(f.moves for f in switches)))) <= len(jumping):
        return []
    return [fault for fault in switches if fault.frame_start == switches[0].frame_start]


def named(subject: Subject, hit: Hit) -> Hit | None:
    """Returns the pop with the switches that make it, or None if it has none."""
    if not (switches := behind(subject, hit)):
        return None
    control = subject.clip.skeleton.find(switches[0].bone)
    message = f"{hit.message}, as {switches[0].other} switches without a matching pose"
    return replace(hit, message=message, faults=tuple(switches), cause=CAUSE, control=control)


def of_props(subject: Subject, limit: float) -> Iterator[Hit]:
    """Yields a hit for each object that jumps as a constraint ties it to the character, or lets it go."""
    clip = subject.clip
    for fault in (fault for fault in clip.faults if fault.kind == "handover"):
        span, size = clip.span_of(fault), _size(subject, fault)
        if size > limit and spans.size(span) > 1 and not subject.blocking[span.stop - 1]:
            bone = clip.skeleton.find(fault.bone)
            message = f"'{fault.other}' jumps {size:.1f} cm as its constraint switches without a matching pose"
            bones = () if bone is None else (bone,)
            yield Hit(bone, span, span.stop - 1, size, message, bones, 0, kind=PROP, faults=(fault,), other=fault.other)


def prop_jump(subject: Subject, hit: Hit) -> float:
    """Returns in cm what is left of the jump of a hit's object."""
    faults = (fault for fault in subject.clip.faults if (fault.kind, fault.other) == ("handover", hit.other))
    return max((_size(subject, f) for f in faults if f.frame_start == hit.faults[0].frame_start), default=0.0)


def _size(subject: Subject, fault: Fault) -> float:
    return fault.size * subject.body.scale
