"""Rotation keys that do not play, because their bone is in another rotation mode."""

from __future__ import annotations

from collections.abc import Iterator

from ..data.curves.model import Fault
from ..data.hit import Cause
from ..math import spans
from ..subject import Subject
from .base import Check, Hit

MOST_NAMED = 3  # of the bones
MODES = {"rotation_quaternion": "quaternion", "rotation_euler": "Euler", "rotation_axis_angle": "axis-angle"}
CAUSE = Cause("rotation_mode", ("foot_slide", "ground_penetration", "floating", "missing_motion", "rest_pose"))


def _unplayed(subject: Subject, limit: float) -> list[Fault]:
    """Returns the faults of the bones that would move the body, the largest first."""
    names, unseen = subject.clip.skeleton.names, subject.body.tree.unseen
    faults = [fault for fault in subject.clip.faults if fault.kind == "other_mode" and fault.size > limit]
    seen = {names[bone] for bone in subject.motion.parents if bone not in unseen} if faults else set()
    return sorted((f for f in faults if f.bone is None or f.moves & seen), key=lambda fault: -fault.size)


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    if not (faults := _unplayed(subject, limit)):
        return
    clip, owners = subject.clip, list(dict.fromkeys(fault.bone for fault in faults))
    listed = ", ".join(f"'{name}'" if name else "the object" for name in owners[:MOST_NAMED])
    if len(owners) > MOST_NAMED:
        listed += f" and {len(owners) - MOST_NAMED} more"
    modes = " and ".join(dict.fromkeys(MODES[fault.channel] for fault in faults))
    subject_words = "its rotation mode is" if len(owners) == 1 else "their rotation mode is"
    message = f"The {modes} keys of {listed} do not play, since {subject_words} another"
    bones = tuple(clip.skeleton.names.index(name) for name in owners if name)
    span, bone = spans.hull(map(clip.span_of, faults)), bones[0] if len(bones) == len(owners) == 1 else None
    yield Hit(
        bone,
        span,
        span.start,
        faults[0].size,
        message,
        bones,
        is_mild=True,
        faults=tuple(faults),
        cause=CAUSE,
        control=clip.skeleton.find(owners[0]),
    )


CHECK = Check(
    id="rotation_mode",
    label="Rotation Mode",
    group="Data",
    traits=("curve_fault",),
    color=(0.55, 0.1, 0.62),
    finds="Rotation keys that do not play, such as quaternions on a bone that is set to Euler",
    method=(
        "Reads the stored keys. A bone counts if it moves the body, and if the action keys its rotation only in a "
        "mode that it is not in. The value is how far those keys would turn it. A bone whose mode is keyed too, or "
        "that also has keys in its own mode, is passed over."
    ),
    false_alarms="Keys that were left over when a bone got another mode, and that are no longer wanted.",
    advice="Convert the keys. Setting the bone's mode back would stop the actions that are keyed in the present one.",
    unit="°",
    limit=10.0,
    limit_reason="Less is not missed on a single joint.",
    error_at=45.0,
    detect=detect,
    measure=lambda subject, _hit: max((fault.size for fault in _unplayed(subject, 0)), default=0.0),
    blocking_causes=(CAUSE,),
)
