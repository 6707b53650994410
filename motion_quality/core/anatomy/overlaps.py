"""How deep the parts of a body are in each other, or in a mesh of the scene.

A skinned body is its solids. A skeleton alone is capsules, to which the things that it holds are added.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from ..body import up_and_scale
from ..body.limbs import Limb
from ..contact.terrain import HEADROOM_CM, MOST_SAMPLES_TRIED
from ..data.scenery import Item, Prop
from ..math import derived, kinematics, quaternion
from ..math.arrays import TINY, Floats, Ints, Mask, length
from ..motion.motion import Motion
from ..subject import Subject
from . import capsules, humanoid, solids
from .capsules import Capsule, PartnerCapsule
from .solids import Skinning, Solid

JOINED_SHARE = 0.45  # of a limb, plus its thickness; an armpit and a crotch always fold into the body
BURIED_SHARE = 0.5  # of a limb's radius, or of the rough capsule that it is in: how deep its middle must lie
AXIS_POINTS = np.linspace(0, 1, 4)  # along a capsule, against what is no capsule
GRIP_CM = 2.0  # a capsule of a hand or foot presses into a prop by this much more
SMALLEST_CM = 15.0  # a mesh that is smaller than a hand is an eye, a button or a pebble, and no obstacle
BATCH_SAMPLES = 1024  # of skin posed at once; bounds the memory


@dataclass(frozen=True, eq=False)
class Flesh:
    """Some of the balls that fill a solid."""

    solid: Solid
    balls: Ints
    is_held: bool

    @property
    def limb(self) -> Limb | None:
        return self.solid.limb

    @property
    def vertices(self) -> Ints:
        return self.solid.balls.vertices[self.balls]

    @property
    def bones(self) -> Ints:
        return self.solid.mesh.bones[self.vertices, 0]


@dataclass(frozen=True, eq=False)
class Held:
    """A thing that follows a hand without being part of the skin, as by a constraint."""

    item: Item
    limb: Limb


Mover = Capsule | Flesh | Held
Obstacle = Capsule | PartnerCapsule | Solid | Prop


@dataclass(frozen=True, eq=False)
class Pair:
    mover: Mover
    obstacle: Obstacle
    allowed: Floats | float = 0.0  # cm by which they overlap in the rest pose; for flesh, (K,) of each ball
    is_ground: bool = False  # the body also stands on this mesh, and what sinks into its top is Ground Penetration

    @property
    def is_within_body(self) -> bool:
        return isinstance(self.obstacle, Capsule | Solid)


class Depths(NamedTuple):
    touching: Floats  # (N, pairs) cm of overlap
    buried: Floats  # the same where the mover's middle is well inside, and else zero: less reads as pressing on it


@dataclass(frozen=True)
class Spot:
    """Where a pair overlaps most in one pose."""

    bone: int
    held: str | None  # the name of a held thing
    other_bone: int | None
    center: Floats
    radius: float


def find(subject: Subject) -> list[Pair]:
    """Returns the pairs to test. Arms may cross each other, and a heel may press into the seat."""
    body, skin = subject.body, solids.find(subject)
    flesh = [part for solid in skin for part in _judged(subject, solid)]
    held = list(_held(subject))
    movers: list[Mover] = [*flesh, *held]
    if is_skinned(subject):
        obstacles: Sequence[Capsule | Solid] = skin
        whole = [Flesh(solid, np.flatnonzero(_is_shown(solid)), is_held=False) for solid in skin]
        against_props: list[Mover] = [*(part for part in whole if len(part.balls)), *held]
    else:
        obstacles = subject.cached(capsules.of_body)
        against_props = movers = [*obstacles, *(mover for mover in movers if mover.limb in body.arms)]
        obstacles = obstacles if subject.cached(humanoid.find) else []
    obstacles = [] if body.is_arms_only else obstacles
    pairs = [_pair(subject, a, b) for a in movers for b in obstacles if _must_stay_apart(subject, a, b)]
    legs = [leg.limb for leg in body.legs]
    for prop in _props(subject):
        is_ground = subject.settings.props is None and _is_walked_on(subject, prop)
        pairs += [
            Pair(mover, prop, is_ground=is_ground) for mover in against_props if not (is_ground and mover.limb in legs)
        ]
    return pairs


def is_skinned(subject: Subject) -> bool:
    """Whether meshes make the body. A sword, a hat or boots alone do not."""
    limbs = [solid.limb for solid in solids.find(subject)]
    return None in limbs and (len(limbs) > 1 or not subject.body.limbs)


def is_other_leg(subject: Subject, pair: Pair, limb: Limb | None) -> bool:
    """Whether the pair tests another leg against this one."""
    is_obstacle = isinstance(pair.obstacle, Capsule | Solid) and pair.obstacle.limb == limb
    return is_obstacle and limb is not None and pair.mover.limb not in subject.body.arms


def _is_shown(solid: Solid) -> Mask:
    """Returns (K,) which balls are not hidden by a bone's scale of zero."""
    return solid.mesh.scales[solid.mesh.bones[solid.balls.vertices, 0], 1] > TINY


def _judged(subject: Subject, solid: Solid) -> list[Flesh]:
    """Returns the balls of the trunk, or those of a limb's lower half and those of what it holds."""
    mesh, balls, limb = solid.mesh, solid.balls, solid.limb
    bones = mesh.bones[balls.vertices, 0]
    scales = mesh.scales[bones, 1]
    is_judged, is_held = _is_shown(solid), np.zeros(len(bones), bool)
    if limb:
        from_root, from_end = (
            length(balls.centers - mesh.rest[joint, :3, 3]) * scales for joint in (limb.root, limb.end_bone)
        )
        if limb in subject.body.arms and limb.end < len(limb.chain):
            # A weapon is an object of its own, or else skin that is too far from the wrist to be a hand.
            is_held = _below(subject, limb.end_bone)[bones] & (from_end > solids.THING_SHARE * limb.length)
            is_held |= np.isin(mesh.names, list(solids.things_in_hands(subject)))[mesh.sources[balls.vertices]]
        is_free = from_root - 2 * balls.radii * scales > JOINED_SHARE * limb.length
        if limb.middle < len(limb.chain):
            is_free &= _below(subject, limb.chain[limb.middle])[bones]
        is_judged &= is_free | is_held
    parts = (Flesh(solid, np.flatnonzero(is_judged & (is_held == held)), held) for held in (False, True))
    return [part for part in parts if len(part.balls)]


def _below(subject: Subject, top: int) -> Mask:
    """Returns (B,) which bones are this one, or hang from it."""
    parents = subject.effective_parents
    return np.array([top in kinematics.lineage(parents, bone) for bone in range(len(parents))])


def _held(subject: Subject) -> Iterator[Held]:
    if not (scenery := subject.clip.scenery):
        return
    worn = scenery.skin_mesh.names if scenery.skin_mesh else ()
    for item in (item for item in scenery.items if item.shape and item.carrier is not None and item.name not in worn):
        assert item.carrier is not None
        above = kinematics.lineage(subject.effective_parents, item.carrier)
        yield from (Held(item, arm) for arm in subject.body.arms if arm.root in above)


def _props(subject: Subject) -> list[Prop]:
    """Returns the props that the user chose, or else all but those that the body carries or starts in."""
    if not (scenery := subject.clip.scenery) or subject.settings.props is not None:
        return list(scenery.props if scenery else ())
    left_out = {item.name for item in scenery.items if item.carrier is not None}.union(surrounding(subject))
    return [
        prop for prop in scenery.props if prop.name not in left_out and prop.size * subject.body.scale > SMALLEST_CM
    ]


def surrounding(subject: Subject) -> list[str]:
    """Returns the meshes that hold all knees and feet on the first frame: a room, a pool or Blender's default cube."""
    clip, body = subject.clip, subject.body
    if not clip.scenery or subject.settings.props is not None:
        return []
    joints = [bone for leg in body.legs for bone in (leg.limb.chain[leg.limb.middle], leg.foot)] or list(body.spine)

    def holding(props: Sequence[Prop] = clip.scenery.props) -> list[str]:
        return [prop.name for prop in props if (prop.depths(clip.frames[:1], clip.positions[:1, joints], 0) > 0).all()]

    return subject.motion.overall("surrounding", holding)


def _is_walked_on(subject: Subject, prop: Prop) -> bool:
    """Whether the mesh is ground under the feet. A seat is ground only under the hips."""
    if prop.name not in subject.terrain.meshes or not subject.body.legs:
        return prop.name in subject.terrain.meshes
    rows = slice(None, None, len(subject.motion) // MOST_SAMPLES_TRIED + 1)
    feet = subject.motion.positions[rows][:, [leg.foot for leg in subject.body.legs]]
    return bool(np.isfinite(subject.terrain.heights_of(prop, feet, rows)).any())


def _must_stay_apart(subject: Subject, mover: Mover, obstacle: Capsule | Solid) -> bool:
    legs: list[Limb | None] = [leg.limb for leg in subject.body.legs]
    if mover.limb in legs:
        # Capsules are alike on both sides, so each pair of them is tested once.
        is_first = isinstance(obstacle, Solid) or obstacle.limb != legs[0]
        return obstacle.limb in legs and obstacle.limb != mover.limb and is_first
    if mover.limb is None or obstacle.limb in subject.body.arms:
        return False
    if isinstance(mover, Capsule) and isinstance(obstacle, Capsule):
        # An upper arm meets only the trunk. A forearm or a hand also meets the head and a thigh.
        return (obstacle.limb is None or obstacle.part == 0) if mover.part else not obstacle.limb and obstacle.part < 2
    return True


def _pair(subject: Subject, mover: Mover, obstacle: Capsule | Solid) -> Pair:
    if isinstance(mover, Flesh) and isinstance(obstacle, Solid):
        balls, size = mover.solid.balls, mover.solid.mesh.scales[mover.bones, 1] * subject.body.scale
        inside, radii = obstacle.lookup(balls.centers[mover.balls])[0], balls.radii[mover.balls]
        # What is hidden at rest, as hands in a cloak are, is meant to be.
        return Pair(mover, obstacle, np.where(inside > radii, np.inf, np.maximum(inside + radii, 0) * size))
    return Pair(mover, obstacle)


def all_depths(subject: Subject) -> Depths:
    return depths(subject, subject.cached(find), subject.motion, subject.clip.frames)


def depths(
    subject: Subject, pairs: Sequence[Pair], poses: Motion, frames: Floats, shift: Floats | None = None
) -> Depths:
    """The (N, 3) `shift` moves each mover first, to try a way out."""
    touching, buried = np.empty((2, len(poses), len(pairs)), derived.precision(poses.positions))
    is_light = all(isinstance(pair.mover, Capsule) for pair in pairs)
    step = len(poses) if is_light else BATCH_SAMPLES
    for rows in (slice(start, start + step) for start in range(0, len(poses), step)):
        posed = _Posed(subject, poses.part(rows), frames[rows], None if shift is None else shift[rows])
        for column, pair in enumerate(pairs):
            overlap = posed.overlap(pair)
            touching[rows, column], buried[rows, column] = overlap.touching.max(axis=1), overlap.buried.max(axis=1)
    return Depths(touching, buried)


def between(first: Subject, limb: Limb | None, second: Subject, other_limb: Limb | None, frames: Floats) -> Floats:
    """Returns (n,) cm on the first body, by which parts of two skinned characters overlap on these frames."""
    ways = _into(first, limb, second, other_limb, frames), _into(second, other_limb, first, limb, frames)
    return np.maximum(*ways) * first.body.scale


def _into(first: Subject, limb: Limb | None, second: Subject, other_limb: Limb | None, frames: Floats) -> Floats:
    """Returns (n,) how deep the first's part is in the second's, in the clips' unit."""
    rows = (np.interp(frames, s.clip.frames, np.arange(len(s.motion))).round().astype(int) for s in (first, second))
    poses, other_poses = first.motion.part(next(rows)), second.motion.part(next(rows))
    deepest = np.zeros(len(frames))
    for solid, other in product(solids.find(first), solids.find(second)):
        if (solid.limb, other.limb) == (limb, other_limb):
            centers, radii = solid.placed_balls(Skinning.of(solid.mesh, poses), np.arange(len(solid.balls.radii)))
            centers = other_poses.from_clip_points(poses.to_clip_points(centers))
            radii = radii * second.body.scale / first.body.scale
            inside = other.depths(Skinning.of(other.mesh, other_poses), centers, radii)[0]
            deepest = np.maximum(deepest, (inside + radii).max(axis=1) / second.body.scale)
    return deepest


def spot(subject: Subject, pair: Pair, sample: int) -> Spot:
    rows, mover, obstacle = slice(sample, sample + 1), pair.mover, pair.obstacle
    posed = _Posed(subject, subject.motion.part(rows), subject.clip.frames[rows], None)
    touching, buried, centers, radii, vertices = posed.overlap(pair)
    ball = int(np.argmax(buried[0] if buried.any() else touching[0]))
    other = obstacle.bone if isinstance(obstacle, Capsule) else None
    if isinstance(obstacle, Solid):
        assert vertices is not None
        other = _main_bone(subject, int(obstacle.mesh.bones[vertices[0, ball], 0]))
    if isinstance(mover, Capsule):
        bone, name = mover.bone, None
    elif isinstance(mover, Held):
        bone, name = mover.limb.end_bone, mover.item.name
    else:
        bone, name = _owner(subject, mover, ball)
    return Spot(bone, name, other, centers[0, ball], float(radii[ball]))


def _main_bone(subject: Subject, bone: int) -> int:
    above = kinematics.lineage(subject.effective_parents, bone)
    return next((bone for bone in above if bone in subject.body.main_bones), subject.body.spine[0])


def _owner(subject: Subject, flesh: Flesh, ball: int) -> tuple[int, str | None]:
    """Returns the main bone that moves a ball, and the name of its mesh if a hand holds that."""
    name = flesh.solid.mesh.names[flesh.solid.mesh.sources[flesh.vertices[ball]]]
    return _main_bone(subject, int(flesh.bones[ball])), name if name in solids.things_in_hands(subject) else None


def _run_through(depths: Floats, centers: Floats) -> Floats:
    """A blade is seen by how much of it is gone. Returns that length, from once to twice each (N, K) depth."""
    is_inside = depths[..., None] > 0
    extents = np.where(is_inside, centers, -np.inf).max(axis=1) - np.where(is_inside, centers, np.inf).min(axis=1)
    return np.clip(length(np.maximum(extents, 0))[:, None], depths, 2 * depths)


class _Overlap(NamedTuple):
    """That of each of a mover's balls."""

    touching: Floats  # (N, K)
    buried: Floats
    centers: Floats  # (N, K, 3)
    radii: Floats  # (K,)
    vertices: Ints | None  # (N, K) the nearest of a solid's


class _Posed:
    """The movers and the obstacles in some poses."""

    def __init__(self, subject: Subject, poses: Motion, frames: Floats, shift: Floats | None) -> None:
        self._subject, self._poses, self._frames = subject, poses, frames
        self._shift = np.zeros((1, 3)) if shift is None else shift
        self._line = cache(lambda capsule: capsules.line_of(subject, capsule, poses))
        self._placed: dict[Mover, tuple[Floats, Floats]] = {}

    def overlap(self, pair: Pair) -> _Overlap:
        least: Floats | float  # how deep a ball's center must lie for it to be buried
        mover, obstacle, vertices = pair.mover, pair.obstacle, None
        arms = self._subject.body.arms
        is_held = isinstance(mover, Held) or (isinstance(mover, Flesh) and mover.is_held)
        if isinstance(obstacle, Capsule | PartnerCapsule):
            line = self._line(obstacle) if isinstance(obstacle, Capsule) else obstacle.line_at(self._frames)
            if isinstance(mover, Capsule):
                centers, nearest = (points[:, None] for points in capsules.nearest(self._moved_line(mover), line))
                radii: Floats = np.array([mover.radius])
            else:
                centers, radii = self._balls(mover)
                nearest = capsules.nearest((centers, centers), (line[0][:, None], line[1][:, None]))[1]
            inside = obstacle.radius - length(centers - nearest)
            least = BURIED_SHARE * obstacle.radius if isinstance(mover, Capsule) else 0
            if isinstance(mover, Capsule) and mover.limb in arms and isinstance(obstacle, Capsule) and obstacle.limb:
                least = np.inf  # people lean on their thighs, and a skeleton does not show how thick those are
        elif isinstance(obstacle, Solid):
            centers, radii = self._balls(mover)
            inside, vertices = obstacle.depths(self._skinning, centers, radii)
            share = 1 if mover.limb in arms else BURIED_SHARE  # no leg vanishes in its twin
            # A thumb is thinner than a cell, and is buried only as deep as its hand would be.
            thickness = radii if is_held else np.where(radii > 0, radii, radii.max())
            least = share * thickness + obstacle.cell * self._skinning.size / 2
        else:
            centers, radii = self._balls(mover)
            inside = self._in_prop(obstacle, centers, radii, pair.is_ground)
            inside -= GRIP_CM if isinstance(mover, Capsule) and mover.limb and mover.part == 2 else 0
            least = -np.inf  # a door is thinner than a limb, and does not give as flesh does
        touching = np.maximum(inside + radii - pair.allowed, 0)
        if pair.is_within_body and is_held:
            touching = _run_through(touching, centers)
        return _Overlap(touching, np.where(inside >= least, touching, 0), centers, radii, vertices)

    @cached_property
    def _skinning(self) -> Skinning:
        scenery = self._subject.clip.scenery
        assert scenery and scenery.skin_mesh
        return Skinning.of(scenery.skin_mesh, self._poses)

    def _moved_line(self, capsule: Capsule) -> capsules.Line:
        start, end = self._line(capsule)
        return start + self._shift * (capsules.FREE_SHARE if capsule.part == 0 else 1), end + self._shift

    def _balls(self, mover: Mover) -> tuple[Floats, Floats]:
        if mover in self._placed:
            return self._placed[mover]
        if isinstance(mover, Capsule):
            start, end = self._moved_line(mover)
            centers = start[:, None] + AXIS_POINTS[:, None] * (end - start)[:, None]
            radii = np.full(len(AXIS_POINTS), mover.radius)
        elif isinstance(mover, Held):
            centers = self._held_points(mover.item) + self._shift[:, None]
            radii = np.zeros(centers.shape[1])
        else:
            centers, radii = mover.solid.placed_balls(self._skinning, mover.balls)
            centers = centers + self._shift[:, None]
        self._placed[mover] = centers, radii
        return centers, radii

    def _held_points(self, item: Item) -> Floats:
        assert item.shape and item.carrier is not None
        matrices, poses = item.path.at(self._frames)[:, :3], self._poses
        local = (item.shape.points @ matrices[..., :3].swapaxes(1, 2) + matrices[:, None, :, 3]) * poses.body.scale
        return poses.positions[:, [item.carrier]] + quaternion.rotate(poses.rotations[:, [item.carrier]], local)

    def _in_prop(self, prop: Prop, centers: Floats, radii: Floats, is_ground: bool) -> Floats:
        """Returns how deep the centers lie. A mesh is asked point by point, so first only for one around them all."""
        body, inside = self._subject.body, np.full(centers.shape[:2], -np.inf)
        places = self._poses.to_clip_points(centers)
        middles = places.mean(axis=1, keepdims=True)
        reach = (length(places - middles) + radii / body.scale).max(axis=1)
        rows = np.flatnonzero(prop.depths(self._frames, middles, float(reach.max()))[:, 0] > -reach)
        frames, places = self._frames[rows], places[rows]
        if len(rows):
            found = prop.depths(frames, places, float(radii.max()) / body.scale) * body.scale
            if is_ground:
                places = np.where((found > -radii)[..., None], places, np.nan)
                rises = prop.rises(frames, places, up_and_scale.axis_vector(body.up), HEADROOM_CM / body.scale)
                found[np.isfinite(rises) | (found < 0)] = -np.inf
            inside[rows] = found
        return inside
