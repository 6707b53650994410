"""Root Motion: takes a clip's travel out, or gives it the travel that its feet imply."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..config.settings import unknown_name
from ..data.clip import Clip
from ..data.errors import InputError
from ..data.report import Conversion
from ..fixes.match_stride import travel_from_feet
from ..math import kinematics
from ..math.arrays import Floats, flat, length, unit
from ..posing import planting, supports
from ..subject import Subject
from . import editing
from .options import RootOptions

IN_PLACE_CM = 30.0  # a lunge or a shift of weight stays within this
STEP_CM = 5.0  # feet that would carry the body less far only shuffle
STEADY_CM = 6.0  # feet that imply a path this near to an even one can make up the rest themselves
PATH_S = 0.35  # Gaussian sigma of an uneven path; it leaves the sway of a step to the hips
SLIDE_CM = 1.5  # planted feet in good capture wander as far, which is left as it is


@dataclass(frozen=True, eq=False)
class Travel:
    """Places are in the clip's space."""

    clip: Clip  # as it is to play
    root: int  # the root bone; the hips if there is none
    removed: Floats  # (N, 3) the travel that the clip had
    added: Floats  # (N, 3) and that which the root or the object gets
    report: Conversion

    @property
    def is_changed(self) -> bool:
        return bool(self.removed.any() or self.added.any())


def convert(subject: Subject, options: RootOptions) -> Travel:
    """Raises InputError."""
    motion, root = subject.motion, _root(subject, options)
    if len(motion) < 3:
        raise InputError("The clip is too short to travel")
    own = _own_travel(subject)
    path = own if own.any() else _implied_travel(subject)
    added = 0 * path if options.to == "in_place" else path
    clip = subject.clip
    if own.any() or added.any():
        traveling = _moved(subject, root, 0 * path, path - own)
        traveling = traveling.edited(editing.planted(traveling, traveling.cycle, SLIDE_CM))
        clip = _moved(traveling, root, path, added, with_all=options.to == "object").clip
    removed, added = (motion.to_clip_points(each) for each in (own, added))
    return Travel(clip, root, removed, added, _written_up(subject, options, root, path, bool(own.any())))


def _root(subject: Subject, options: RootOptions) -> int:
    skeleton, hips = subject.clip.skeleton, subject.body.tree.members[0]
    if options.bone is not None:
        if options.bone not in skeleton.names:
            raise unknown_name("bone", options.bone, skeleton.names)
        named = skeleton.names.index(options.bone)
        if named not in {*kinematics.lineage(skeleton.parents, hips), *subject.body.tree.carriers}:
            raise InputError(f"'{options.bone}' does not carry the body, so it cannot be its root")
        return named
    line = [bone for bone in kinematics.lineage(skeleton.parents, hips)[::-1] if bone not in skeleton.unshiftable]
    if not line:
        raise InputError("The file lacks the channels that would move the body")
    return next((bone for bone in line if skeleton.names[bone].lower().endswith("root")), line[0])


def _own_travel(subject: Subject) -> Floats:
    """(N, 3) from the first sample on; zero for a clip that stays in place."""
    hips = flat(subject.motion.positions[:, subject.body.tree.members[0]])
    if subject.body.legs and subject.ground.velocity.any():
        return 0 * hips
    if subject.cycle and not subject.cycle.turn[3] and length(shift := flat(subject.cycle.shift)) > STEP_CM:
        return np.outer(np.arange(len(hips)) / subject.cycle.period, shift)
    if (path := _even(hips, IN_PLACE_CM)) is None:
        path = subject.motion.smooth(hips, PATH_S)
    return (path - path[0]) * (length(np.ptp(path, axis=0)) > IN_PLACE_CM)


def _even(path: Floats, most_cm: float) -> Floats | None:
    """The even, straight path between the ends of an (N, 3) one, from zero; None if that strays further."""
    even = np.outer(np.linspace(0, 1, len(path)), path[-1] - path[0])
    return even if length(path - path[0] - even).max() < most_cm else None


def _implied_travel(subject: Subject) -> Floats:
    """(N, 3) the travel at which the planted feet hold still. That of a cycle is even, as is a declared speed."""
    motion, count = subject.motion, len(subject.motion)
    if not subject.body.legs:
        raise InputError("No legs were found, so the clip's speed is unknown")
    belt = subject.ground.velocity / motion.rate
    if belt.any() and subject.settings.speed:
        return -np.outer(np.arange(count), unit(belt)) * subject.settings.speed / editing.meters(subject, motion.rate)
    if belt.any() and subject.cycle:
        slips = [planting.loaded_slip(foot) for foot in supports.feet(subject)]
        loaded = max(sum(np.count_nonzero(each.any(axis=1)) for each in slips), 1)
        return -np.outer(np.arange(count), belt + np.sum(slips, axis=(0, 1)) / loaded)
    path = travel_from_feet(subject, np.ones(count, bool), np.tile(belt, (count - 1, 1)))
    if belt.any() and (even := _even(path, STEADY_CM)) is not None:
        return even
    return path * (length(path).max() > STEP_CM)


def _moved(subject: Subject, root: int, removed: Floats, added: Floats, with_all: bool = False) -> Subject:
    """Takes one (N, 3) travel out, holds a root that is not part of the body still, and adds the other travel."""
    parents, positions = subject.clip.skeleton.parents, subject.motion.positions.copy()
    is_moving, above = editing.moving_bones(subject), kinematics.lineage(parents, root)
    positions[:, is_moving] -= removed[:, None]
    if removed.any():
        held = [bone for bone in above if bone not in subject.body.tree.members and _is_root(subject, bone)]
        positions[:, held] -= flat(positions[:, held] - positions[:1, held])
    is_moving[above[1:]] = False
    is_below = [with_all or root in kinematics.lineage(parents, bone) for bone in range(len(parents))]
    positions[:, is_moving | is_below] += added[:, None]
    return editing.with_poses(subject, positions, subject.motion.rotations)


def _is_root(subject: Subject, bone: int) -> bool:
    """Whether the bone can hold still while the hips sway: in a BVH, they may have no channels to do so."""
    line = kinematics.lineage(subject.clip.skeleton.parents, subject.body.tree.members[0])
    return bone not in line or subject.clip.skeleton.unshiftable.isdisjoint(line[line.index(bone) - 1 :][:1])


def _written_up(subject: Subject, options: RootOptions, root: int, path: Floats, did_travel: bool) -> Conversion:
    name, steps = subject.clip.skeleton.names[root], np.diff(path, axis=0)
    distance = editing.meters(subject, float(length(steps).sum()))
    speed = distance * subject.motion.rate / len(steps)
    pace = f"{'' if np.ptp(steps, axis=0).max() < 1e-6 else 'a mean of '}{speed:.2f} m/s"
    if not path.any():
        message = "It stays in place and its feet take it nowhere, so nothing was changed"
    elif options.to == "in_place" and not did_travel:
        message = f"It stays in place already, at {pace}, so nothing was changed"
    elif options.to == "in_place":
        message = f"It now stays in place; its feet hold on a ground that moves at {pace}"
    else:
        carrier = "The object" if options.to == "object" else f"'{name}'"
        message = f"{carrier} now travels {distance:.2f} m at {pace}"
        if options.to == "root" and root in subject.body.tree.members:
            message += "; the rig has no root bone above its hips"
    return Conversion(
        kind=options.to,
        source=subject.clip.action,
        message=message,
        speed=round(speed, 3),
        distance=round(distance, 3),
        bone=name if options.to == "root" else None,
    )
