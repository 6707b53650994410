"""Decodes when hands, knees, seat and back bear the body: on the ground, or on things that are not in the file."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..math import spans
from ..math.arrays import Floats, Mask, flat, length
from ..motion.motion import Motion
from .clearance import Clearance, hand_gap, hand_velocity
from .evidence import below, confidence, decoded
from .model import Contact, Part, State
from .stance import PLANTED_BAND_CM, SETTLING_S
from .tolerances import CLIMB_CM_S, LEVEL_PERCENTILE, NEAR_CM

DEEPEST_CM = 25.0  # a part that is deeper under the floor than this hangs below a ledge
CHANGE_S = 0.04  # the cost of a change of state; a hand in a cartwheel stays 0.2 s, twice as long as a runner's foot
# A body whose center is further than this from every ankle and knee on the ground leans on its hands.
SUPPORT_CM = {"foot": 22.0, "knee": 15.0}

HOLD_CM_S = 18.0  # a hand or seat that holds the body moves more slowly
HOLD_SHARE = 0.25  # plus this share of the speed of what swings about it, as a wrist does about a bar
SWING_CM = 15.0  # a shoulder that goes this far while its hand stays shows that the hand holds something
SWING_TIMES = 3.0  # times as far as the hand goes
SWINGING_FEET_CM_S = 50.0  # when every foot is faster, none is planted
UNBORNE_S = 0.15  # a body that stays this long in the air without falling is held by something
SEAT_CM = 25.0  # feet hang at least this far below an unseen seat


def on_ground(motion: Motion, clearance: Clearance, ground_velocity: Floats) -> list[Contact]:
    """Returns the contacts of hands, knees, seat and back with the ground. All of them count as bearing."""
    contacts = []
    for part, limb, bone, gap in _gaps(motion, clearance):
        if gap.min() >= NEAR_CM:
            continue
        under = clearance.velocities[:, clearance.bones.index(bone)] + ground_velocity
        velocity = motion.velocity(motion.positions[:, bone]) - under
        is_near = np.minimum(below(gap, NEAR_CM), below(-gap, DEEPEST_CM))
        evidence = np.minimum(is_near, below(np.abs(velocity[:, 2]), CLIMB_CM_S))
        if part == "hand":
            velocity = hand_velocity(motion, clearance, bone, ground_velocity)
        contacts += _contacts(motion, part, limb, bone, velocity, evidence)
    return contacts


def lowest_gap(motion: Motion, clearance: Clearance) -> Floats:
    """Returns the (N,) gap under the lowest of the hands, knees, seat and back."""
    return np.min([np.full(len(motion), np.inf), *(gap for *_, gap in _gaps(motion, clearance))], axis=0)


def _gaps(motion: Motion, clearance: Clearance) -> list[tuple[Part, int, int, Floats]]:
    body, column = motion.body, {bone: at for at, bone in enumerate(clearance.bones)}
    knees = [None if leg.limb.is_straight else leg.limb.chain[leg.limb.middle] for leg in body.legs]
    hips = [column[leg.hip] for leg in body.legs[:2] if leg.hip in column]
    pelvis = body.spine[0]
    chest = body.tree.fork(body.arms[0].root, body.arms[-1].root) if body.arms else pelvis
    gaps: list[tuple[Part, int, int, Floats]] = [
        ("hand", at, arm.end_bone, hand_gap(motion, clearance, arm.end_bone))
        for at, arm in enumerate(body.arms)
        if arm.end_bone in column
    ]
    # The skin of a shin or a thigh reaches to its other end, so those are judged by their joints.
    gaps += [
        ("knee", at, knee, clearance.joint_gaps[:, column[knee]])
        for at, knee in enumerate(knees)
        if knee is not None and knee in column
    ]
    if pelvis in column:
        by_hips = clearance.joint_gaps[:, hips].min(axis=1, initial=np.inf)
        gaps.append(("seat", 0, pelvis, np.minimum(clearance.gaps[:, column[pelvis]], by_hips)))
    if chest != pelvis and chest in column:
        gaps.append(("back", 0, chest, clearance.gaps[:, column[chest]]))
    return gaps


def _contacts(motion: Motion, part: Part, limb: int, bone: int, velocity: Floats, evidence: Floats) -> list[Contact]:
    return [
        Contact(
            part,
            limb,
            bone,
            span,
            np.full(spans.size(span), State.PLANTED),
            flat(velocity[span]),
            confidence(evidence[span]),
        )
        for span in spans.runs(decoded(evidence, motion.rate, CHANGE_S))
    ]


def stays(motion: Motion, clearance: Clearance, ground_velocity: Floats) -> list[Contact]:
    """Returns the spans in which a hand or the seat keeps still. Each may be a hold on something unseen."""
    body, found = motion.body, []
    for at, arm in enumerate(body.arms):
        velocity = hand_velocity(motion, clearance, arm.end_bone, ground_velocity)
        swing = length(motion.velocity(motion.positions[:, arm.root]) - ground_velocity)
        evidence = below(length(velocity), HOLD_CM_S + HOLD_SHARE * swing)
        found += _contacts(motion, "hand", at, arm.end_bone, velocity, evidence)
    velocity = motion.velocity(motion.positions[:, [leg.hip for leg in body.legs[:2]]].mean(axis=1))
    found += _contacts(motion, "seat", 0, body.spine[0], velocity, below(length(velocity), HOLD_CM_S))
    return [replace(each, is_on_ground=False) for each in found]


def is_swung_about(motion: Motion, stay: Contact, foot_speeds: Floats) -> bool:
    """Returns whether the body moves about a still hand as it does only when the hand holds on.

    A walker's hand also stops for a moment in each swing, but then a foot is planted. `foot_speeds` (N,) is the speed
    of the slowest foot.
    """
    if stay.part != "hand":
        return False
    arm = motion.body.arms[stay.limb]
    hand = motion.body.tree.main_chain(arm.end_bone)[:2]
    shoulder, *held = length(np.ptp(motion.positions[stay.span][:, [arm.root, *hand]], axis=0))
    is_needed = np.count_nonzero(foot_speeds[stay.span] > SWINGING_FEET_CM_S) >= motion.samples(UNBORNE_S)
    return bool(is_needed and shoulder > max(SWING_CM, SWING_TIMES * min(held)))


def is_only_support(motion: Motion, stay: Contact, is_unborne: Mask) -> bool:
    """Returns whether the body hangs from a still hand, or sits with dangling feet, while nothing else bears it."""
    body, at = motion.body, motion.positions[stay.span]
    if stay.part == "hand":
        is_posed = at[:, stay.bone, 2] > at[:, body.arms[stay.limb].root, 2] + SWING_CM
    else:
        feet = at[:, [leg.foot for leg in body.legs]]
        dangles = length(np.ptp(feet - at[:, [stay.bone]], axis=0)).max() > SWING_CM
        knees = at[:, [leg.limb.chain[leg.limb.middle] for leg in body.legs], 2].min(axis=1)
        is_posed = dangles & (knees > at[:, stay.bone, 2] - SEAT_CM) & (feet[..., 2].max(axis=1) < knees - SEAT_CM / 2)
    return np.count_nonzero(is_posed & is_unborne[stay.span]) >= motion.samples(UNBORNE_S)


def merged(motion: Motion, leans: list[Contact], holds: list[Contact]) -> list[Contact]:
    """Returns both kinds of contact. A hand that is in both is on the ground, unless the body hangs below it."""

    def overlaps(contact: Contact, others: list[Contact]) -> bool:
        return any(each.bone == contact.bone and spans.shared(each.span, contact.span) for each in others)

    def hangs(hold: Contact) -> bool:
        return bool((motion.center[hold.span, 2] < motion.positions[hold.span, hold.bone, 2] - SWING_CM).any())

    holds = [hold for hold in holds if hangs(hold) or not overlaps(hold, leans)]
    return [*holds, *(lean for lean in leans if not overlaps(lean, holds))]


def with_hand_loads(motion: Motion, clearance: Clearance, contacts: list[Contact]) -> list[Contact]:
    """Returns the contacts, with each hand on the ground bearing only while the body would fall without it."""
    is_needed = np.ones(len(motion), bool)
    for each in contacts:
        if each.part != "hand":
            distance = length(flat(motion.positions[each.span, each.bone] - motion.center[each.span]))
            is_needed[each.span] &= distance > SUPPORT_CM.get(each.part, np.inf)

    def loaded(hand: Contact) -> Contact:
        heights, edge = clearance.joint_gaps[hand.span, clearance.bones.index(hand.bone)], motion.samples(SETTLING_S)
        bearing = is_needed[hand.span] & (heights < np.percentile(heights, LEVEL_PERCENTILE) + PLANTED_BAND_CM)
        bearing[:edge] = bearing[-edge:] = False
        # A hand that never comes to rest only brushes the ground.
        bearing &= np.count_nonzero(length(hand.slip) < HOLD_CM_S) >= motion.samples(UNBORNE_S)
        return replace(hand, states=np.where(bearing, State.PLANTED, State.SWING))

    return [loaded(each) if each.part == "hand" and each.is_on_ground else each for each in contacts]
