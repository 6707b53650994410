"""A channel that other actions move and this clip has no key for, so that it keeps the last clip's pose."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from ..subject import Subject
from .base import Check, Hit


def detect(subject: Subject, _limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    if not (unkeyed := subject.clip.unkeyed):
        return
    mover = Counter(channel.mover for channel in unkeyed).most_common(1)[0][0]
    first = next(channel for channel in unkeyed if channel.mover == mover)
    label = first.channel.partition("_")[0] if first.channel.startswith("rotation") else first.channel.strip('["]')
    more = f" and {len(unkeyed) - 1} more" if len(unkeyed) > 1 else ""
    message = f"Has no key for the {label} of {first.bone}{more}, so it keeps the pose of a clip like '{mover}'"
    bones = tuple(sorted({subject.clip.skeleton.names.index(channel.bone) for channel in unkeyed}))
    span = slice(0, len(subject.motion))
    yield Hit(bones[0] if len(bones) == 1 else None, span, 0, len(unkeyed), message, bones, 0, is_note=True)


CHECK = Check(
    id="unkeyed_channel",
    label="Unkeyed Channel",
    group="Clips",
    traits=("fixed_when_named",),
    color=(0.75, 0.5, 0.7),
    finds="A bone's channel that other actions move and this clip does not key, so it keeps the last clip's pose",
    method=(
        "Compares the curves of the rig's actions. A transform counts if it moves the skin or a prop, and if the other "
        "actions change it by 2 % of the rig's size, of a radian or of its scale. A bone's other properties count too, "
        "such as a switch between IK and FK. It is a note, since some engines and Blender's exporters reset such "
        "channels. The value counts them. In FBX, each take gives every channel a value."
    ),
    false_alarms="A clip that is meant to play as a layer over others, such as a wave of one arm.",
    advice="Key the channels, unless the clip is a layer.",
    unit="channels",
    limit=0.0,
    limit_reason="One is enough to leave an arm in the air.",
    error_at=1000.0,
    detect=detect,
    measure=lambda subject, _hit: len(subject.clip.unkeyed),
    describes_recording=True,
    is_local_in_time=False,
)
