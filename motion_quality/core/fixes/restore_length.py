"""Gives stretched bones their length back."""

from __future__ import annotations

import numpy as np

from ..math.arrays import Floats, length, unit
from ..measures import bone_lengths
from ..posing import limb_ik, planting
from ..posing.pose import Pose
from ..subject import Subject
from .base import Fix, Request, blended

STOOD_CM = 1.0  # a foot that a stretch leaves further off the ground did not stand there because of it


def restore(pose: Pose, bone: int, shares: Floats) -> None:
    """Takes these (n,) shares of its error out of the joint's distance from its parent."""
    position, rotation = pose.local(bone)
    error = pose.subject.cached(bone_lengths.errors)[bone][pose.window]
    pose.set_local(bone, position - unit(position) * (error * shares)[:, None], rotation)


def plan(subject: Subject, request: Request) -> Pose:
    hit, tree = request.hit, subject.body.tree
    window, fade = blended(subject, hit.span, request.tuning.blend)
    pose, legs = Pose(subject, window), subject.body.legs
    ankles = [limb_ik.end_of(pose, leg.limb) for leg in legs]
    for bone in subject.cached(bone_lengths.errors):
        if bone in hit.bones or (hit.faults and hit.bone in tree.lineage(bone)):
            restore(pose, bone, fade)
    pose.mends = hit.faults
    # A leg may have stretched to reach the ground, or have pushed its foot off it.
    wanted = {}
    for foot, (leg, was) in enumerate(zip(legs, ankles, strict=True)):
        is_moved = (length(limb_ik.end_of(pose, leg.limb) - was) > STOOD_CM) & subject.feet_down[window, foot]
        off = (subject.soles[foot].height - subject.ground.under[:, foot])[window][is_moved]
        lift = (limb_ik.end_of(pose, leg.limb) - was)[is_moved, 2]
        if len(off) and np.abs(off).mean() < np.abs(off + lift).mean():
            wanted[foot] = was
    planting.keep_planted(pose, wanted, {foot: limb_ik.planted(pose, foot) for foot in wanted}, fade)
    return pose


FIX = Fix(
    id="restore_length",
    label="Restore Length",
    does="Give the bone its length back",
    method=(
        "Moves the joint along its bone to the true distance. In a scene, a keyed scale that is at fault gets its "
        "usual value instead. A foot that stood on the ground only thanks to the stretch stays there."
    ),
    checks=("bone_stretch",),
    plan=plan,
    rank=lambda _subject, _check, hit: None if hit.kind == "proportions" else 1,
    can_skip=True,
    adds_up=False,
)
