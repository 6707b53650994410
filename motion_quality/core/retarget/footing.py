"""Makes the character bear on the ground where and when the source does, with its own soles."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from ..anatomy import capsules, overlaps
from ..contact.clearance import hand_gap
from ..contact.soles import BALL
from ..data.clip import Clip
from ..fixes import push_out
from ..math import quaternion, signals
from ..math.arrays import UP, Floats, flat, length, unit
from ..posing import contact_targets, limb_ik, solver, supports
from ..posing.pose import Pose
from ..posing.supports import Support
from ..posing.targets import Hold, Point, Shift, Target
from ..subject import Subject
from .pairing import Links

RISE_S = 0.25  # Gaussian sigma of the body's height correction; what changes within a step is left to the solver
GIVE_CM = 3.0  # skin that lies on the floor may sink this far less deep than a check allows
ADULT_FOOT_CM = 21.0  # from the ankle to the toe tip, which many skeletons lack
UPRIGHT_COSINES = (-0.6, 0.0)  # a sole that is tilted further lies or kneels, and does not roll
MOST_WIDENING_CM = 7.0  # of each foot; more would be a waddle
CROSSED_CM = 15.0  # legs that need more to part are crossed on purpose
STRIDE_S = 1.0  # a stance keeps its width for this long
TAIL_CM = 3.0  # from a tail's bones to its underside
LEANING = 4.0  # the weight of a hand's height on the ground, and of any part's depth under it


def rolled_alike(source: Subject, draft: Subject, links: Links) -> Clip:
    """Tilts a larger foot less near the floor, so that its roll moves the ankle no more than the source's does."""
    pose = Pose(draft, slice(0, len(draft.motion)))
    for model, foot in _feet(source, draft, links):
        leg, (small, large) = (
            draft.body.legs[supports.feet(draft).index(foot)],
            (_size(source, model), _size(draft, foot)),
        )
        if not leg.has_ankle or not draft.body.rest_stands or large <= small:
            continue
        is_near = 1 - signals.ease(model.heights.min(axis=1), large / 2, 2 * large)
        bones = [bone for bone in (leg.foot, leg.toe) if bone is not None]
        for bone in bones:
            assert draft.rest_pose
            rotation = draft.motion.rotations[:, bone]
            normal = quaternion.rotate(rotation, quaternion.unrotate(draft.rest_pose.pose.rotations[0, bone], UP))
            stands = signals.ease(normal[:, 2], *UPRIGHT_COSINES)
            back = quaternion.to_rotation_vector(quaternion.between(normal, UP))
            back *= ((1 - small / large) * is_near * stands)[:, None]
            pose.set_world(
                bone, pose.world(bone)[0], quaternion.multiply(quaternion.from_rotation_vector(back), rotation)
            )
    return pose.as_clip()


def _size(subject: Subject, foot: Support) -> float:
    """Returns the cm from the ankle to the furthest point of the sole, and at least an adult's."""
    ankle = subject.motion.positions[:, foot.bone]
    return max(ADULT_FOOT_CM, *(float(np.median(length(point.path - ankle))) for point in foot.points))


def widened(draft: Subject) -> Clip:
    """Sets the feet further apart where a person's thicker legs would pass through each other."""
    motion, limbs = draft.motion, [leg.limb for leg in draft.body.legs]
    if not (draft.body.is_humanoid and overlaps.is_skinned(draft)):
        return draft.clip
    pairs = [pair for pair in draft.cached(overlaps.find) if pair.mover.limb == limbs[0] and pair.is_within_body]
    if not pairs:
        return draft.clip
    aside = unit(flat(motion.smooth(motion.positions[:, limbs[0].root] - motion.positions[:, limbs[1].root], RISE_S)))
    pressing = max(part.radius for part in capsules.of_body(draft) if part.limb in limbs and part.part == 1)
    needed = push_out.needed_push(draft, pairs, motion, draft.clip.frames, aside, pressing)
    needed = np.where(needed > CROSSED_CM, 0, np.minimum(needed, MOST_WIDENING_CM))
    each_foot = motion.smooth(signals.moving_max(needed, motion.samples(STRIDE_S)), STRIDE_S / 2)
    pose = Pose(draft, slice(0, len(motion)))
    for limb, sign in zip(limbs, (1, -1), strict=True):
        down = limb_ik.end_of(pose, limb) - pose.world(limb.root)[0]
        rotation = pose.world(limb.end_bone)[1]
        pose.turn(limb.root, quaternion.between(down, down + sign * each_foot[:, None] * aside))
        pose.set_world(limb.end_bone, pose.world(limb.end_bone)[0], rotation)
    return pose.as_clip()


def grounded(source: Subject, draft: Subject, links: Links) -> Clip:
    """Returns the draft at the height at which its soles are as far over the floor as the source's."""
    pose, rows = Pose(draft, slice(0, len(draft.motion))), np.arange(len(draft.motion))
    feet = _feet(source, draft, links)
    if not feet:
        lowest = draft.clearance.gaps.min(axis=1) if draft.has_floor else draft.motion.positions[..., 2].min(axis=1)
        pose.shift_body(-np.median(lowest) * UP)
        return pose.as_clip()
    heights = np.array([_heights(source, model, draft, foot).min(axis=1) for model, foot in feet])
    bearing = np.array([model.is_bearing for model, _ in feet])
    if len(known := np.flatnonzero(bearing.any(axis=0))):
        errors = (heights * bearing).sum(axis=0)[known] / bearing.sum(axis=0)[known]
        rise = -draft.motion.smooth(np.interp(rows, known, errors), RISE_S)
    else:
        wanted = np.min([model.heights for model, _ in feet], axis=(0, 2))
        rise = np.full(len(rows), np.median(wanted - heights.min(axis=0)))
    pose.shift_body(rise[:, None] * UP)
    return pose.as_clip()


def planted(source: Subject, draft: Subject, links: Links, turn: Floats) -> Clip:
    """Returns the draft with the source's contacts. Each slips as much as the source's does, and no more."""
    if source.is_off_the_floor or not (feet := _feet(source, draft, links)):
        return draft.clip
    window, ones = slice(0, len(draft.motion)), np.ones(len(draft.motion))
    targets = list(_off_the_floor(source, draft))
    for model, foot in feet:
        support = _following(source, model, draft, foot, turn)
        firmness = support.is_touching.astype(float)
        targets += contact_targets.holding(draft, support, window, support.slip, ones[1:], firmness)
        targets += contact_targets.standing(support, window, ones, support.is_bearing.astype(float))
        for floor in contact_targets.above_ground(support, window, ones):
            assert isinstance(floor, Shift)  # what is under the floor comes up to it, and no further
            targets += [floor, replace(floor, weights=floor.weights * (floor.distances > 0), is_least=False)]
    for model in supports.find(source):
        for arm in draft.body.arms if model.part == "hand" else ():
            if (link := links.get(arm.end_bone)) and link.source == model.bone:
                targets += _leaning(source, model, draft, arm.end_bone, turn)
    moved = {target.point.bone for target in targets if isinstance(target, Shift)}
    limbs = [limb for limb in draft.body.limbs if limb not in draft.body.arms or moved.intersection(limb.bones)]
    pose = Pose(draft, window)
    freedom = solver.Freedom(limbs=limbs, bends_toes=True, travel=solver.TETHERED, height=solver.EAGER, free=ones > 0)
    solver.solve(pose, targets, freedom)
    return pose.as_clip()


def tail_lifted(source: Subject, draft: Subject, tail: tuple[int, ...]) -> Clip:
    """Lays a longer tail on the floor where it would go through."""
    pose, motion = Pose(draft, slice(0, len(draft.motion))), draft.motion
    if source.is_off_the_floor or draft.settings.floor is None:
        return draft.clip
    for bone, child in zip_longest(tail, tail[1:]):
        head, rotation = pose.world(bone)
        link = quaternion.rotate(rotation, motion.tips[bone]) if child is None else pose.world(child)[0] - head
        wanted = link.copy()
        wanted[:, 2] = np.maximum(link[:, 2], draft.settings.floor * draft.body.scale + TAIL_CM - head[:, 2])
        # One that hangs straight down gives way backwards.
        spread = np.sqrt(np.maximum(length(link) ** 2 - wanted[:, 2] ** 2, 0))
        behind = unit(flat(motion.positions[:, draft.body.spine[0]] - motion.positions[:, draft.body.spine[-1]]))
        wanted[:, :2] = (unit(flat(link) + behind * (wanted - link)[:, 2:]) * spread[:, None])[:, :2]
        pose.turn(bone, quaternion.between(link, wanted))
    return pose.as_clip()


def _feet(source: Subject, draft: Subject, links: Links) -> list[tuple[Support, Support]]:
    """Returns each foot of the source with the character's that follows its leg."""
    if not draft.body.legs:
        return []
    return [
        (model, foot)
        for foot in supports.feet(draft)
        for model in supports.feet(source)
        if model.limb and foot.limb
        if any(links[bone].source in model.limb.bones for bone in foot.limb.bones if bone in links)
    ]


def _heights(source: Subject, model: Support, draft: Subject, foot: Support) -> Floats:
    """Returns (N, points) how high the character's sole is over the floor, or over the step that the source is on."""
    heights = foot.heights + (draft.ground.under[:, supports.feet(draft).index(foot), None] - draft.ground.floor.level)
    return heights - _level(source, model)[:, None]


def _level(source: Subject, model: Support) -> Floats:
    """Returns the (N,) height of what a foot stands on, over the lowest ground of the take."""
    ground = source.ground
    levels = (ground.under - ground.floor.level) * ground.has_steps + ground.terrain[:, None]
    return levels[:, supports.feet(source).index(model)] - levels.min()


def _following(source: Subject, model: Support, draft: Subject, foot: Support, turn: Floats) -> Support:
    """Returns the character's foot with the source's roll and timing. Its slips are those that the source lacks."""
    points, steps = _points(draft, foot), []
    for own, other in zip(points, _points(source, model), strict=True):
        steps.append(flat(np.diff(own.path - quaternion.rotate(turn, other.path), axis=0)))
    # A foot rolls and pivots about any point of its sole, and the source's contacts know which.
    slip = np.zeros((len(draft.motion), 3))
    for contact in (contact for contact in source.footfalls if contact.bone == model.bone):
        slip[contact.span] = contact.slip / source.motion.rate
    rolling = (model.slip - (slip[:-1] + slip[1:]) / 2) * (model.is_bearing[:-1] & model.is_bearing[1:])[:, None]
    steps = [step + flat(quaternion.rotate(turn, rolling)) for step in steps]
    heights = _heights(source, model, draft, foot)
    return replace(
        model,
        limb=foot.limb,
        bone=foot.bone,
        points=points,
        heights=heights,
        clearances=heights + model.clearances - model.heights,
        slips=np.stack(steps, axis=1),
        normals=foot.normals,
        _windows={},
    )


def _points(subject: Subject, foot: Support) -> tuple[Point, ...]:
    """A skin only suggests where the ball is. The foot rolls and pivots about the toes' joint."""
    points, leg = list(foot.points), subject.body.legs[supports.feet(subject).index(foot)]
    if leg.toe is not None and subject.body.is_humanoid:
        points[BALL] = Point(leg.foot, subject.motion.positions[:, leg.toe])
    return tuple(points)


def _leaning(source: Subject, model: Support, draft: Subject, hand: int, turn: Floats) -> list[Target]:
    """Holds a hand that bears on the ground."""
    point = Point(hand, draft.motion.positions[:, hand])
    steps = np.diff(quaternion.rotate(turn, model.points[0].path) - point.path, axis=0)
    on_ground = np.zeros(len(point.path))
    for lean in (lean for lean in source.leans if lean.bone == model.bone):
        on_ground[lean.span] = lean.is_on_ground and not source.ground.has_steps
    return [
        Hold((point,), np.ones((len(on_ground), 1)), steps, contact_targets.HOLD_S * model.is_touching),
        Shift(point, model.normals, -hand_gap(draft.motion, draft.clearance, hand), LEANING * on_ground),
    ]


def _off_the_floor(source: Subject, draft: Subject) -> Iterator[Target]:
    """Keeps a thicker body from sinking where the source lies or kneels."""
    clearance, count, tree = draft.clearance, len(draft.motion), draft.body.tree
    for bone in set(draft.body.main_bones).intersection(clearance.bones) if not source.ground.has_steps else ():
        is_hand = any(bone == arm.end_bone for arm in draft.body.arms)
        columns = [
            at for at, part in enumerate(clearance.bones) if bone in tree.lineage(part)[: None if is_hand else 1]
        ]
        if (rises := clearance.depths[:, columns].max(axis=1) + GIVE_CM).max() > 0:
            point = Point(bone, draft.motion.positions[:, bone])
            yield Shift(point, np.tile(UP, (count, 1)), rises, np.full(count, LEANING), is_least=True)
