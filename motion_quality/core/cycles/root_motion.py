"""Root Motion: takes a clip's travel out, or gives it the travel that its feet imply."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..config.settings import unknown_name
from ..data.clip import Clip
from ..data.errors import InputError
from ..data.report import Conversion
from ..fixes.match_stride import travel_from_feet
from ..math import kinematics, quaternion
from ..math.arrays import UP, Floats, flat, from_planar, length, planar, unit
from ..measures import gait, heading
from ..posing import planting, supports
from ..subject import Subject
from . import editing
from .options import RootOptions

IN_PLACE_CM = 30.0  # a lunge or a shift of weight stays within this
STEP_CM = 5.0  # feet that would carry the body less far only shuffle
STEADY_CM = 6.0  # feet that imply a path this near to an even one can make up the rest themselves
PATH_S = 0.35  # Gaussian sigma of an uneven path; it leaves the sway of a step to the hips
SLIDE_CM = 1.5  # planted feet in good capture wander as far, which is left as it is
CYCLE_SLIDE_CM = 0.8  # a cycle shows the same slide on every lap
ROOT_NAME = "root"  # which Unreal, Godot and Rigify use


@dataclass(frozen=True, eq=False)
class Travel:
    """Places are in the clip's space."""

    clip: Clip  # as it is to play
    root: int  # the root bone; the hips if there is none
    removed: Floats  # (N, 3) the travel that the clip had
    added: Floats  # (N, 3) and that which the root or the object gets
    report: Conversion
    is_turned: bool = False  # a turn was handed over too, with the travel that goes with it

    @property
    def is_changed(self) -> bool:
        return bool(self.removed.any() or self.added.any() or self.is_turned)


def needs_root(subject: Subject, options: RootOptions) -> bool:
    """Whether there is travel or a turn for a root bone, and the rig has none. Raises InputError."""
    if options.to != "root" or options.bone or len(subject.motion) < 3:
        return False
    if _root(subject, options) not in subject.body.tree.members:
        return False
    return bool(_own_travel(subject).any() or _turn(subject, options).any() or _implied_travel(subject).any())


def pace(subject: Subject) -> dict[str, Any]:
    """Returns the `speed` and the `distance` of a Conversion that leaves the travel as it is."""
    distance = editing.meters(subject, float(length(np.diff(_own_travel(subject), axis=0)).sum()))
    speed = distance * subject.motion.rate / max(len(subject.motion) - 1, 1)
    if subject.body.legs and not distance:
        speed = editing.meters(subject, float(length(subject.ground.velocity)))
    return {"speed": round(speed, 3), "distance": round(distance, 3)}


def with_new_root(report: Conversion) -> Conversion:
    is_used = report.distance or report.turn_deg
    return replace(report, message=f"A root bone was added. {report.message}") if is_used else report


def root_name(taken: Collection[str]) -> str:
    name = ROOT_NAME
    while name.lower() in map(str.lower, taken):
        name = f"motion_{name}"
    return name


def convert(subject: Subject, options: RootOptions) -> Travel:
    """Raises InputError."""
    motion, root = subject.motion, _root(subject, options)
    if len(motion) < 3:
        raise InputError("The clip is too short to travel")
    own, turn = _own_travel(subject), _turn(subject, options)
    path = own if own.any() else _implied_travel(subject)
    added = 0 * path if options.to == "in_place" else path
    clip = subject.clip
    if own.any() or added.any() or turn.any():
        traveling = _moved(subject, root, 0 * path, path - own)
        traveling = traveling.edited(
            editing.planted(traveling, traveling.cycle, CYCLE_SLIDE_CM if subject.cycle else SLIDE_CM)
        )
        if turn.any():
            path, added = _turning_path(traveling, root, turn), 0 * added
            clip = _with_turn(traveling, root, path, turn, options.to == "in_place")
        else:
            clip = _moved(traveling, root, path, added, with_all=options.to == "object").clip
    report = _written_up(subject, options, root, path, turn, did_travel=bool(own.any() or turn.any()))
    return Travel(clip, root, motion.to_clip_points(own), motion.to_clip_points(added), report, bool(turn.any()))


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


def _turn(subject: Subject, options: RootOptions) -> Floats:
    """(N,) the radians of turn to hand over, from the first sample on. That of a cycle is even."""
    count, cycle = len(subject.motion), subject.cycle
    if not options.turn:
        return np.zeros(count)
    turn = heading.turns(subject)
    turn = subject.motion.smooth(turn - turn[0], PATH_S)
    if cycle:
        is_turning = cycle.period < count and abs(np.degrees(turn[-1])) > heading.CYCLE_TURN_DEG
        return np.linspace(0, turn[-1], count) * is_turning
    return turn * (np.degrees(np.ptp(turn)) > heading.OPEN_TURN_DEG)


def _turning_path(subject: Subject, root: int, turn: Floats) -> Floats:
    """(N, 3) the root's places on the ground. The body stands on it at the end as it does at the start."""
    motion = subject.motion
    hips, start = planar(motion.positions[:, subject.body.tree.members[0]]), planar(motion.positions[0, root])
    offset, turns = (hips[0] - start) * (abs(hips[0] - start) < IN_PLACE_CM), np.exp(1j * turn)
    places = hips - offset * turns
    if subject.cycle and abs(turn[-1]) < 1.5 * np.pi:  # the ends of a nearly full circle do not show its center
        return from_planar(places[0] + (places[-1] - places[0]) * (turns - 1) / (turns[-1] - 1))
    return motion.smooth(from_planar(places), PATH_S)


def _with_turn(subject: Subject, root: int, path: Floats, turn: Floats, is_in_place: bool) -> Clip:
    """Puts the root on its path under the body, or takes that path and its turn out of the whole rig."""
    motion = subject.motion
    held = [bone for bone in editing.above_body(subject) if _is_root(subject, bone)]
    positions, rotations = motion.positions.copy(), motion.rotations.copy()
    if is_in_place:
        positions, rotations = editing.turned(subject, (positions, rotations), -turn, path)
        positions += (path[0] - path)[:, None]
    elif root not in held:
        raise InputError("There is no root bone to take the turn, and this rig cannot get one")
    else:
        held = [bone for bone in held if bone in kinematics.lineage(subject.clip.skeleton.parents, root)]
    positions[:, held], rotations[:, held] = motion.positions[:1, held], motion.rotations[:1, held]
    if not is_in_place:
        positions[:, root, :2] = path[:, :2]
        rotations[:, root] = quaternion.multiply(
            quaternion.from_rotation_vector(np.outer(turn, UP)), rotations[:, root]
        )
    return editing.with_poses(subject, positions, rotations).clip


def _even(path: Floats, most_cm: float) -> Floats | None:
    """The even, straight path between the ends of an (N, 3) one, from zero; None if that strays further."""
    even = np.outer(np.linspace(0, 1, len(path)), path[-1] - path[0])
    return even if length(path - path[0] - even).max() < most_cm else None


def _implied_travel(subject: Subject) -> Floats:
    """(N, 3) the travel at which the planted feet hold still. That of a gait is even, as is a declared speed."""
    motion, count = subject.motion, len(subject.motion)
    if not subject.body.legs:
        raise InputError("No legs were found, so the clip's speed is unknown")
    belt = subject.ground.velocity / motion.rate
    if belt.any() and subject.settings.speed:
        return -np.outer(np.arange(count), unit(belt)) * subject.settings.speed / editing.meters(subject, motion.rate)
    if belt.any() and (subject.cycle or subject.cached(gait.find)):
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


def _written_up(
    subject: Subject, options: RootOptions, root: int, path: Floats, turn: Floats, did_travel: bool
) -> Conversion:
    name, steps = subject.clip.skeleton.names[root], np.diff(path, axis=0)
    distance = editing.meters(subject, float(length(steps).sum()))
    speed = distance * subject.motion.rate / len(steps)
    pace = f"{'' if np.ptp(steps, axis=0).max() < 1e-6 else 'a mean of '}{speed:.2f} m/s"
    if not path.any() and not turn.any():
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
    degrees = round(float(np.degrees(turn[-1])), 1)
    if turn.any():
        words = f"{abs(degrees):.0f}° to the {'left' if degrees > 0 else 'right'}"
        message += f", and turns {words}" if options.to == "root" else f"; a turn of {words} was taken out"
    return Conversion(
        turn_deg=degrees,
        kind=options.to,
        source=subject.clip.action,
        message=message,
        speed=round(speed, 3),
        distance=round(distance, 3),
        bone=name if options.to == "root" else None,
    )
