"""Tells a sharp change in a trail that something causes, such as a landing or a blow, from one in free air."""

from __future__ import annotations

import numpy as np

from ..body import names
from ..body.limbs import Limb
from ..math import spans
from ..math.arrays import Floats, length
from ..subject import Subject
from ..touch import hands, touches
from . import trails, visibility
from .trails import Trail

IMPACT_S = 0.07  # the body feels a contact this long before and after it begins or ends
# From a point to what it touches: about the flesh around it, or a hand's length.
REACH_CM = {"hips": 30.0, "head": 25.0, "hand": 15.0, "foot": 15.0, "prop": 10.0}
STRIKE_CM = 18.0  # a frame, which is 5.4 m/s; only a blow or a throw is as fast
STRIKE_FRAMES = 3  # a blow is over by then; a move that keeps its speed for longer is a linear one
STRIKE_GAIN = 1.5  # times its speed that much earlier: a blow gathers speed to its end, and a linear move does not
NAMED_SHARE = 0.5  # of its top speed: in a clip that is named for a blow, such a move is that blow
# A clip that is named so has a target or an attacker that is not in the file.
BLOW_WORDS = frozenset(
    {"attack", "attacking", "punch", "jab", "kick", "slash", "slice", "chop", "stab", "strike", "smash", "melee"}
    | {"shoot", "shooting", "fire", "recoil", "hit", "hurt", "damage", "impact", "parry"}
)


def is_named_for_a_blow(subject: Subject) -> bool:
    return any(names.suggests(title, BLOW_WORDS) for title in (subject.clip.action, subject.clip.title))


def is_strike(subject: Subject, trail: Trail, sample: int) -> bool:
    """Returns whether a blow ends or starts here. It is a flash, gathers speed to its end, or names the clip."""
    stride = visibility.frame_stride(subject.motion.rate)
    speeds = length(trail.points[stride:] - trail.points[:-stride])
    before, after = speeds[sample - stride :: -stride], speeds[sample + 1 :: stride]
    moving = (before if before[0] > after[0] else after)[: STRIKE_FRAMES + 1]  # from the break outward
    speed, is_brief = moving[0], len(moving) <= STRIKE_FRAMES or moving[0] > STRIKE_GAIN * moving[-1]
    is_gaining = before[0] > after[0] and len(moving) > STRIKE_FRAMES and bool(np.all(np.diff(moving) < 0))
    return bool(
        (is_brief and (speed > STRIKE_CM or is_gaining))
        or (is_named_for_a_blow(subject) and speed > NAMED_SHARE * speeds.max())
    )


def is_striking(subject: Subject, limb: Limb, span: slice) -> bool:
    """Returns whether the clip is named for a blow, and this limb is the one that moves furthest in a frame there."""
    if not is_named_for_a_blow(subject):
        return False
    speeds = {other: length(np.diff(trails.end_of(subject, other), axis=0)) for other in subject.body.limbs}
    fastest = max(speeds, key=lambda other: speeds[other].max())
    return fastest == limb and bool(speeds[limb][span].max(initial=0) > NAMED_SHARE * speeds[limb].max())


def meets_ground(subject: Subject, trail: Trail, span: slice) -> bool:
    """Returns whether the point is on the ground or on a support at some time of the span."""
    if not subject.has_floor:
        return False
    span = spans.widened(span, subject.motion.samples(IMPACT_S))
    bones = trail.limb.bones if trail.limb else (trail.bone,)
    if any(contact.bone in bones and spans.shared(contact.span, span) for contact in subject.contacts):
        return True
    floor = subject.ground.floor
    heights = trail.points[span, 2] - (floor.level - floor.thickness)
    return bool(heights.min() < REACH_CM[trail.part])


def is_down(subject: Subject, span: slice) -> bool:
    """Returns whether the hips or the head are on the ground, as in a fall."""
    return any(meets_ground(subject, trail, span) for trail in trails.find(subject) if not trail.limb)


def changes_support(subject: Subject, span: slice) -> bool:
    """Returns whether any part of the body lands or lifts off within the span."""
    span, count = spans.widened(span, subject.motion.samples(IMPACT_S)), len(subject.motion)
    edges = (edge for contact in subject.contacts for edge in (contact.span.start, contact.span.stop))
    return any(0 < edge < count and span.start <= edge <= span.stop for edge in edges)


def touches_something(subject: Subject, trail: Trail, sample: int) -> bool:
    """Returns whether the point is at a prop or a partner on this sample, or a hand at its own body."""
    point, reach = trail.points[sample], REACH_CM[trail.part]
    if trail.part == "hand":
        reach *= hands.size_of(subject)
    if _is_at_scenery(subject, point, sample, reach):
        return True
    if trail.part != "hand" or trail.limb not in hands.arms_of(subject):
        return False
    now = slice(sample - 1, sample + 2)
    if any(trail.bone == touch.hand and spans.shared(touch.span, now) for touch in touches.find(subject)):
        return True
    others = (hands.palms(subject, arm.end_bone)[sample] for arm in hands.arms_of(subject) if arm != trail.limb)
    return any(length(palm - hands.palms(subject, trail.bone)[sample]) < reach for palm in others)


def _is_at_scenery(subject: Subject, point: Floats, sample: int, reach: float) -> bool:
    clip, frame = subject.clip, subject.clip.frames[[sample]]
    point, reach = subject.motion.to_clip_points(point), reach / subject.body.scale
    for partner in clip.partners:
        joints = partner.positions[partner.span(frame[0], frame[0])][:, list(partner.skeleton.deforms)]
        if (length(joints - point) < 2 * reach).any():  # the partner has flesh around its joints too
            return True
    props = clip.scenery.props if clip.scenery else ()
    return any(prop.depths(frame, point[None, None], reach)[0, 0] > -reach for prop in props)
