"""A held pose that would fall over."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..anatomy import mass
from ..math import spans
from ..math.arrays import Floats, Mask, length
from ..subject import Subject
from .base import Check, Hit, need_samples, need_trunk

HELD_CM_S = 12.0  # of the center of mass; a faster body may be catching itself
HELD_SMOOTHING_S = 0.08  # Gaussian sigma
SHORTEST_S = 0.6  # a person who leans too far is well on the way down by then
SOLE_CM = 4.5  # half a foot's width
BEARING_CM = 10.0  # around a hand, knee or seat
NEAR_CM = 8.0  # a foot that is held this near the ground may be on tiptoe
SEATED_SINE = 0.6  # thighs that slope less than this, with the body behind the feet, are on a seat
HEADINGS = 32  # directions in which the support's edge is found; the error is under 0.5 %
_ANGLES = np.arange(HEADINGS) * 2 * np.pi / HEADINGS
_HEADINGS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)])


def overhang(subject: Subject) -> Floats:
    """(N,) cm by which the center of mass lies outside all that touches the ground; -inf where nothing does."""
    edges, center = subject.cached(_edges), subject.cached(mass.center)[:, :2]
    return np.where(np.isfinite(edges[:, 0]), (center @ _HEADINGS - edges).max(axis=1), -np.inf)


def outline(subject: Subject, sample: int) -> Floats:
    """(corners, 2) of the support."""
    edges = subject.cached(_edges)[sample]
    sides = np.stack([_HEADINGS.T, np.roll(_HEADINGS.T, 1, axis=0)], axis=1)
    return np.linalg.solve(sides, np.stack([edges, np.roll(edges, 1)], axis=1)[..., None])[..., 0]


def _edges(subject: Subject) -> Floats:
    """(N, HEADINGS) how far the support reaches in each direction."""
    motion, headings = subject.motion, _HEADINGS
    edges = np.full((len(motion), HEADINGS), -np.inf)
    for sole, under, is_planted in zip(subject.soles, subject.ground.highest.T, subject.feet_down.T, strict=True):
        down = is_planted | (sole.height - under < NEAR_CM)
        edges[down] = np.maximum(edges[down], (sole.points[down, :, :2] @ headings).max(axis=1) + SOLE_CM)
    for lean in subject.leans:
        own = motion.positions[lean.span, lean.bone, :2] @ headings + BEARING_CM
        edges[lean.span] = np.maximum(edges[lean.span], own)
    return edges


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    need_trunk(subject)
    need_samples(subject, 3)
    motion = subject.motion
    if subject.ground.velocity.any() or subject.terrain.is_ridden or subject.is_airborne or subject.ground.has_steps:
        return
    outside = subject.cached(overhang)
    is_held = length(motion.velocity(subject.cached(mass.center), HELD_SMOOTHING_S)) < HELD_CM_S
    is_lying = spans.to_mask((each.span for each in subject.leans if each.part == "trunk"), len(motion))
    for span in spans.long_runs(
        (outside > limit) & is_held & ~is_lying & ~_is_seated(subject), motion.samples(SHORTEST_S)
    ):
        worst = span.start + int(np.argmax(outside[span]))
        seconds = spans.size(span) / motion.rate
        message = f"Holds its center of mass {outside[worst]:.0f} cm outside its support for {seconds:.1f} s"
        yield Hit(None, span, worst, float(outside[worst]), message, subject.body.tree.members[:1])


def _is_seated(subject: Subject) -> Mask:
    """On a chair that is not in the scene."""
    at, limbs = subject.motion.positions, [leg.limb for leg in subject.body.legs[:2]]
    thighs = at[:, [limb.chain[limb.middle] for limb in limbs]] - at[:, [limb.root for limb in limbs]]
    return np.asarray((-thighs[..., 2] < SEATED_SINE * length(thighs)).all(axis=1))


CHECK = Check(
    id="balance",
    label="Balance",
    group="Physics",
    finds="A held pose whose center of mass lies well outside its support",
    method=(
        "Measures from the center of mass to the outline around the planted feet, and any hand or knee on the ground. "
        "It counts when the body keeps still there for 0.6 s. A body that lies, rides, climbs unseen steps, or sits "
        "with level thighs is not judged."
    ),
    false_alarms="Leaning on a wall, a table or a partner; pulling a rope; carrying a load; a storm.",
    advice="Move the hips over the feet, or widen the stance. Which is right depends on the pose, so there is no fix.",
    unit="cm",
    limit=10.0,
    limit_reason="An estimated center of mass is good to about 5 cm.",
    error_at=30.0,
    detect=detect,
    measure=lambda subject, hit: max(float(subject.cached(overhang)[hit.span].max()), 0.0),
)
