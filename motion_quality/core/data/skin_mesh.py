"""A character's meshes as one skinned surface."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from ..math.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class SkinMesh:
    """The rest pose in the armature's space, with modifiers and shape keys applied."""

    vertices: Floats  # (V, 3)
    triangles: Ints  # (T, 3)
    bones: Ints  # (V, influences) the strongest first
    weights: Floats  # (V, influences)
    sources: Ints  # (V,) into `names`
    names: tuple[str, ...]  # of the mesh objects
    rest: Floats  # (B, 4, 4) the bones' rest matrices
    scales: Floats  # (B, 3) each bone's usual scale in the clip's space; zero for one that is hidden at some time
    derived: dict[Hashable, Any] = field(default_factory=dict)  # shared by all clips of the rig, and all their edits
