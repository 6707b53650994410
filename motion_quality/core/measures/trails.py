"""The points that the eye follows, and the trails that they leave."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..body import names
from ..body.limbs import Limb
from ..math import kinematics, quaternion
from ..math.arrays import Floats, length
from ..subject import Subject, cached

PROP_SHARE = 0.7  # of the arm's length; fingers end nearer to the wrist than this, and so does a cup

Part = Literal["hips", "head", "hand", "foot", "prop"]  # each may carry those after it


@dataclass(frozen=True, eq=False)
class Trail:
    part: Part
    bone: int
    points: Floats  # (N, 3) in the space of `Motion`
    limb: Limb | None = None
    prop: str | None = None  # the name of the object whose tip it is


@cached
def find(subject: Subject) -> list[Trail]:
    """Returns the trails of the hips, the head, the hands, the feet and the tips of long props, in that order."""
    motion, body = subject.motion, subject.body
    hips, head = body.tree.members[0], body.spine[-1]
    trails = [] if body.is_arms_only else [Trail("hips", hips, motion.positions[:, hips])]
    if head != hips and not body.is_arms_only:
        trails.append(Trail("head", head, motion.place(head, motion.tips[head] / 2)))
    trails += [Trail("hand", arm.end_bone, end_of(subject, arm), arm) for arm in body.arms]
    trails += [Trail("foot", leg.limb.end_bone, end_of(subject, leg.limb), leg.limb) for leg in body.legs]
    for arm in body.arms:
        wrist = motion.positions[0, arm.end_bone]
        tips = [(bone, motion.place(bone, tip), name) for bone, tip, name in _tips_in_hand(subject, arm)]
        tips = [tip for tip in tips if length(tip[1][0] - wrist) > PROP_SHARE * arm.length * body.scale]
        if tips and arm.end < len(arm.chain):
            bone, points, name = max(tips, key=lambda tip: length(tip[1][0] - wrist))
            trails.append(Trail("prop", bone, points, arm, name))
    return trails


def of(subject: Subject, bone: int | None, is_prop: bool) -> Trail:
    """Returns the trail of a finding. A hand that holds a prop has two."""
    fitting = [trail for trail in find(subject) if trail.bone == bone] or find(subject)
    return fitting[-1 if is_prop else 0]


def end_of(subject: Subject, limb: Limb) -> Floats:
    """Returns the (N, 3) ankle or wrist, or the tip of a limb that has neither."""
    motion = subject.motion
    if limb.end < len(limb.chain):
        return motion.positions[:, limb.end_bone]
    return motion.place(limb.end_bone, motion.tips[limb.end_bone])


def _tips_in_hand(subject: Subject, arm: Limb) -> Iterator[tuple[int, Floats, str | None]]:
    """Yields the far end of each object and bone that a hand carries: its bone, its place on that, and its name."""
    motion, scenery, skin = subject.motion, subject.clip.scenery, subject.skin_points
    held = [bone for bone in motion.parents if arm.end_bone in kinematics.lineage(subject.effective_parents, bone)]
    shaped = set()
    for item in scenery.items if scenery else ():
        if item.shape and item.carrier in held and len(item.path.frames) == 1:
            matrix = item.path.matrices[0]
            points = (item.shape.points @ matrix[:3, :3].T + matrix[:3, 3]) * subject.body.scale
            shaped.add(item.carrier)
            yield item.carrier, points[np.argmax(length(points))], item.name
    for bone in (bone for bone in held if bone not in shaped):
        points = skin.local[skin.owners == bone, 0] if skin else motion.tips[[bone]]
        name = subject.clip.skeleton.names[bone]
        if len(points) and not names.suggests(name, names.FINGER | {"palm"}):
            yield bone, points[np.argmax(length(points))], name


def against_body(subject: Subject, trail: Trail, sample: int) -> Floats:
    """Returns the (N, 3) trail as it would be if the hips stood as they do on this sample."""
    motion, hips = subject.motion, subject.body.tree.members[0]
    local = quaternion.unrotate(motion.rotations[:, hips], trail.points - motion.positions[:, hips])
    return motion.positions[sample, hips] + quaternion.rotate(motion.rotations[sample, hips], local)
