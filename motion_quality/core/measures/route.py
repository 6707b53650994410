"""A cycle in place that a path or a parent carries through the scene, and how the two fit each other."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..data.clip import Clip
from ..data.scenery import Path
from ..math import quaternion, rigid, spans
from ..math.arrays import Floats, dot, length, unit
from ..subject import Subject

AHEAD_SHARE = 0.5  # of the carrier's way must lie where the feet are heading; otherwise the cycle does not walk it


@dataclass(frozen=True, eq=False)
class Route:
    own: Subject  # the same clip with its carrier standing still, where the contacts are plain to see
    places: Floats  # (N, 3) of the armature's origin, in the terms of `Motion`
    turns: Floats  # (N, 4)

    @cached_property
    def stride_speed(self) -> float:
        """The cm/s at which the cycle's feet would carry the body."""
        return float(length(self.own.ground.velocity))

    @cached_property
    def speeds(self) -> Floats:
        """(N - 1,) the carrier's cm/s."""
        return length(np.diff(self.places, axis=0)) * self.own.motion.rate

    @cached_property
    def pace_slide(self) -> float:
        """The cm that the worst footfall slides only because the carrier is too fast or too slow."""
        excess = (self.speeds - self.stride_speed) / self.own.motion.rate
        slides = (excess[each.span] @ each.bearing[: len(excess[each.span])] for each in self.own.footfalls)
        return max(map(abs, slides), default=0.0)


def find(subject: Subject) -> Route | None:
    """The route of a cycle that repeats or follows a path; None for any other clip."""
    clip, scenery = subject.clip, subject.clip.scenery
    if not scenery or len(scenery.origin.frames) < 2 or not (clip.lap or scenery.pacing) or not subject.body.legs:
        return None
    own = Subject(uncarried(clip), replace(subject.settings, floor=None), subject.fitted)
    places, turns = carrier_poses(subject)
    ahead = quaternion.rotate(turns[:-1], quaternion.unrotate(turns[0], -unit(own.ground.velocity)))
    steps = np.diff(places, axis=0)
    return Route(own, places, turns) if dot(steps, ahead).sum() > AHEAD_SHARE * length(steps).sum() else None


def carrier_poses(subject: Subject) -> rigid.Poses:
    """The (N, 3) places of the armature's origin and its (N, 4) rotations, in the terms of `Motion`."""
    assert subject.clip.scenery
    return subject.motion.from_clip_space(*rigid.poses_of(subject.clip.scenery.origin.at(subject.clip.frames)))


def uncarried(clip: Clip) -> Clip:
    """The clip with its armature object held where it starts, away from any ground mesh."""
    assert clip.scenery
    origins = clip.scenery.origin.at(clip.frames)
    shifts, turns = (each[:, None] for each in rigid.poses_of(origins[0] @ np.linalg.pinv(origins)))
    still = replace(clip.scenery, origin=Path.of(clip.frames[:1], origins[:1]), surfaces=(), props=(), pacing=None)
    return replace(
        clip,
        positions=quaternion.rotate(turns, clip.positions) + shifts,
        rotations=quaternion.multiply(turns, clip.rotations),
        scenery=replace(still, is_ground_chosen=False),
        lap=None,
    )


def lap_of(subject: Subject) -> tuple[Subject, slice]:
    """What has to loop, and its samples in the clip: one lap without its carrier, or else the clip itself."""
    clip = subject.clip
    if not clip.lap or not clip.scenery or spans.size(rows := clip.span(*clip.lap)) < 2:
        return subject, slice(0, len(clip.frames))
    own = uncarried(
        replace(clip, frames=clip.frames[rows], positions=clip.positions[rows], rotations=clip.rotations[rows])
    )
    return Subject(own, replace(subject.settings, floor=None), subject.fitted), rows
