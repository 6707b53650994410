"""Where the user has ignored a check, by a mark on the action or in the settings."""

from __future__ import annotations

from fnmatch import fnmatchcase

import numpy as np

from ..data.clip import Clip
from ..math import spans
from ..math.arrays import Mask
from .settings import Settings


def ignored_samples(clip: Clip, settings: Settings, check: str, bone: int) -> Mask:
    """Returns an (N,) mask of the samples on which this check is ignored for this bone."""
    marked = [span for marked_bone, span, _ in marks(clip, check) if marked_bone in (bone, None)]
    ruled = [span for span, _ in rules(clip, settings, check, bone)]
    return spans.to_mask(marked + ruled, len(clip.frames))


def rules(clip: Clip, settings: Settings, check: str, bone: int | None) -> list[tuple[slice, str | None]]:
    """The samples and the reason of each setting that ignores this check on this bone."""
    name = "" if bone is None else clip.skeleton.names[bone]
    return [
        (clip.span(*rule.get("frames", (-np.inf, np.inf))), rule.get("reason"))
        for rule in settings.ignore or ()
        if rule["check"] == check and (name == rule.get("bone") or fnmatchcase(name, rule.get("bone", "*")))
    ]


def marks(clip: Clip, check: str) -> list[tuple[int | None, slice, float | None]]:
    """The bone, samples and value of each finding of this check that is marked as ignored."""
    names = clip.skeleton.names
    return [
        (
            None if mark.bone is None else names.index(mark.bone),
            clip.span(mark.frame_start, mark.frame_end),
            mark.value or None,
        )
        for mark in clip.marks
        if mark.check == check and (mark.bone is None or mark.bone in names)
    ]
