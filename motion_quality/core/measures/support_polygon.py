"""The support polygon, and how far the center of mass lies outside it."""

from __future__ import annotations

import numpy as np

from ..math.arrays import Floats
from ..subject import Subject

SOLE_CM = 4.5  # half a foot's width
BEARING_CM = 10.0  # around a hand, knee or seat
NEAR_CM = 8.0  # a foot that is held this near the ground may be on tiptoe
HEADINGS = 32  # directions in which the support's edge is found; the error is under 0.5 %
_ANGLES = np.arange(HEADINGS) * 2 * np.pi / HEADINGS
_HEADINGS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)])


def overhang(subject: Subject) -> Floats:
    """(N,) cm by which the center of mass lies outside all that touches the ground; -inf where nothing does."""
    edges, center = subject.cached(_edges), subject.motion.center[:, :2]
    return np.where(np.isfinite(edges[:, 0]), (center @ _HEADINGS - edges).max(axis=1), -np.inf)


def outline(subject: Subject, sample: int) -> Floats:
    """Returns the (corners, 2) outline of the support polygon at one sample."""
    edges = subject.cached(_edges)[sample]
    sides = np.stack([_HEADINGS.T, np.roll(_HEADINGS.T, 1, axis=0)], axis=1)
    return np.linalg.solve(sides, np.stack([edges, np.roll(edges, 1)], axis=1)[..., None])[..., 0]


def _edges(subject: Subject) -> Floats:
    """(N, HEADINGS) how far the support reaches in each direction."""
    motion = subject.motion
    edges = np.full((len(motion), HEADINGS), -np.inf)
    for sole, under, is_planted in zip(subject.soles, subject.ground.highest.T, subject.feet_down.T, strict=True):
        down = is_planted | (sole.height - under < NEAR_CM)
        for point in np.swapaxes(sole.points[..., :2], 0, 1):
            np.maximum(edges, point @ _HEADINGS + SOLE_CM, out=edges, where=down[:, None])
    for lean in subject.leans:
        own = motion.positions[lean.span, lean.bone, :2] @ _HEADINGS + BEARING_CM
        edges[lean.span] = np.maximum(edges[lean.span], own)
    return edges
