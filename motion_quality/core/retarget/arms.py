"""Fits the arms to the character's own width: out of its body, and onto what the source's hands touch."""

from __future__ import annotations

from collections.abc import Set

import numpy as np

from ..anatomy import capsules, limb_twist, overlaps
from ..anatomy.overlaps import Pair
from ..body.limbs import Limb
from ..data.clip import Clip
from ..data.hit import Hit
from ..fixes import push_out, spread_twist
from ..fixes.base import Request, Tuning
from ..math import quaternion, signals, spans
from ..math.arrays import Floats, dot, length, unit
from ..motion.motion import Motion
from ..posing import limb_ik, touching
from ..posing.pose import Pose
from ..subject import Subject
from ..touch import anchors, grips, hands, touches
from .pairing import Links

MEETING_CM = (grips.ON_HAND_CM, 15.0)  # between the source's palms: nearer, they meet; further, they do not
BENT_SHARES = (0.75, 0.95)  # of an arm's length; as it reaches further, a push along it would only snap the elbow
SETTLING_S = 0.1  # Gaussian sigma over which a hand comes to rest on the body
TWIST_DEG = 50.0  # a limb shares out a twist from a third of this on


def fitted(source: Subject, draft: Subject, links: Links, turn: Floats) -> Clip:
    """Brings the hands onto the body where the source's rest on it, together where they meet, and out of the trunk."""
    pose, models = Pose(draft, slice(0, len(draft.motion))), [arm.end_bone for arm in hands.arms_of(source)]
    paired = {links[arm.end_bone].source: arm for arm in hands.arms_of(draft) if arm.end_bone in links}
    paired = {hand: arm for hand, arm in paired.items() if hand in models}
    for hand, arm in paired.items():
        _move(pose, arm, _onto_body(source, hand, draft, arm, links))
    meeting, apart = np.zeros(len(pose)), np.zeros((len(pose), 3))
    if len(paired) == 2:
        apart = quaternion.rotate(turn, np.subtract(*(hands.palms(source, hand) for hand in paired)))
        apart /= hands.size_of(source)
        meeting = _meeting(source, length(apart))
        _meet(pose, list(paired.values()), apart, meeting)
    if _out_of_body(pose, meeting) and meeting.any():
        _meet(pose, list(paired.values()), apart, meeting**4)
    return pose.as_clip()


def _move(pose: Pose, arm: Limb, shifts: Floats) -> None:
    if length(shifts).max() > touching.STRAY_CM:
        touching.move_palm(pose, arm, shifts)


def _meeting(source: Subject, gaps: Floats) -> Floats:
    """Returns an (N,) weight that is 1 where the palms meet, and rises on their way there."""
    return _widened(source, 1 - signals.ease(gaps, *MEETING_CM), SETTLING_S)


def _widened(subject: Subject, values: Floats, seconds: float) -> Floats:
    """Returns a smooth curve that is nearly nowhere below these (N,) values."""
    sigma = seconds * subject.motion.rate
    return signals.smooth(signals.moving_max(values, round(2 * sigma)), sigma)


def _meet(pose: Pose, arms: list[Limb], apart: Floats, weights: Floats) -> None:
    """Moves both palms until the first is (N, 3) from the second, in sizes of an adult's hand."""
    palms = [anchors.palm_in(pose.subject, arm.end_bone, pose.world) for arm in arms]
    half = (apart * hands.size_of(pose.subject) - (palms[0] - palms[1])) * weights[:, None] / 2
    _move(pose, arms[0], half)
    _move(pose, arms[1], -half)


def _out_of_body(pose: Pose, meeting: Floats) -> bool:
    """Moves the arms away from the trunk until they are out of it, as one where they meet. Returns whether it did."""
    draft, poses, arms = pose.subject, push_out.posed(pose), hands.arms_of(pose.subject)
    if len(arms) != 2 or not overlaps.is_skinned(draft):
        return False
    within = [pair for pair in draft.cached(overlaps.find) if pair.is_within_body]
    flesh = [pair for pair in within if isinstance(pair.mover, overlaps.Flesh) and not pair.mover.is_held]
    pairs = [[pair for pair in flesh if pair.mover.limb == arm] for arm in arms]
    if not all(pairs):
        return False
    at, hips = poses.positions, poses.positions[:, draft.body.spine[0]]
    trunk = unit(at[:, [arm.root for arm in arms]].mean(axis=1) - hips)
    wrists = at[:, [arm.end_bone for arm in arms]]
    forearms = (wrists + at[:, [arm.chain[arm.middle] for arm in arms]]) / 2
    ways = forearms + meeting[:, None, None] * (wrists.mean(axis=1, keepdims=True) - forearms) - hips[:, None]
    ways = unit(draft.motion.smooth(ways - dot(ways, trunk[:, None])[..., None] * trunk[:, None], SETTLING_S))
    # An arm whose middle is outside still shows as lying on the body.
    pressing = max(part.radius for part in capsules.of_body(draft) if part.limb in arms and part.part == 1)
    slopes = np.stack([_way_out(draft, of_arm, poses, pressing) for of_arm in pairs], axis=1)
    ways += slopes + meeting[:, None, None] * (slopes.mean(axis=1, keepdims=True) - slopes)
    lines = wrists - at[:, [arm.root for arm in arms]]
    straight = signals.ease(length(lines) / (arms[0].length * draft.body.scale), *BENT_SHARES)
    ways = unit(ways - (straight * dot(ways, unit(lines)))[..., None] * unit(lines))
    for done in range(push_out.ROUNDS):
        needed = [
            push_out.needed_push(draft, pairs[side], poses, draft.clip.frames, ways[:, side], pressing)
            for side in range(2)
        ]
        needed = [np.nan_to_num(cm, posinf=0) for cm in needed]  # what no push frees is left to the report
        if np.max(needed) < touching.STRAY_CM:
            return done > 0
        for side, arm in enumerate(arms):
            distances = _widened(draft, np.maximum(needed[side], meeting * needed[1 - side]), push_out.SMOOTHING_S)
            by, line = ways[:, side] * distances[:, None], limb_ik.end_of(pose, arm) - pose.world(arm.root)[0]
            swing = unit(line + by) * length(line)[:, None] - line
            push_out.push_limb(pose, arm, by + straight[:, [side]] * (swing - by), np.ones(len(pose)))
        poses = push_out.posed(pose)
    return True


def _way_out(draft: Subject, pairs: list[Pair], poses: Motion, step: float) -> Floats:
    """Returns the (N, 3) direction in which an arm's overlap falls, or zero where it has none."""

    def depths(shift: Floats) -> Floats:
        shifts = np.tile(shift, (len(poses), 1))
        return overlaps.depths(draft, pairs, poses, draft.clip.frames, shifts).touching.max(axis=1)

    slopes = np.stack([depths(-axis) - depths(axis) for axis in step * np.eye(3)], axis=1) / step
    return draft.motion.smooth(slopes, 2 * SETTLING_S)


def _onto_body(source: Subject, hand: int, draft: Subject, arm: Limb, links: Links) -> Floats:
    """Returns the (N, 3) shift that closes the gap to the part of the body on which the source's hand rests."""
    shifts = np.zeros((len(draft.motion), 3))
    for touch in touches.find(source) if draft.body.is_humanoid else ():
        if touch.hand != hand or not touch.anchor.capsules:
            continue
        for anchor in draft.cached(touches.parts_of_body):
            if anchor.carrier in links and links[anchor.carrier].nearest == touch.anchor.carrier:
                gaps, away = touches.gaps_to_body(draft, arm.end_bone, anchor.capsules)
                gaps = np.maximum(gaps - touches.ON_BODY_CM * hands.size_of(draft), 0)
                weights = draft.motion.smooth(spans.to_mask([touch.span], len(gaps)).astype(float), SETTLING_S)
                shifts -= away * (gaps * weights)[:, None]
    return shifts


def untwisted(draft: Subject, free: Set[int]) -> Clip:
    """Shares the twist of each hand and foot among the bones above it. A rig does that for bones that are not free."""
    segments = [segment for segment in draft.cached(limb_twist.find) if free >= {*segment.bones, *segment.helpers}]
    segments = [segment for segment in segments if not segment.is_upper or segment.twist_bones]
    if not segments:
        return draft.clip
    hit = Hit(None, slice(0, len(draft.motion)), 0, 0.0, "", tuple(segment.bones[0] for segment in segments))
    return spread_twist.plan(draft, Request(hit, Tuning(), limit=TWIST_DEG)).as_clip()
