"""Splits an action that holds several clips into an action for each."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..core.data.errors import InputError
from ..core.data.timing import SAME_KEY_FRAMES
from ..core.math.arrays import Floats
from ..core.measures import cuts, joins
from ..core.subject import Subject
from .animation import actions
from .animation.actions import Track
from .cycles import footstep_markers
from .keys import cutting
from .keys import keys as key_arrays
from .storage import stored

FIRST_FRAME = 1.0
_NAME_AND_EDGE = re.compile(r"(.*?)[\s_.:-]*(start|begin|end)", re.IGNORECASE)

Marker = tuple[str, float]  # a name and a frame


@dataclass(frozen=True)
class Part:
    name: str
    start: float
    end: float


def at_cuts(subject: Subject) -> list[Part]:
    frames, starts = subject.clip.frames, subject.cached(cuts.find)
    if not starts:
        raise InputError("The action has no cut. Put a marker on the first frame of each clip")
    return [
        Part(f"{subject.clip.action} {number}", float(frames[start]), float(frames[stop - 1]))
        for number, (start, stop) in enumerate(pairwise([0, *starts, len(frames)]), 1)
    ]


def at_markers(subject: Subject, track: Track, markers: Iterable[Marker]) -> list[Part]:
    """Each marker starts a clip, unless it is named as the end of the one before it."""
    first, last = subject.clip.frames[[0, -1]].tolist()
    inside = sorted((marker for marker in markers if first - 1 <= marker[1] <= last + 1), key=lambda pair: pair[1])
    starts, ends = dict[float, str](), dict[float, float]()
    for name, frame in inside:
        opened = (start for start in reversed(starts) if start < frame and start not in ends)
        if (start := next((start for start in opened if _is_end_of(name, starts[start])), None)) is None:
            starts.setdefault(frame, name)
        else:
            ends[start], starts[start] = frame, _without_edge(starts[start])
    if not starts:
        raise InputError(f"No marker lies between the frames {first:g} and {last:g}")
    if min(starts) > first + 1:
        starts = {first: f"{subject.clip.action} 1"} | starts
    keys, parts = track.key_frames(), []
    for start, following in pairwise([*starts, math.inf]):
        end = ends.get(start, last if following > last else _end_before(subject, keys, start, following))
        if end > start:
            parts.append(Part(starts[start], max(start, first), min(end, last)))
    return parts


def _without_edge(name: str) -> str:
    return match[1] or name if (match := _NAME_AND_EDGE.fullmatch(name)) else name


def _is_end_of(name: str, start: str) -> bool:
    """A marker such as "Walk End" ends the clip of "Walk", and that of "Walk Start"."""
    match = _NAME_AND_EDGE.fullmatch(name)
    return bool(match and match[2].lower() == "end" and match[1].lower() in ("", _without_edge(start).lower()))


def _end_before(subject: Subject, keys: Floats, start: float, following: float) -> float:
    """Returns the last key or else the next marker, if the first pose is back there. Otherwise no frame is dropped."""
    motion, last_key = subject.motion, float(keys[keys < following - SAME_KEY_FRAMES].max(initial=start))
    rows = [int(np.abs(subject.clip.frames - frame).argmin()) for frame in (start, last_key, following)]
    first, later = ((motion.positions[at], motion.rotations[at]) for at in (rows[:1] * 2, rows[1:]))
    is_back = joins.gaps(subject, first, later, is_in_place=False) < joins.SHARED_SHARE * subject.body.height_cm
    if is_back[0] and last_key > start:
        return last_key
    return following if is_back[1] and rows[2] not in subject.cached(cuts.find) else following - 1


def split(track: Track, part: Part) -> Track:
    """Returns a new action that plays the part from the first frame on. Other slots are cut alike."""
    action, later = track.action.copy(), FIRST_FRAME - part.start
    action.name, action.use_fake_user, action.use_frame_range = part.name, True, False
    for name in ("journal", "original", "marks", "review"):  # those are about the frames of the whole
        setattr(stored.of(action), name, b"")
    for marker in list(action.pose_markers):
        is_step = marker.name.startswith(footstep_markers.PREFIX)  # any other on an end marked the split
        if part.start < marker.frame < part.end or (is_step and marker.frame in (part.start, part.end)):
            marker.frame += round(later)
        else:
            action.pose_markers.remove(marker)
    for curve in (curve for copied in actions.tracks_of(action) for curve in copied.curves if not curve.is_empty):
        if len(curve.sampled_points) or any(not modifier.mute for modifier in curve.modifiers):
            keys = cutting.baked(curve, np.union1d(np.arange(part.start, part.end), [part.end]))
            if len(curve.sampled_points):
                curve.convert_to_keyframes(math.floor(part.start), math.floor(part.start) + 1)
            for modifier in list(curve.modifiers):
                curve.modifiers.remove(modifier)
        else:
            keys = cutting.part(curve, part.start, part.end)
        key_arrays.write(curve, cutting.moved(keys, later))
    return track.in_copy(action)
