"""A whole clip that stands above or below its ground."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..contact.floor import SOLE_ABOVE_FLOOR_CM
from ..subject import Subject
from .base import Check, Hit, need_legs

REST_SLACK_CM = 1.0  # a skeleton may stand this much higher than in its rest pose


def offset(subject: Subject) -> tuple[float, float]:
    """How far the feet stand above where they should, and how much of that no unseen sole explains."""
    ground = subject.ground
    floor, is_skinned = ground.floor, all(sole.is_skinned for sole in subject.soles)
    if subject.settings.floor is not None:
        return 0.0, 0.0
    # On unseen steps, any of their levels may be the floor.
    levels = np.append(ground.steps, 0) + floor.level
    level = float(levels[np.argmin(np.abs(levels - floor.thickness))])
    low, high = 0.0, floor.thickness + REST_SLACK_CM if floor.is_measured else SOLE_ABOVE_FLOOR_CM[1]
    low, high = (floor.thickness,) * 2 if is_skinned else (min(low, floor.thickness), high)
    return level - floor.thickness, max(low - level, level - high, 0)


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    need_legs(subject)
    height, unexplained = offset(subject)
    if unexplained > limit and subject.ground.floor.is_firm:
        meshes = subject.terrain.meshes
        ground = f"'{meshes[0]}'" if len(meshes) == 1 else "the ground" if subject.terrain.surfaces else "height zero"
        message = f"Stands {abs(height):.1f} cm {'above' if height > 0 else 'below'} {ground} throughout"
        worst = int(np.argmax(subject.feet_down.sum(axis=1)))
        yield Hit(None, slice(0, len(subject.motion)), worst, abs(height), message, subject.body.tree.members[:1])


CHECK = Check(
    id="floor_offset",
    label="Floor Offset",
    group="Contact",
    finds="A whole clip that stands above or below its ground",
    method=(
        "Compares the level that the feet stand on with the ground mesh, or else with height zero. With a skinned "
        "mesh that is the sole itself. Without one, the ball of the foot may lie as high as in a rest pose that "
        "stands on its origin, or else up to 9 cm high. A floor that you set is taken as right."
    ),
    false_alarms="A character placed on something that is not in the scene; a take whose root stays at the origin.",
    advice="Move the whole clip, or pick the ground.",
    unit="cm",
    limit=2.5,
    limit_reason="The same as for a foot that goes into the ground.",
    error_at=10.0,
    detect=detect,
    measure=lambda subject, _hit: abs(offset(subject)[0]),
)
