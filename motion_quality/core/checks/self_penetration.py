"""A limb or a held thing inside the body, or the body inside a mesh of the scene."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator

import numpy as np

from ..anatomy import overlaps
from ..anatomy.capsules import Capsule
from ..anatomy.overlaps import Pair
from ..anatomy.solids import Solid
from ..body.limbs import Limb
from ..drawing.illustration import MARK_CM, Pen
from ..drawing.sketch import ball
from ..math import spans
from ..subject import Subject
from .base import Check, Hit, need_person, stretches_over

EDGE_SHARE = 0.5  # of the limit; a finding lasts while the overlap is this deep
SEEN_S = 0.09  # a limb that is back out sooner only seems to pass behind the body
AROUND_S = 0.3  # limbs go into a prop this long before and after the trunk does


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    if not (pairs := subject.cached(overlaps.find)) and not overlaps.is_skinned(subject):
        need_person(subject)
    groups: dict[Hashable, list[int]] = {}
    for column, pair in enumerate(pairs):
        groups.setdefault(_parties(subject, pair), []).append(column)
    hits = [hit for columns in groups.values() for hit in _hits(subject, columns, limit)]
    margin = subject.motion.samples(AROUND_S)
    trunks = [(hit.other, spans.widened(hit.span, margin)) for hit in hits if hit.kind == "trunk"]
    for hit in hits:
        if hit.kind == "trunk" or not any(hit.other == prop and spans.shared(hit.span, span) for prop, span in trunks):
            yield hit


def _parties(subject: Subject, pair: Pair) -> Hashable:
    """Pairs with the same parties share a finding: two legs, an arm and the body, or a part and a prop."""
    if not isinstance(pair.obstacle, Capsule | Solid):
        return pair.mover.limb, pair.obstacle.name
    is_arm = pair.mover.limb in subject.body.arms
    return pair.mover.limb if is_arm else frozenset((pair.mover.limb, pair.obstacle.limb))


def _hits(subject: Subject, columns: list[int], limit: float) -> Iterator[Hit]:
    pairs, names = [subject.cached(overlaps.find)[column] for column in columns], subject.clip.skeleton.names
    touching, buried = (depths[:, columns] for depths in subject.cached(overlaps.all_depths))
    shortest = min(math.ceil(SEEN_S * subject.motion.rate), len(touching))
    for span, _ in stretches_over(subject, touching.max(axis=1), EDGE_SHARE * limit):
        row, column = np.unravel_index(np.argmax(buried[span]), buried[span].shape)
        pair, worst, depth = pairs[column], span.start + int(row), float(buried[span].max())
        if depth <= limit or spans.size(span) < shortest:
            continue
        spot, limb, prop = overlaps.spot(subject, pair, worst), pair.mover.limb, None
        if isinstance(pair.obstacle, Capsule | Solid):
            assert spot.other_bone is not None
            bone, other = spot.bone, spot.other_bone
            if _swings_more(subject, pair.obstacle.limb, limb, span):
                bone, other, limb = other, bone, pair.obstacle.limb
            into = names[other]
        else:
            bone, prop = spot.bone, pair.obstacle.name
            into = f"'{prop}'"
        message = f"'{spot.held}' goes" if spot.held else "Goes"
        yield Hit(
            bone,
            span,
            worst,
            depth,
            f"{message} {depth:.1f} cm into {into}",
            limb.chain[limb.upper : limb.end + 1] if limb else (bone,),
            is_fixable=limb is not None,
            kind="" if limb else "trunk",
            other=prop or spot.held,
        )


def _swings_more(subject: Subject, first: Limb | None, second: Limb | None, span: slice) -> bool:
    """Of two legs, the one that swings is at fault."""
    legs: list[Limb | None] = [leg.limb for leg in subject.body.legs]
    if first not in legs or second not in legs:
        return False
    down = subject.feet_down[span].mean(axis=0)
    return bool(down[legs.index(first)] < down[legs.index(second)])


def _columns(subject: Subject, bone: int | None, other: str | None) -> list[int]:
    """Returns the pairs that a finding on this bone is about."""
    limb = next((limb for limb in subject.body.limbs if bone in limb.bones), None)
    pairs = list(enumerate(subject.cached(overlaps.find)))
    in_prop = [(column, pair) for column, pair in pairs if getattr(pair.obstacle, "name", "") == other]
    pairs = in_prop or [(column, pair) for column, pair in pairs if pair.is_within_body]
    return [column for column, pair in pairs if pair.mover.limb == limb or overlaps.is_other_leg(subject, pair, limb)]


def measure(subject: Subject, hit: Hit) -> float:
    columns = _columns(subject, hit.bones[0] if hit.bones else None, hit.other)
    return float(subject.cached(overlaps.all_depths).touching[hit.span][:, columns].max(initial=0))


def illustrate(pen: Pen) -> None:
    subject = pen.subject
    if columns := _columns(subject, pen.bone, pen.finding.other):
        column = columns[int(np.argmax(subject.cached(overlaps.all_depths).touching[pen.worst, columns]))]
        spot = overlaps.spot(subject, subject.cached(overlaps.find)[column], pen.worst)
        pen.draw(ball(spot.center, max(spot.radius, MARK_CM)))
        pen.draw(ball(spot.center, max(pen.finding.value, MARK_CM)), "plain")
        pen.label(spot.center)


CHECK = Check(
    id="self_penetration",
    label="Self Penetration",
    group="Contact",
    traits=("pose_shape",),
    color=(0.98, 0.55, 0.6),
    finds="An arm or what it holds inside the body; a leg inside another; the body inside a mesh of the scene",
    method=(
        "Fills the skin, with its modifiers and shape keys, and measures how deep forearms, hands and lower legs go "
        "into it, less any overlap in the rest pose. Without a skin, it uses the capsules of a slim adult. It counts "
        "once it lasts 0.1 s, and an arm has vanished in the body or a leg is halfway to the middle of another. "
        "A held thing is measured by how much of it is gone. Arms may cross each other. Of two legs, the one that "
        "swings is at fault. Props are the closed meshes of the scene, or those that you chose."
    ),
    false_alarms="Hair, capes and loose clothes that a game simulates; a closed mesh that stands for water or a bush.",
    advice=(
        "Push the limb out. If it happens throughout after a retarget, the two rest poses do not match. Where the "
        "trunk is in a prop, move the prop or the path."
    ),
    unit="cm",
    limit=5.5,
    profile_limits={"game": 7.0, "stylized": 7.5},
    limit_reason="Flesh gives by 2 to 3 cm on each side, and the skin is measured in cells of 2 cm.",
    error_at=12.0,
    detect=detect,
    measure=measure,
    illustrate=illustrate,
    explained_by=("pop", "freeze", "invalid_value", "rotation_flip"),
)
