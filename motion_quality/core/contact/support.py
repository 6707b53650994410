"""Works out the contacts and the ground together, by turns: each is needed to find the other."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..math import signals, spans
from ..math.arrays import Floats, Ints, Mask, length
from ..motion.motion import Motion
from ..motion.rest_pose import RestPose, SkinPoints
from . import body_contact, stance
from .clearance import Clearance, find_clearance
from .floor import DEEPEST_CM
from .ground import Ground, fit_ground, unknown_while_hanging
from .ground_speed import likely_velocity, refined_velocity
from .model import Contact
from .sole_shape import THICKNESS_CM
from .soles import BALL, HEEL, Sole
from .stance import UNLOADED_SHARE, Feet
from .terrain import Terrain

ROUNDS = 2  # of fitting the ground: first to every still foot, then to those that were found to touch it
LOAD_SMOOTHING_S = 0.04  # Gaussian sigma; a second derivative needs more than a first, and a hop lasts 0.2 s
LONGEST_FLIGHT_S = 0.7  # feet that stay higher for longer show a higher ground, until that has been fitted
LEANING_S = 0.15  # before and after a seat or knee touches, the foot is already light


@dataclass(frozen=True, eq=False)
class Support:
    ground: Ground
    contacts: list[Contact]  # in order of time
    clearance: Clearance


def load_of(motion: Motion) -> Floats:
    """Returns the (N,) force on the body's supports as a share of its weight: one at rest, and zero in flight."""
    return 1 + signals.derivative(motion.velocity(motion.center[:, 2], LOAD_SMOOTHING_S), motion.rate) / motion.gravity


def find_support(
    motion: Motion,
    soles: list[Sole],
    terrain: Terrain,
    rest_pose: RestPose | None,
    skin: SkinPoints | None,
    marks: Ints,
    given_floor: float | None,
) -> Support:
    """`marks` (N, feet) is 1 where the artist planted a foot and -1 where they lifted it."""
    load, clearance = load_of(motion), find_clearance(motion, soles, terrain, skin)
    velocity = motion.overall("likely ground velocity", lambda: likely_velocity(motion, soles))
    stays = body_contact.stays(motion, clearance, velocity)
    slowest = np.min([length(sole.velocities - velocity).min(axis=1) for sole in soles], axis=0)
    holds = [stay for stay in stays if body_contact.is_swung_about(motion, stay, slowest)]
    is_held = _covered(motion, holds)
    lowest = np.min([sole.height for sole in soles], axis=0)
    is_relieved = is_held | (body_contact.lowest_gap(motion, clearance) < lowest - THICKNESS_CM + body_contact.TOUCH_CM)
    feet = Feet(motion, soles, _slips(soles, velocity), load, is_relieved, marks)

    fit = partial(fit_ground, is_held=is_held, given_floor=given_floor, rest_pose=rest_pose, terrain=terrain)
    feet, ground, evidence, down = _by_turns(feet, velocity, fit)
    velocity = ground.velocity
    if not ground.floor.is_touched or not (down & (np.abs(feet.heights - ground.under) < DEEPEST_CM)).any():
        # Feet that never come near the ground swim or fly, however steadily they move.
        down, velocity = marks > 0, np.zeros(3)
        ground = replace(ground, velocity=velocity)
    leans = body_contact.on_ground(motion, _over(clearance, ground), velocity)
    if (feet.heights < ground.under - DEEPEST_CM).all():
        leans = []  # the floor passes through a swimmer's trunk
    is_cut = not velocity.any()  # a cycle may start with a landing
    footfalls = stance.footfalls(feet, evidence, down, ground.carried, _is_leaning(feet, leans), is_cut)
    is_grounded = _covered(motion, [*leans, *footfalls])
    is_unborne = ~is_grounded & (load > UNLOADED_SHARE)
    holds += [
        stay
        for stay in stays
        if stay not in holds
        and not (stay.part == "seat" and terrain.meshes)  # a seat would be among the meshes; a bar is not
        and body_contact.is_only_support(motion, stay, is_unborne)
    ]
    contacts = [*footfalls, *body_contact.merged(motion, leans, holds)]
    if given_floor is None and not terrain.meshes:
        is_held = _covered(motion, [each for each in contacts if not each.is_on_ground])
        ground = unknown_while_hanging(ground, is_held, down)
    clearance = _over(clearance, ground)
    contacts = body_contact.with_hand_loads(motion, clearance, contacts)
    return Support(ground, sorted(contacts, key=lambda each: (each.span.start, each.bone)), clearance)


def _by_turns(feet: Feet, velocity: Floats, fit: Callable[..., Ground]) -> tuple[Feet, Ground, Floats, Mask]:
    """Returns the feet against the final ground, that ground, the evidence of touching, and the (N, feet) states."""
    level = _without_flights(feet.motion, feet.heights.min(axis=1))
    evidence = stance.touch_evidence(feet, feet.heights - level[:, None])
    down = stance.touching(feet, evidence)
    for _ in range(ROUNDS):
        if velocity.any():
            velocity = feet.motion.overall("ground velocity", partial(refined_velocity, feet, down, velocity))
            feet = replace(feet, slips=_slips(feet.soles, velocity))
        ground = fit(feet, down, velocity=velocity)
        evidence = stance.touch_evidence(feet, *_lifts(feet, ground))
        down = stance.touching(feet, evidence)
    return feet, ground, evidence, down


def _slips(soles: list[Sole], velocity: Floats) -> Floats:
    return np.stack([sole.slip(velocity) for sole in soles], axis=1)


def _covered(motion: Motion, contacts: list[Contact]) -> Mask:
    return spans.to_mask((each.span for each in contacts), len(motion))


def _without_flights(motion: Motion, heights: Floats) -> Floats:
    """Returns the (N,) heights with every brief rise cut off. Slopes and dips stay as they are."""
    reach = motion.samples(LONGEST_FLIGHT_S / 2)
    return signals.moving_max(-signals.moving_max(-heights, reach), reach)


def _lifts(feet: Feet, ground: Ground) -> tuple[Floats, Floats]:
    """Returns how far each sole is above where it would rest, and how far its heel or ball is from the ground."""
    above_ground, above_rest = feet.heights - ground.under, feet.heights - ground.resting
    # When the whole body sinks, a swinging foot is under the floor too. Far below it, no foot stands on it.
    lowest = above_ground.min(axis=1, keepdims=True)
    above_ground = np.abs(above_ground - np.clip(lowest, -body_contact.DEEPEST_CM, 0))
    # A foot's own rests show its level best, unless it is far from them and on the ground.
    lifts = np.where(np.abs(above_rest) < stance.NEAR_CM, above_rest, np.minimum(above_ground, np.abs(above_rest)))
    flats = np.stack([sole.heights[:, [HEEL, BALL]] for sole in feet.soles], axis=1) - ground.under[..., None]
    return lifts, np.abs(flats).max(axis=2)


def _over(clearance: Clearance, ground: Ground) -> Clearance:
    thickness = ground.floor.thickness
    return clearance.over(ground.under.max(axis=1) - thickness, ground.lowest.min(axis=1) - thickness)


def _is_leaning(feet: Feet, leans: list[Contact]) -> Mask:
    """Returns (N, feet) where the body sits or lies, or kneels on that foot's leg."""
    is_leaning = np.zeros(feet.heights.shape, bool)
    for lean in leans:
        if lean.part != "hand":
            around = spans.widened(lean.span, feet.motion.samples(LEANING_S))
            is_leaning[around, lean.limb if lean.part == "knee" else slice(None)] = True
    return is_leaning
