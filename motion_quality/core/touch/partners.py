"""The other characters of a scene, as capsules and hands in the terms of this one's `Motion`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from ..anatomy import capsules
from ..anatomy.capsules import Line, PartnerCapsule
from ..body.limbs import Limb
from ..config.settings import Settings
from ..data.clip import Clip
from ..data.scenery import Path
from ..math import rigid
from ..math.arrays import flat, length
from ..subject import Subject
from . import hands

SAME_PLACE_CM = 15.0  # between two pelvises, seen from above; no two people stand this near
SAME_LEVEL_CM = 40.0  # a pelvis that is this much higher belongs to a rider, or to someone who is lifted


@dataclass(frozen=True, eq=False)
class Partner:
    name: str
    span: slice  # the samples of this clip for which its poses are known
    capsules: list[PartnerCapsule]
    palms: dict[str, Path]  # by the hand's bone, in the clip's space
    is_double: bool = False  # it stands inside this character, as the source of a retarget does


# Without the clips themselves, so that those can be freed. A partner stays the same through all fixes of a take.
_known: WeakKeyDictionary[Clip, Partner | None] = WeakKeyDictionary()


def find(subject: Subject) -> list[Partner]:
    """The characters that share the scene with this one."""
    return [each for each in subject.cached(_all) if not each.is_double]


def doubles(subject: Subject) -> list[str]:
    """The names of the armatures that are taken for other versions of this character."""
    return [each.name for each in subject.cached(_all) if each.is_double]


def trunk_of_creature(subject: Subject) -> Line:
    """The line from the hips to the shoulders of a body that has no capsules for its trunk."""
    body, at = subject.body, subject.motion.positions
    front = [limb.root for limb in body.limbs[2:4]] or [body.spine[len(body.spine) // 2]]
    return at[:, [limb.root for limb in body.limbs[:2]]].mean(axis=1), at[:, front].mean(axis=1)


def parts_of(subject: Subject) -> list[tuple[int, Limb | None, float, Line]]:
    """Returns the bone, limb, radius and line of each capsule of the body, which always include a trunk."""
    every = subject.cached(capsules.of_body)
    parts = [(part.bone, part.limb, part.radius, capsules.line_of(subject, part, subject.motion)) for part in every]
    if all(part.limb for part in every):
        parts.append((subject.body.spine[0], None, capsules.TRUNK_CM, trunk_of_creature(subject)))
    return parts


def _all(subject: Subject) -> list[Partner]:
    found = []
    for clip in subject.clip.partners if subject.body.legs else ():
        if clip not in _known:
            _known[clip] = _in_clip_space(clip)
        span = subject.clip.span(clip.frames[0], clip.frames[-1])
        if (partner := _known[clip]) and span.stop > span.start:
            own = [_placed(subject, each) for each in partner.capsules]
            is_double = subject.motion.overall(("double", clip.armature), partial(_is_double, subject, own, span))
            found.append(replace(partner, span=span, capsules=own, is_double=is_double))
    return found


def _in_clip_space(clip: Clip) -> Partner | None:
    """None for an armature without legs, such as that of a prop or a camera."""
    other = Subject(clip, Settings())
    body, motion, names = other.body, other.motion, clip.skeleton.names
    if not body.legs:
        return None

    shapes = [
        PartnerCapsule(
            clip.armature,
            names[bone],
            "trunk" if limb is None else "arm" if limb in body.arms else "leg",
            radius / body.scale,
            clip.frames,
            (motion.to_clip_points(line[0]), motion.to_clip_points(line[1])),
        )
        for bone, limb, radius, line in parts_of(other)
    ]
    palms = {}
    for hand in (arm.end_bone for arm in hands.arms_of(other)):
        places = motion.to_clip_points(hands.palms(other, hand))
        palms[names[hand]] = Path(clip.frames, rigid.matrices(places, clip.rotations[:, hand]))
    return Partner(clip.armature, slice(0, 0), shapes, palms)


def _placed(subject: Subject, capsule: PartnerCapsule) -> PartnerCapsule:
    start, end = (subject.motion.from_clip_points(each) for each in capsule.line)
    return replace(capsule, radius=capsule.radius * subject.body.scale, line=(start, end))


def _is_double(subject: Subject, others: list[PartnerCapsule], span: slice) -> bool:
    """Takes that were imported onto one spot start inside each other, and a retarget's source stays inside."""
    trunk = [each for each in others if each.kind == "trunk"]
    starts = [each.line_at(subject.clip.frames[span])[0] for each in trunk if each.bone == trunk[0].bone]
    apart = np.mean(starts, axis=0) - trunk_of_creature(subject)[0][span]
    is_inside = (length(flat(apart)) < SAME_PLACE_CM) & (np.abs(apart[:, 2]) < SAME_LEVEL_CM)
    return bool((span.start == 0 and is_inside[0]) or 2 * is_inside.sum() > len(subject.motion))
