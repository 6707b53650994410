"""Takes another body's location keys out of a retarget."""

from __future__ import annotations

import numpy as np

from ..math.arrays import TINY, UP, Floats, length, unit
from ..measures import bone_lengths
from ..posing import planting, supports
from ..posing.pose import Pose
from ..subject import Subject
from .base import CannotFix, Fix, Request

SLIDE_CM = 0.5  # a footfall that slides by less is left alone


def plan(subject: Subject, _request: Request) -> Pose:
    if not (offsets := subject.cached(bone_lengths.foreign_offsets)):
        raise CannotFix("The joints lie where the rest pose has them")
    pose, tree = Pose(subject, slice(0, len(subject.motion))), subject.body.tree
    for bone, offset in offsets.items():
        position, rotation = pose.local(bone)
        sizes = length(position)[:, None]  # a joint that also moves on its parent keeps that, in proportion
        share = float(length(np.median(position, axis=0) - offset)) / max(float(np.median(sizes)), TINY)
        back: Floats = unit(position - offset) * sizes * share if np.median(sizes) > TINY else position - offset
        pose.set_local(bone, back, rotation)
    pose.remark = f"moved {len(offsets)} joints back"
    if subject.body.legs:
        ratio = _leg_length(pose) / _leg_length(Pose(subject, pose.window))
        assert subject.clip.scenery
        origin = subject.motion.from_clip_points(subject.clip.scenery.origin.at(subject.clip.frames)[:, :3, 3])
        for bone in dict.fromkeys((supports.traveling_root(subject), tree.members[0])):
            pose.set_world(bone, origin + ratio * (subject.motion.positions[:, bone] - origin), pose.world(bone)[1])
        _stand(pose)
        pose.remark += f", and scaled the travel to {ratio:.0%}"
    pose.exact.update(subject.body.main_bones)
    return pose


def _leg_length(pose: Pose) -> float:
    limbs = [leg.limb for leg in pose.subject.body.legs]
    links = (pose.local(bone)[0] for limb in limbs for bone in limb.chain[limb.upper + 1 : limb.end + 1])
    return sum(float(np.median(length(link))) for link in links) or 1.0


def _lowest(subject: Subject) -> Floats:
    return np.stack([sole.height for sole in subject.soles], axis=1)


def _stand(pose: Pose) -> None:
    """Puts the feet as high as they stood, and holds them, since other proportions take other steps."""
    subject = pose.subject
    if subject.is_off_the_floor or not subject.feet_bearing.any():
        return
    rise = np.median((_lowest(subject) - _lowest(subject.edited(pose.as_clip())))[subject.feet_bearing])
    pose.shift_body(np.tile(rise * UP, (len(pose), 1)))
    draft = subject.edited(pose.as_clip())
    feet, planted = supports.feet(draft), Pose(draft, pose.window)
    errors = [planting.slides(foot, planting.loaded_slip(foot), SLIDE_CM) for foot in feet]
    if not supports.is_carried(draft) and np.any(errors):
        planting.plant(planted, feet, errors)
        for bone in planted.edited:
            pose.set_local(bone, *planted.local(bone))


FIX = Fix(
    id="restore_proportions",
    label="Restore Proportions",
    does="Take another body's location keys out, and match the stride to this one's legs",
    method=(
        "Moves each joint back to where the rest pose has it on its parent. The body's travel and height are scaled "
        "as the legs' length is, and the footfalls are then held. No other joint turns."
    ),
    checks=("bone_stretch",),
    plan=plan,
    rank=lambda _subject, _check, hit: 0 if hit.kind == "proportions" else None,
    is_local=False,
    is_comparable=False,  # the old poses are those of another body
    keeps_touches=False,
    takes_range=False,
)
