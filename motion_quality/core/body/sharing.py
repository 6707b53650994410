"""Fits what a rig's clips share to one clip, which may play at another size, hide bones or tilt the armature."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..config.settings import Settings
from ..data.clip import Clip, Poses
from ..math import quaternion
from ..math.arrays import TINY, length, median
from . import overrides, up_and_scale
from .model import Body

BODY_SETTINGS = ("up", "unit", "leg_length", *overrides.PARTS)
SAME_SIZE = 0.1  # a clip whose bones are this much longer or shorter than in the others only squashes and stretches
LEVEL_COSINE = 0.9998  # an armature that is tilted by more than a degree has no level soles at rest


@dataclass(frozen=True)
class Variant:
    """All that a clip can change about its character. Clips that agree in this share one."""

    chosen: tuple[Any, ...]  # the values of BODY_SETTINGS
    deforms: tuple[bool, ...]
    size: float  # against that of most actions

    @classmethod
    def of(cls, clip: Clip, shared: Clip, settings: Settings) -> Variant:
        values = (getattr(settings, name) for name in BODY_SETTINGS)
        chosen = tuple(tuple(value) if isinstance(value, list) else value for value in values)
        return cls(chosen, clip.skeleton.deforms, _size(clip, shared))

    @property
    def settings(self) -> Settings:
        return Settings(**dict(zip(BODY_SETTINGS, self.chosen, strict=True)))

    def applied(self, shared: Clip) -> Clip:
        """Returns the character's poses at this size, and with these bones shown."""
        skeleton, scenery, size = shared.skeleton, shared.scenery, self.size
        skeleton = replace(skeleton, deforms=self.deforms, rest=skeleton.rest * size, tips=skeleton.tips * size)
        if scenery:
            skin = scenery.skin and replace(scenery.skin, rest=scenery.skin.rest * size)
            origin = replace(scenery.origin, matrices=np.diag([size, size, size, 1]) @ scenery.origin.matrices)
            scenery = replace(scenery, skin=skin, origin=origin)
        return replace(shared, skeleton=skeleton, positions=shared.positions * size, scenery=scenery)


def body_for(clip: Clip, shared: Clip, body: Body) -> Body:
    """Returns the character's body. Its rest pose does not stand in a clip that starts with the armature tilted."""
    if not body.rest_stands:
        return body
    upward = up_and_scale.axis_vector(body.up)
    seen = []
    for skeleton in (clip.skeleton, shared.skeleton):
        assert skeleton.rest_rotations is not None
        seen.append(quaternion.unrotate(skeleton.rest_rotations[0], upward))
    return body if seen[0] @ seen[1] > LEVEL_COSINE else replace(body, rest_stands=False)


def _size(clip: Clip, shared: Clip) -> float:
    children = [bone for bone, parent in enumerate(clip.skeleton.parents) if parent >= 0]
    parents = [clip.skeleton.parents[bone] for bone in children]
    in_clip, usual = (
        median(length(poses.positions[:, children] - poses.positions[:, parents]))
        for poses in (Poses.of(clip), Poses.of(shared))
    )
    is_long = np.minimum(in_clip, usual) > TINY
    ratio = float(np.median(in_clip[is_long] / usual[is_long])) if is_long.any() else 1.0
    return 1.0 if abs(ratio - 1) < SAME_SIZE else float(f"{ratio:.3g}")
