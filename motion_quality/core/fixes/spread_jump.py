"""Remove Pop's second plan, for a jump in which several bones make up for each other or a foot is planted."""

from __future__ import annotations

from ..math import spans
from ..posing import jumps
from ..posing.pose import Pose
from ..subject import Subject
from .base import BLENDS_S, CannotFix, Request, blended

ONE_SIDED_TIMES = 1.5  # of the blend; a leg may be free to take the jump on only one side of it
FEWEST_SOUND_SAMPLES = 4  # around the jump, to show the motion that it interrupts


def plan(subject: Subject, request: Request) -> Pose:
    hit, tree = request.hit, subject.body.tree
    blend = request.tuning.blend
    if any(set(tree.lineage(leg.foot)).intersection(hit.bones) for leg in subject.body.legs):
        blend = min(ONE_SIDED_TIMES * blend, BLENDS_S[1])
    pose = Pose(subject, blended(subject, hit.span, blend)[0])
    if not request.is_flagged or len(pose) < spans.size(hit.span) + FEWEST_SOUND_SAMPLES:
        raise CannotFix("There is too little motion around the pop to spread it over")
    for top in (bone for bone in hit.bones if set(hit.bones).isdisjoint(tree.lineage(bone)[1:])):
        if set(tree.carriers).isdisjoint(hit.bones) or top == min(hit.bones):
            jumps.spread(pose, top, hit.span)
    pose.exact.update(hit.bones)
    pose.remark = "spread the jump of all that it carries"
    return pose
