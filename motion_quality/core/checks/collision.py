"""Two characters inside each other."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..anatomy import capsules
from ..drawing.illustration import Pen
from ..drawing.sketch import ball, joined
from ..math import spans
from ..math.arrays import Floats
from ..subject import Subject
from ..touch import collisions
from ..touch.collisions import Overlap
from .base import Check, Hit, need_legs, stretches_over

INSIDE_SHARE = 0.5  # of the thicker part's radius; until the other's bone is that deep in it, they only press
AROUND_S = 0.3  # limbs tangle this long before and after two trunks do


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    if subject.clip.partners:
        need_legs(subject)
    every = collisions.find(subject)
    for name in dict.fromkeys(each.other.name for each in every):
        own = [each for each in every if each.other.name == name]
        trunks = list(_hits(subject, [e for e in own if not e.limb and e.other.kind == "trunk"], limit, []))
        explained = [spans.widened(hit.span, subject.motion.samples(AROUND_S)) for hit in trunks]
        yield from trunks
        yield from _hits(subject, [e for e in own if not e.limb and e.other.kind != "trunk"], limit, explained)
        for limb in subject.body.limbs:
            yield from _hits(subject, [each for each in own if each.limb == limb], limit, explained)


def _hits(subject: Subject, overlaps: list[Overlap], limit: float, explained: list[slice]) -> Iterator[Hit]:
    if not overlaps:
        return
    depths = np.array([each.depths for each in overlaps])
    pressing = np.array([_pressing(each) for each in overlaps])[:, None]
    inside = np.where(depths > pressing, depths, 0)
    for span, _ in stretches_over(subject, depths.max(axis=0), limit):
        if any(spans.shared(span, each) for each in explained):
            continue
        overlap = overlaps[int(np.argmax((inside if inside[:, span].any() else depths)[:, span].max(axis=1)))]
        sizes = collisions.confirmed(subject, overlap, span)
        if sizes.max() > max(limit, _pressing(overlap)):
            yield _hit(subject, overlap, span, span.start + int(np.argmax(sizes)), float(sizes.max()))


def _pressing(overlap: Overlap) -> float:
    """The deepest overlap that is still a hug or a hold."""
    thin, thick = sorted((overlap.radius, overlap.other.radius))
    if not overlap.limb and overlap.other.kind == "trunk":
        return INSIDE_SHARE * (thin + thick)
    return thin + INSIDE_SHARE * thick


def _hit(subject: Subject, overlap: Overlap, span: slice, worst: int, depth: float) -> Hit:
    limb, other = overlap.limb, overlap.other
    if limb:
        kind, message = "limb", f"Goes {depth:.1f} cm into {other.bone} of '{other.name}'"
    elif other.kind == "trunk":
        both = f"'{subject.clip.armature}' and '{other.name}'"
        kind, message = "trunk", f"{both} go {depth:.1f} cm into each other, so their paths must change"
    else:
        kind, message = "passive", f"{other.bone} of '{other.name}' goes {depth:.1f} cm into it; fix that character"
    bones = limb.chain[limb.upper : limb.end + 1] if limb else (overlap.bone,)
    return Hit(overlap.bone, span, worst, depth, message, bones, kind=kind, other=other.name, other_bone=other.bone)


def measure(subject: Subject, hit: Hit) -> float:
    own = (each for each in collisions.find(subject) if each.bone in hit.bones)
    return max((float(each.depths[hit.span].max()) for each in own), default=0.0)


def illustrate(pen: Pen) -> None:
    own = (e for e in collisions.find(pen.subject) if e.bone == pen.bone and e.other.name == pen.finding.other)
    if overlap := max(own, key=lambda each: float(each.depths[pen.worst]), default=None):
        rows = [pen.worst]
        line = overlap.line[0][rows], overlap.line[1][rows]
        points: Floats = np.concatenate(capsules.nearest(line, overlap.other.line_at(pen.subject.clip.frames[rows])))
        pen.draw(ball(points[0], overlap.radius))
        pen.draw(ball(points[1], overlap.other.radius), "plain")
        pen.draw(joined(points), "true")
        pen.label(points[0])


CHECK = Check(
    id="collision",
    label="Collision",
    group="Contact",
    traits=("pose_shape", "encounter"),
    color=(0.55, 0.3, 0.15),
    finds="Two characters of a scene that pass through each other, or a limb of one inside the other",
    method=(
        "Gives both capsules that fit the skin or else a slim adult. Where both have a skin, that confirms an "
        "overlap and gives its size. Two trunks count once they are halfway into each other, and a limb once its "
        "bone is halfway to the other part's middle, so that a hug or a dance hold passes. Arms are judged only "
        "against a trunk or a head. An armature that starts inside this one, or stays there, is taken for "
        "another version of it."
    ),
    false_alarms="Loose clothes and armor that the skin includes; takes that share a scene but not a shot.",
    advice="Push the limb out. Where the trunks meet, move one character's path or change its timing.",
    unit="cm",
    limit=5.5,
    profile_limits={"game": 7.5, "stylized": 9.0},
    limit_reason="Flesh gives by 2 to 3 cm on each side, and capsules are only so near to a body.",
    error_at=12.0,
    detect=detect,
    measure=measure,
    illustrate=illustrate,
    explained_by=("pop", "invalid_value", "rotation_flip"),
)
