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
from . import body_contact, footing, stance, swivel
from .clearance import Clearance, clearance_of_skin, find_clearance
from .floor import CharacterFloor, Floor
from .ground import Ground, Site, fit_ground, level_ground, unknown_while_hanging
from .ground_speed import likely_velocity, refined_velocity
from .model import Contact
from .sole_shape import THICKNESS_CM
from .soles import BALL, HEEL, Sole
from .stance import UNLOADED_SHARE, Feet
from .tolerances import NEAR_CM, REACH_CM, SMOOTHING_S

ROUNDS = 2  # of fitting the ground: first to every still foot, then to those that were found to touch it
LONGEST_FLIGHT_S = 0.7  # feet that stay higher for longer show a higher ground, until that has been fitted
LEANING_S = 0.15  # before and after a seat or knee touches, the foot is already light
COLLAPSE_S = 1.0  # and for this long before, if the body falls onto its seat or back
COLLAPSE_CM = 25.0  # from this much higher
OUT_OF_REACH_CM = 15.0  # feet that never come this near the ground do not stand on it, however steadily they move


@dataclass(frozen=True, eq=False)
class Support:
    ground: Ground
    contacts: list[Contact]  # in order of time
    clearance: Clearance
    footing: str  # the user's answer, or what the clip shows


def load_of(motion: Motion) -> Floats:
    """Returns the (N,) force on the body's supports as a share of its weight: one at rest, and zero in flight."""
    return 1 + signals.derivative(motion.velocity(motion.center[:, 2], SMOOTHING_S), motion.rate) / motion.gravity


def without_feet(motion: Motion, site: Site, skin: SkinPoints, character: CharacterFloor | None) -> Support:
    """Returns the support of a body that lies, crawls or hops on its skin. It has a floor, and no contacts."""
    surface = site.surface or 0.0
    clearance = clearance_of_skin(motion, site.terrain, skin)
    gaps = clearance.gaps.min(axis=1) - surface
    is_firm = (character is None or character.is_stood_on) and bool(np.abs(gaps).min() < REACH_CM)
    ground = level_ground(Floor(surface, surface, 0.0, True, True, is_firm), len(motion))
    is_above = site.is_named_for_air or gaps.min() > REACH_CM
    return Support(ground, [], _over(clearance, ground), site.answer or ("air" if is_above else "floor"))


def find_support(
    motion: Motion,
    soles: list[Sole],
    site: Site,
    rest_pose: RestPose | None,
    skin: SkinPoints | None,
    marks: Ints,
    is_keyed: bool,
) -> Support:
    """`marks` (N, feet) is 1 where the artist planted a foot and -1 where they lifted it."""
    terrain = site.terrain
    load, clearance = load_of(motion), find_clearance(motion, soles, terrain, skin)
    velocity = motion.overall("likely ground velocity", lambda: likely_velocity(motion, soles))
    stays = body_contact.stays(motion, clearance, velocity)
    slowest = np.min([length(sole.velocities - velocity).min(axis=1) for sole in soles], axis=0)
    holds = [stay for stay in stays if body_contact.is_swung_about(motion, stay, slowest)]
    is_held = _covered(motion, holds)
    lowest = np.min([sole.height for sole in soles], axis=0)
    is_relieved = is_held | (body_contact.lowest_gap(motion, clearance) < lowest - THICKNESS_CM + NEAR_CM)
    feet = Feet(motion, soles, _slips(soles, velocity), load, is_relieved, marks, is_keyed)

    fit = partial(fit_ground, is_held=is_held, site=site, rest_pose=rest_pose)
    feet, ground, evidence, down = _by_turns(feet, velocity, fit)
    leans = body_contact.on_ground(motion, _over(clearance, ground), ground.velocity)
    if (feet.heights < ground.under - OUT_OF_REACH_CM).any(axis=1).all():
        leans = []  # the floor passes through a swimmer's trunk
    borne_by = site.answer or motion.overall("footing", lambda: _footing(feet, down, ground, clearance, leans, site))
    if borne_by in footing.OFF_THE_FLOOR:
        leans = []
    if borne_by in footing.OFF_THE_FLOOR or not (down & (np.abs(feet.heights - ground.under) < OUT_OF_REACH_CM)).any():
        down, ground = marks > 0, replace(ground, velocity=np.zeros(3))
    is_cut = not ground.velocity.any()  # a cycle may start with a landing
    decoded = stance.footfalls(feet, evidence, down, ground.carried, _is_leaning(feet, leans), is_cut)
    footfalls = []
    for foot, sole in enumerate(soles):
        own = [contact for contact in decoded if contact.limb == foot]
        footfalls += swivel.with_swivels(motion, sole, own, ground.velocity, is_keyed)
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
    if not site.is_given and not terrain.meshes and site.answer != "floor":
        is_held = _covered(motion, [each for each in contacts if not each.is_on_ground])
        ground = unknown_while_hanging(ground, is_held, down)
    clearance = _over(clearance, ground)
    contacts = body_contact.with_hand_loads(motion, clearance, contacts)
    return Support(ground, sorted(contacts, key=lambda each: (each.span.start, each.bone)), clearance, borne_by)


def _footing(feet: Feet, down: Mask, ground: Ground, clearance: Clearance, leans: list[Contact], site: Site) -> str:
    floor = ground.floor
    gaps = np.minimum(
        (feet.heights - ground.highest).min(axis=1), _over(clearance, ground).gaps.min(axis=1, initial=np.inf)
    )
    is_on_floor = floor.is_firm and abs(floor.level - floor.thickness - floor.surface) < NEAR_CM
    stands = is_on_floor and not ground.velocity.any() and down.sum(axis=1).max() >= min(2, len(feet.soles))
    is_resting = stands or any(lean.part != "hand" for lean in leans)
    return footing.infer(feet, ground, gaps, is_resting, site.is_named_for_air)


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
    lifts = np.where(np.abs(above_rest) < NEAR_CM, above_rest, np.minimum(above_ground, np.abs(above_rest)))
    flats = np.stack([sole.heights[:, [HEEL, BALL]] for sole in feet.soles], axis=1) - ground.under[..., None]
    return lifts, np.abs(flats).max(axis=2)


def _over(clearance: Clearance, ground: Ground) -> Clearance:
    thickness = ground.floor.thickness
    return clearance.over(ground.under.max(axis=1) - thickness, ground.lowest.min(axis=1) - thickness)


def _is_leaning(feet: Feet, leans: list[Contact]) -> Mask:
    """Returns (N, feet) where the body sits or lies, or kneels on that foot's leg."""
    motion, is_leaning = feet.motion, np.zeros(feet.heights.shape, bool)
    for lean in leans:
        if lean.part != "hand":
            around = spans.widened(lean.span, motion.samples(LEANING_S))
            before = max(lean.span.start - motion.samples(COLLAPSE_S), 0)
            if lean.part != "knee" and motion.center[before, 2] - motion.center[lean.span.start, 2] > COLLAPSE_CM:
                around = slice(before, around.stop)
            is_leaning[around, lean.limb if lean.part == "knee" else slice(None)] = True
    return is_leaning
