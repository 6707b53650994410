"""A part of the body under the ground."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..contact.sole_shape import THICKNESS_CM
from ..contact.soles import BALL, HEEL, TOE
from ..drawing import illustration
from ..math import derived, spans
from ..math.arrays import Floats
from ..measures.height import sits_on_the_floor_level
from ..subject import Subject
from .base import JOLT_S, Check, Hit, asking, need_floor, need_samples, reaches

HEEL_ALLOWANCE_CM = 1.5  # the heel's place is inferred, and a real one is rounded
ANKLE_CM = 7.0  # a flat foot's ankle is at most this far above its ball
TOE_ALLOWANCE_CM = 2.0  # real toes bend against the ground more than captured ones do
EDGE_SHARE = 0.5  # a finding reaches as far as the depth stays above this share of the limit
PAUSE_S = 0.1  # a shorter break does not end a finding
RAISED_CM = 17.5  # soles that stand higher are on something, and the floor says nothing
SKIN_ROOM_CM = 2.5  # a skin that stands higher has a floor offset, and its dips show once that is mended
SHORTEST_S = 0.04  # a briefer dip is the give of an impact


def detect(subject: Subject, limit: float, causes: list[Hit]) -> list[Hit]:
    need_floor(subject)
    if subject.settings.floor is None and not subject.terrain.surfaces and not subject.character_floor:
        need_samples(subject, 3)  # to infer the floor from
    if subject.is_off_the_floor:
        return []
    hits = list(_hits(subject, limit, causes))
    if hits and not subject.answer and (subject.is_footing_open or sits_on_the_floor_level(subject).any()):
        whole = spans.hull(hit.span for hit in hits)
        bones = tuple(dict.fromkeys(bone for hit in hits for bone in hit.bones))
        hit = replace(max(hits, key=lambda hit: hit.value), span=whole, bones=bones)
        return [asking(hit, ("air", "carried"), is_open=True)]
    if subject.answer:
        return hits
    return [asking(hit, ("air", "carried", "stairs")) if hit.bone is None else hit for hit in hits]


def _hits(subject: Subject, limit: float, causes: list[Hit]) -> Iterator[Hit]:
    motion, names = subject.motion, subject.clip.skeleton.names
    bones, parts, depths = subject.cached(_depths)
    deepest = depths.max(axis=1)
    # A stray pose must not lend its depth to the frames around it.
    jolts = [hit.span for hit in causes if hit.is_sudden and reaches(subject, hit, subject.body.tree.members[:1])]
    calm = np.where(
        spans.to_mask((spans.widened(each, motion.samples(JOLT_S)) for each in jolts), len(motion)), 0, deepest
    )
    for run in spans.runs(spans.close_gaps(deepest > EDGE_SHARE * limit, motion.samples(PAUSE_S))):
        if np.count_nonzero(calm[run] > limit) < min(motion.samples(SHORTEST_S), len(motion)):
            continue
        worst = run.start + int(np.argmax(calm[run]))
        bone, depth = bones[np.argmax(depths[worst])], float(deepest[worst])
        # Once something is under, every dip shows how much of the body went down, wherever height zero lies.
        under = subject.cached(_dips)[2][run].max(axis=0) > max(limit, depth / 2)
        shown = tuple(dict.fromkeys(int(each) for each in bones[under]))
        if len(set(parts[under])) > 1 or not subject.body.legs:
            yield Hit(None, run, worst, depth, f"Sinks {depth:.1f} cm into the ground, deepest at {names[bone]}", shown)
        else:
            yield Hit(int(bone), run, worst, depth, f"Goes {depth:.1f} cm into the ground", shown)


def measure(subject: Subject, hit: Hit) -> float:
    bones, _, depths = subject.cached(_depths)
    chosen = [hit.bone is None or not set(hit.bones).isdisjoint(subject.body.tree.lineage(bone)) for bone in bones]
    return float(depths[hit.span][:, chosen].max(initial=0))


def _depths(subject: Subject) -> tuple[np.ndarray, np.ndarray, Floats]:
    """Returns the dips that count. Where the soles stand above the floor, a heel or toe has room below them."""
    floor = subject.ground.floor
    room = floor.level - floor.surface - THICKNESS_CM
    is_raised = not subject.terrain.surfaces and subject.settings.floor is None and 0 < room < RAISED_CM
    return _dips(subject, room) if is_raised else subject.cached(_dips)


def _dips(subject: Subject, room: float = 0.0) -> tuple[np.ndarray, np.ndarray, Floats]:
    """Returns each tested point's bone, its limb (-1 for the trunk), and (N, points) depths below the soles' level."""
    ground, body, points = subject.ground, subject.body, []
    for foot, sole in enumerate(subject.soles):
        depths = ground.lowest[:, [foot]] - sole.heights
        toe = sole.leg.foot if sole.leg.toe is None else sole.leg.toe
        # Without a toe joint, the tip of the foot is its toe. A foot that goes under flat has no excuse.
        allowances = HEEL_ALLOWANCE_CM, TOE_ALLOWANCE_CM * (sole.leg.toe is None), TOE_ALLOWANCE_CM
        allowed = np.maximum(depths - np.maximum(allowances, room), depths[:, [HEEL, BALL]].min(axis=1, keepdims=True))
        if sole.is_skinned:
            depths = depths - min(room, SKIN_ROOM_CM)
        else:
            depths = depths - TOE_ALLOWANCE_CM if sole.shape.is_point else allowed
            # A dancer who is mostly on tiptoe gets too deep a heel, so the ankle has to confirm it.
            ankle = sole.heights[:, HEEL] + subject.motion.positions[:, sole.leg.foot, 2] - sole.points[:, HEEL, 2]
            if not sole.shape.is_point:
                depths[:, HEEL] = np.minimum(depths[:, HEEL], ground.lowest[:, foot] + ANKLE_CM - ankle)
        points += [(sole.leg.foot, depths[:, HEEL]), (sole.leg.foot, depths[:, BALL]), (toe, depths[:, TOE])]
    points += zip(subject.clearance.bones, subject.clearance.depths.T, strict=True)

    roots = [*(leg.limb.root for leg in body.legs), *(arm.root for arm in body.arms)]
    bones = [bone for bone, _ in points]
    parts = [next((root for root in roots if root in body.tree.lineage(bone)), -1) for bone in bones]
    return (
        np.array(bones),
        np.array(parts),
        np.array([depth for _, depth in points], derived.precision(subject.motion.positions)).T,
    )


CHECK = Check(
    id="ground_penetration",
    label="Ground Penetration",
    group="Contact",
    traits=("footing",),
    color=(0.96, 0.27, 0.27),
    finds="A foot, or any other joint, under the ground",
    method=(
        "Compares heel, ball and toe with the level that the feet stand on elsewhere in the clip, and every other "
        "joint with the surface below that. An inferred heel is allowed 1.5 cm more and the toe 2 cm, or as much "
        "as keeps them above height zero. With a skinned "
        "mesh the sole is the mesh's, and the rest of its surface may give by 6 cm. Where several limbs go under "
        "together, the finding is the whole body's. A body without legs is judged on its skin, with no give. "
        "One that hangs from its hands, or is in the air, is not judged. A clip that goes under the floor and never "
        "stands on it gets one finding, which asks what bears the body."
    ),
    false_alarms="A single step into a shallow hollow; water, snow or a mattress.",
    advice="Raise the leg or the whole body for these frames, or set the floor if it was inferred wrongly.",
    unit="cm",
    limit=2.5,
    profile_limits={"game": 3.5, "stylized": 4.2, "dataset": 2.0},
    limit_reason="Shoes compress, and the height of a captured foot is good to about 2 cm.",
    error_at=7.0,
    detect=detect,
    measure=measure,
    illustrate=illustration.depth,
    whole_body_curves="location",
    explained_by=("freeze", "pop", "jitter"),
)
