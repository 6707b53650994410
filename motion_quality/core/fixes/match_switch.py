"""Matches the controls that take over at a switch to the pose from before it."""

from __future__ import annotations

from ..data.cures import Matching
from ..measures import joins
from ..posing.pose import Pose
from ..subject import Subject
from .base import Fix, Request


def plan(subject: Subject, request: Request) -> Pose:
    hit, body, names = request.hit, subject.body, subject.clip.skeleton.names
    moved = set[str]().union(*(fault.moves for fault in hit.faults))
    toes = (leg.toe for leg in body.legs if leg.toe is not None)
    bones = sorted(bone for bone in {*body.main_bones, *toes, *hit.bones} if names[bone] in moved)
    still = {above for bone in bones for above in subject.motion.lineage(bone) if names[above] not in moved}
    keeps_ends = bool(subject.cycle or subject.cached(joins.find))
    pose = Pose(subject, hit.span)
    pose.cure = Matching(
        hit.faults, tuple(bones), tuple(still), subject.motion.samples(request.tuning.blend), keeps_ends
    )
    pose.exact.update(bones)
    pose.remark = "matched the pose on the frame of the switch"
    return pose


FIX = Fix(
    id="match_switch",
    label="Match Switch",
    does="Key the controls that take over so that the pose does not jump at the switch",
    method=(
        "Finds the controls that the switch brings into play or moves to another space, or the prop that changes "
        "hands, and keys them on both sides of it. They keep the match while they hold still, and then go on to their "
        "next key. If a constraint leaves them no say after the switch, they are matched before it instead."
    ),
    checks=("pop",),
    plan=plan,
    rank=lambda _subject, _check, hit: -1 if hit.faults else None,
    sole_kind="prop",
    takes_range=False,
    is_comparable=False,
)
