"""The parts of the body that bear on the ground, in the solver's terms. Only this module reads the contacts for it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..body.limbs import Limb
from ..contact.model import Contact, Part
from ..contact.soles import BALL, HEEL, TOE
from ..math import signals, spans
from ..math.arrays import UP, Floats, Mask, cross, dot, flat, length
from ..subject import Subject, cached
from .targets import Point

TILT_CM = (0.5, 2.0)  # as heel or toe tip goes this far below the ball, it becomes the planted point
SWIVEL_CM_S = (12.0, 30.0)  # as a flat foot's heel moves this fast against its ball, it pivots
SWIVEL_CM = (2.0, 4.0)  # and so does one that goes this far, however slowly
SLOPE_CM = 2.0  # the ground's slope is measured over this distance
STEEPEST = 1.0  # rise over run; more is the edge of a stair, and no slope to follow


@dataclass(frozen=True, eq=False)
class Support:
    """A foot, a hand, a knee, the seat or the back, over the whole clip of N samples.

    A foot's points are heel, ball and toe tip, a hand's are wrist and knuckles, and the others have one joint.
    """

    part: Part
    limb: Limb | None
    bone: int  # the one that findings and marks name
    points: tuple[Point, ...]
    heights: Floats  # (N, points) cm above the level on which it stands, or last or next does
    clearances: Floats  # (N, points) cm above the lowest level that the ground may have there
    slips: Floats  # (N - 1, points, 3) cm along the ground from each sample to the next
    normals: Floats  # (N, 3) the height above the ground that a centimeter along each axis gains
    shares: Floats  # (N, points) which point bears
    flatness: Floats  # (N,) 1 where it lies flat and does not pivot, so that all of it stays
    is_skid: Mask  # (N,) the footfalls in which it swivels as it slides
    is_bearing: Mask  # (N,) where it bears weight
    is_touching: Mask  # (N,) also where it only rests on the ground
    pivot: Floats | None = None  # (N - 1,) the part of a flat foot's `swivel` that is performed
    tilts: Floats | None = None  # (N,) cm by which a foot's heel is too high
    ankle: Point | None = None  # of a foot that must not rock sideways while it lies flat
    _windows: dict[tuple[int, int], tuple[Point, ...]] = field(default_factory=dict)

    @cached_property
    def stances(self) -> list[slice]:
        return spans.runs(self.is_bearing)

    @cached_property
    def slip(self) -> Floats:
        """The (N - 1, 3) slip of the point that bears, which is zero for a roll or a pivot."""
        return self.where_it_bears(self.slips)

    @cached_property
    def swivel(self) -> Floats:
        """The (N - 1,) radians by which a foot turns on the ground from each sample to the next."""
        line = flat(self.points[BALL].path - self.points[HEEL].path)[:-1]
        moved = line + self.slips[:, BALL] - self.slips[:, HEEL]
        return np.arctan2(cross(line, moved)[:, 2], dot(line, moved) + 1)  # a paw has no line, and so no turn

    def where_it_bears(self, steps: Floats) -> Floats:
        """Returns the (N - 1, 3) steps of the bearing point, from the (N - 1, points, 3) steps of all points."""
        return np.einsum("np,npi->ni", (self.shares[:-1] + self.shares[1:]) / 2, steps)

    def points_in(self, window: slice) -> tuple[Point, ...]:
        """Returns the points within a window. They are cached, so that the solver works out each one's motion once."""
        if (key := (window.start, window.stop)) not in self._windows:
            self._windows[key] = tuple(Point(point.bone, point.path[window]) for point in self.points)
        return self._windows[key]


@cached
def find(subject: Subject) -> list[Support]:
    """Returns the feet in the order of the legs, then whatever else ever touches the ground."""
    feet = [_foot(subject, foot) for foot in range(len(subject.body.legs))]
    others = dict.fromkeys(
        (lean.part, lean.limb, lean.bone) for lean in subject.leans if lean.bone in subject.clearance.bones
    )
    return [*feet, *(_other(subject, *other) for other in others)]


def feet(subject: Subject) -> list[Support]:
    return [support for support in find(subject) if support.part == "foot"]


@cached
def in_flight(subject: Subject) -> Mask:
    """Returns an (N,) mask of where the body falls freely and nothing touches the ground."""
    is_free = ~np.any([np.zeros(len(subject.motion)), *(support.is_touching for support in find(subject))], axis=0)
    return spans.to_mask((run for run in spans.runs(is_free) if subject.falling[run].mean() > 0.5), len(is_free))


def limbs_of(supports: Iterable[Support], window: slice) -> list[Limb]:
    """Returns every leg, and the arms that touch the ground within the window."""
    moving = (support for support in supports if support.part == "foot" or support.is_touching[window].any())
    return list(dict.fromkeys(support.limb for support in moving if support.limb))


def is_carried(subject: Subject) -> bool:
    """Returns whether something other than its feet bears or moves the body, so that they must not be planted."""
    return subject.is_off_the_floor or subject.footing == "in_place"


def traveling_root(subject: Subject) -> int:
    """Returns the bone that carries the body's travel: a root with root motion, or else the hips."""
    motion, tree = subject.motion, subject.body.tree
    hips, line = tree.members[0], (*tree.carriers, tree.members[0])
    travels = {bone: length(np.ptp(flat(motion.positions[:, bone]), axis=0)) for bone in line}
    movable = [bone for bone in line if bone not in subject.clip.skeleton.unshiftable] or [hips]
    return next((bone for bone in movable if travels[bone] >= travels[hips] / 2), movable[-1])


def is_tied_to_place(subject: Subject) -> bool:
    """Returns whether the body must stay where it is: on moving or shaped ground, or sitting or hanging."""
    is_held = any(not contact.is_on_ground for contact in subject.contacts)
    return bool(is_held or subject.ground.velocity.any() or subject.ground.has_steps or subject.terrain.is_shaped)


def _states(subject: Subject, contacts: list[Contact]) -> tuple[Mask, Mask]:
    """Returns an (N,) mask of where these contacts bear weight, and where they touch."""
    is_bearing, is_touching = np.zeros((2, len(subject.motion)), bool)
    for contact in contacts:
        is_bearing[contact.span], is_touching[contact.span] = contact.bearing, True
    return is_bearing, is_touching


def _foot(subject: Subject, foot: int) -> Support:
    motion, sole, ground = subject.motion, subject.soles[foot], subject.ground
    paths = sole.shape.placed(motion)
    under = signals.derivative(sole.points, motion.rate) - sole.velocities + ground.velocity
    slips = flat(np.diff(paths, axis=0) - (under[:-1] + under[1:]) / (2 * motion.rate))
    heights = sole.heights + (paths - sole.points)[..., 2]
    footfalls = [contact for contact in subject.footfalls if contact.limb == foot]
    is_bearing, is_touching = _states(subject, footfalls)
    is_skid = spans.to_mask((contact.span for contact in footfalls if contact.skids), len(motion))
    shares, flatness = _roll(subject, sole.heights, flat(sole.velocities - ground.velocity), is_touching, is_skid)
    return Support(
        "foot",
        sole.leg.limb,
        sole.leg.foot,
        tuple(Point(bone, paths[:, at]) for at, bone in enumerate(sole.shape.bones)),
        heights - ground.under[:, foot, None],
        heights - ground.lowest[:, foot, None],
        slips,
        _normals(subject, paths[:, BALL]),
        shares,
        flatness,
        is_skid,
        is_bearing,
        is_touching,
    )


def _roll(subject: Subject, heights: Floats, velocities: Floats, is_down: Mask, is_skid: Mask) -> tuple[Floats, Floats]:
    """Returns the shares of heel, ball and toe tip, and the flatness. A skid's swivel is no pivot, and is not kept."""
    on_heel, on_toe = (signals.ease(heights[:, BALL] - heights[:, part], *TILT_CM) for part in (HEEL, TOE))
    is_flat = (1 - signals.ease(np.abs(heights[:, HEEL] - heights[:, BALL]), *TILT_CM)) * is_down
    swivel = velocities[:, HEEL] - velocities[:, BALL]
    pivoting = signals.ease(length(swivel), *SWIVEL_CM_S)
    for run in spans.runs((is_flat > 0) & (pivoting < 1)):
        turned = length(np.ptp(np.cumsum(swivel[run] * is_flat[run, None], axis=0), axis=0)) / subject.motion.rate
        pivoting[run] = np.maximum(pivoting[run], signals.ease(turned, *SWIVEL_CM))
    pivoting[is_skid] = 0
    on_heel = np.maximum(on_heel, is_flat * pivoting * _stillest(velocities[:, BALL], swivel))
    on_toe = on_toe * (1 - on_heel)
    return np.stack([on_heel, 1 - on_heel - on_toe, on_toe], axis=1), is_flat * (1 - pivoting)


def _stillest(velocity: Floats, onward: Floats) -> Floats:
    """Returns (N,) how far along a line its slowest point is, from its start's velocity and the change to its end."""
    return np.clip(-dot(velocity, onward) / np.maximum(dot(onward, onward), SWIVEL_CM_S[0]), 0, 1)


def _other(subject: Subject, part: Part, index: int, bone: int) -> Support:
    motion, body, clearance = subject.motion, subject.body, subject.clearance
    limb = body.arms[index] if part == "hand" else body.legs[index].limb if part == "knee" else None
    paths, shares, column = motion.positions[:, [bone]], np.ones((len(motion), 1)), clearance.bones.index(bone)
    under = clearance.velocities[:, [column]] + subject.ground.velocity
    if part == "hand":
        knuckle = next(iter(body.tree.main_chain(bone)[1:]), None)
        far = motion.place(bone, motion.tips[bone]) if knuckle is None else motion.positions[:, knuckle]
        paths = np.stack([paths[:, 0], far], axis=1)
        wrist, knuckles = np.swapaxes(flat(motion.velocity(paths) - under), 0, 1)
        along = _stillest(wrist, knuckles - wrist)
        shares = np.stack([1 - along, along], axis=1)
    above = (paths - paths[:, :1])[..., 2]
    return Support(
        part,
        limb,
        bone,
        tuple(Point(bone, paths[:, at]) for at in range(paths.shape[1])),
        clearance.gaps[:, [column]] + above,
        above - clearance.depths[:, [column]],
        flat(np.diff(paths, axis=0) - (under[:-1] + under[1:]) / (2 * motion.rate)),
        _normals(subject, paths[:, 0]),
        shares,
        np.zeros(len(motion)),
        np.zeros(len(motion), bool),
        *_states(subject, [lean for lean in subject.leans if lean.bone == bone]),
    )


def _normals(subject: Subject, points: Floats) -> Floats:
    if not subject.terrain.surfaces:
        return np.broadcast_to(UP, points.shape)
    heights = subject.terrain.under(points[:, None] + SLOPE_CM * flat(np.eye(3))).heights
    slopes = (heights - heights[:, 2:]) / SLOPE_CM
    return UP - np.where(length(slopes)[:, None] < STEEPEST, slopes, 0)
