"""Changes of a rig's own controls that take a defect's cause away. Only a scene can work them out."""

from __future__ import annotations

from dataclasses import dataclass

from ..math.arrays import Floats
from .clip import Pole
from .curves.model import Fault


@dataclass(frozen=True, eq=False)
class Straightening:
    """Euler angles take the direct turn between two keys."""

    bow: Fault


@dataclass(frozen=True, eq=False)
class Matching:
    """The controls that take over at a switch get the pose that was there before it."""

    switches: tuple[Fault, ...]  # that act together
    bones: tuple[int, ...]  # whose pose is to be kept; none for an object
    still: tuple[int, ...]  # the bones that those hang from, whose controls are left alone
    blend: int  # the least number of samples over which the match fades into the animator's next pose
    keeps_ends: bool  # the clip's first and last pose must stay, as in a loop


@dataclass(frozen=True, eq=False)
class PoleMove:
    """A pole goes round its limb, and keeps clear of the limb's line. Arrays cover the goals' span."""

    pole: Pole
    roots: Floats  # (n, 3) the hip or shoulder, in the clip's space
    axes: Floats  # (n, 3) unit vectors from there to the ankle or wrist
    turns: Floats  # (n,) radians about those
    weights: Floats  # (n,) of the clearance, which fades at the ends


Cure = Straightening | Matching | PoleMove
