"""An NLA strip as it plays in a clip."""

from __future__ import annotations

from dataclasses import dataclass

from ..math.arrays import Floats


@dataclass(frozen=True, eq=False)
class Strip:
    """A strip that replaces what lies under it. It keeps its own frames, so a part of the clip can share it."""

    name: str
    bones: frozenset[str]  # that it moves, by its keys or through other bones
    frames: Floats  # (N,) in the scene
    times: Floats  # (N,) the frame of its action that it shows
    laps: Floats  # (N,) how often it has started again
    influence: Floats  # (N,)
    action_range: tuple[float, float]
    pace: float  # frames of the action for one of the scene; 0 if its timing cannot be changed
    negated: frozenset[str] = frozenset()  # bones whose quaternions need the other sign to blend with the strips below
