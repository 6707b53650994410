"""Turns the finding or the range that the user chose into the hit that a fix takes."""

from __future__ import annotations

from collections.abc import Collection

from ..analysis import matching
from ..analysis.matching import Place
from ..analysis.run import Analysis
from ..checks.base import Check, Hit
from ..fixes.base import CannotFix
from ..math import spans
from ..subject import Subject


def finding(analysis: Analysis, check: Check, bone: str | None, frames: tuple[float, float]) -> Hit:
    """Returns the finding that was shown there, although an edit since may have moved its ends."""
    hits = analysis.hits(check)
    index = matching.closest(Place(check.id, bone, *frames), (Place(**analysis.place(check, hit)) for hit in hits))
    if index is None:
        raise CannotFix("The finding is gone; analyze the action again")
    return hits[index]


def chosen_range(subject: Subject, names: Collection[str], frames: tuple[float, float]) -> Hit:
    """Returns a hit that covers the frames on these bones, or on the whole body if none are named."""
    skeleton, span = subject.clip.skeleton, subject.clip.span(*frames)
    if not spans.size(span):
        raise CannotFix(f"The animation has no frame from {frames[0]:g} to {frames[1]:g}")
    every = subject.local_motion.bones
    bones = tuple(b for b in every if not names or skeleton.names[b] in names)
    if not bones:
        raise CannotFix("The selected bones move no part of the body")
    return Hit(bones[0] if names else None, span, span.start, 0.0, "", bones)
