"""Findings whose figure is absurd. They point to a misread body or ground, so nothing is fixed."""

from __future__ import annotations

from dataclasses import replace

from ..data.hit import Hit
from ..subject import Subject

CONFIDENCE = 0.5  # it stays a warning, since either the clip or its reading is wrong


def unless_absurd(subject: Subject, hit: Hit, most_cm: float) -> Hit:
    """Returns the hit, or one that names the overrides to set if it measures more than this from an inferred ground."""
    if hit.value <= most_cm or subject.terrain.meshes or subject.settings.floor is not None:
        return hit
    message = f"{hit.message}. The ground or the body is probably misread: check the overrides 'floor', 'feet' and 'up'"
    return replace(hit, message=message, is_mild=True, is_fixable=False, confidence=CONFIDENCE)
