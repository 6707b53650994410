"""A whole clip that stands above or below its ground."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..drawing import illustration
from ..measures.height import floor_offset
from ..subject import Subject
from .base import Check, Hit, need_legs


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    need_legs(subject)
    height, unexplained = floor_offset(subject)
    floor = subject.ground.floor
    if unexplained > limit and floor.is_firm:
        meshes = subject.terrain.meshes
        ground = f"'{meshes[0]}'" if len(meshes) == 1 else "the ground" if subject.terrain.surfaces else "height zero"
        message = f"Stands {abs(height):.1f} cm {'above' if height > 0 else 'below'} {ground} throughout"
        worst = int(np.argmax(subject.feet_down.sum(axis=1)))
        whole, root = slice(0, len(subject.motion)), subject.body.tree.members[:1]
        yield Hit(None, whole, worst, abs(height), message, root, is_note=not meshes and _is_placed(subject, limit))


def _is_placed(subject: Subject, limit: float) -> bool:
    """Returns whether the height is meant: the rest pose stands there too, or the body climbed up to it."""
    floor = subject.ground.floor
    if floor.rest_level is not None and abs(floor.level - floor.rest_level) < limit:
        return True
    return any(not each.is_on_ground for each in subject.leans)


CHECK = Check(
    id="floor_offset",
    label="Floor Offset",
    group="Contact",
    color=(0.72, 0.56, 0.42),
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
    profile_limits={"game": 3.5, "stylized": 4.2},
    limit_reason="The same as for a foot that goes into the ground.",
    error_at=10.0,
    detect=detect,
    grows_with_figure=True,
    measure=lambda subject, _hit: abs(floor_offset(subject)[0]),
    illustrate=illustration.floor_offset,
    describes_recording=True,
    is_local_in_time=False,
    whole_body_curves="location",
)
