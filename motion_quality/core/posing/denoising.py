"""Takes each bone's measured noise out of a pose, wherever it has some.

Rotations are smoothed in the world. That is what places the joints, and it keeps what solved capture does to hold a
foot still, where a joint undoes the noise of the one above it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from ..math import denoise, quaternion, signals
from ..math.arrays import Floats, length, unit
from ..measures.signal_quality import noise_floor
from ..subject import Subject
from .pose import Pose

STILL = 1e-3  # cm or radians; a channel that changes by less is constant
BLOCK_S = 2.0  # the noise is measured anew this often
NOISY_RAD = (0.3 * noise_floor.LEAST_RAD, 0.6 * noise_floor.LEAST_RAD)  # from good capture to half of what is reported


class Denoiser:
    """Smooths once, and can then give poses that take more or less of it."""

    def __init__(self, subject: Subject, window: slice, strength: float) -> None:
        """Prepares to denoise. A strength above 1 smooths more than the noise calls for."""
        self._before, self._firmer = Pose(subject, window), max(strength, 1)
        self._block = subject.motion.samples(BLOCK_S, noise_floor.FEWEST_SAMPLES)
        # By bone: the smoothed curves, and the (n,) share of them that its noise calls for.
        self._places: dict[int, tuple[Floats, Floats]] = {}
        self._rotations: dict[int, tuple[Floats, Floats]] = {}

    def measure(self, is_wanted: Callable[[int], bool]) -> Iterator[float]:
        """Yields the share done."""
        pose, subject = self._before, self._before.subject
        skeleton, bones = subject.clip.skeleton, subject.local_motion.bones
        for done, bone in enumerate(bones if len(pose) >= noise_floor.FEWEST_SAMPLES else (), 1):
            position, rotation = pose.local(bone)
            moving = _noisiness(position / noise_floor.TRAVEL_LEVER_CM, self._block)
            if moving.any() and bone not in skeleton.unshiftable and is_wanted(bone):
                self._places[bone] = self._smoothed(position), moving
            turning = _noisiness(_angles(rotation), self._block)
            if turning.any() and bone not in skeleton.unturnable and is_wanted(bone):
                seen = _angles(pose.world(bone)[1])
                if (share := _noisiness(seen, self._block)).any():
                    seen = seen + share[:, None] * (self._smoothed(seen) - seen)
                self._rotations[bone] = unit(seen), turning
            yield done / len(bones)

    def steady(self, bones: Iterable[int], cutoff_hz: float) -> None:
        """Takes all that is quicker than the cutoff out of these bones, without measuring their noise."""
        pose, skeleton, whole = self._before, self._before.subject.clip.skeleton, np.ones(len(self._before))
        cutoff = cutoff_hz / self._firmer / pose.subject.motion.rate
        for bone in bones:
            position, rotation = pose.local(bone)
            if bone not in skeleton.unshiftable and np.ptp(position, axis=0).max() > STILL:
                self._places[bone] = denoise.low_passed(position, cutoff), whole
            if bone not in skeleton.unturnable and np.ptp(_angles(rotation), axis=0).max() > STILL:
                self._rotations[bone] = unit(denoise.low_passed(_angles(pose.world(bone)[1]), cutoff)), whole

    def _smoothed(self, path: Floats) -> Floats:
        return denoise.denoised(path, np.ones(len(path)), firmer=self._firmer)

    def pose(self, allowed: Callable[[int], Floats]) -> Pose:
        """Returns the smoothed pose. `allowed` gives the (n,) share of its change that a bone may take."""
        subject = self._before.subject
        pose, world = Pose(subject, self._before.window), dict[int, Floats]()
        for bone in subject.local_motion.bones:
            (position, rotation), parent = pose.local(bone), subject.effective_parents[bone]
            frame = world.get(parent, quaternion.IDENTITY if parent < 0 else self._before.world(parent)[1])
            if bone in self._places:
                smooth, share = self._places[bone]
                position = position + (share * allowed(bone))[:, None] * (smooth - position)
            if bone in self._rotations:
                smooth, share = self._rotations[bone]
                wanted = quaternion.multiply(quaternion.inverse(frame), smooth)
                rotation = quaternion.mixed(rotation, wanted, (share * allowed(bone))[:, None])
            if bone in self._places or bone in self._rotations:
                pose.set_local(bone, position, rotation)
            world[bone] = quaternion.multiply(frame, rotation)
        return pose


def _angles(rotations: Floats) -> Floats:
    """Returns (n, 4) curves whose changes are in radians."""
    return 2 * quaternion.continuous(rotations)


def _noisiness(path: Floats, block: int) -> Floats:
    """Returns (n,) values from 0 where the curves are clean to 1 where they are noisy."""
    wobbles = noise_floor.wobbles_of(np.diff(path, axis=0))
    if length(wobbles).max() < NOISY_RAD[0]:
        return np.zeros(len(path))
    block = min(block, len(path))
    starts = np.linspace(0, len(path) - block, 2 * len(path) // block).round().astype(int)
    levels = noise_floor.levels_of(noise_floor.sizes_of(wobbles)[np.arange(block)[:, None] + starts])
    return np.interp(np.arange(len(path)), starts + block / 2, signals.ease(levels, *NOISY_RAD))
