"""A limb inside the body, the other leg or a prop."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..anatomy import capsules
from ..anatomy.capsules import Capsule, Pair
from ..body.limbs import Limb
from ..drawing import illustration
from ..subject import Subject
from .base import Check, Hit, need_person, stretches_over

INSIDE_SHARE = 0.5  # of a part's radius; a bone that lies this deep in it has gone through the skin


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    if not (pairs := subject.cached(capsules.find)):
        need_person(subject)
    every, names = subject.cached(capsules.all_depths), subject.clip.skeleton.names
    for limb in subject.body.limbs:
        own = np.where([pair.mover.limb == limb for pair in pairs], every, -np.inf)
        for span, worst in stretches_over(subject, own.max(axis=1, initial=-np.inf), limit):
            pair, depth = pairs[int(np.argmax(own[worst]))], float(own[worst].max())
            mover, obstacle = _at_fault(subject, pair, span)
            assert mover.limb
            name = names[obstacle.bone] if isinstance(obstacle, Capsule) else f"'{obstacle.name}'"
            message, is_note = f"Goes {depth:.1f} cm into {name}", _may_only_touch(subject, pair, depth)
            yield Hit(mover.bone, span, worst, depth, message, _bones(mover.limb), is_note=is_note)


def _may_only_touch(subject: Subject, pair: Pair, depth: float) -> bool:
    """Capsules are too rough to tell a limb that presses on the body from one inside it, until its bone is well in."""
    if not isinstance(pair.obstacle, Capsule):
        return False
    # People lean on their thighs, and a skeleton alone does not show how thick those are.
    if pair.mover.limb in subject.body.arms and pair.obstacle.limb and not subject.body.tree.is_skinned:
        return True
    return depth < pair.mover.radius + INSIDE_SHARE * pair.obstacle.radius


def _bones(limb: Limb) -> tuple[int, ...]:
    return limb.chain[limb.upper : limb.end + 1]


def _at_fault(
    subject: Subject, pair: Pair, span: slice
) -> tuple[Capsule, Capsule | capsules.PartnerCapsule | capsules.Prop]:
    """The capsule to blame, then the other. Of two legs, it is the one that swings."""
    legs: list[Limb | None] = [leg.limb for leg in subject.body.legs]
    if isinstance(pair.obstacle, Capsule) and pair.mover.limb in legs and pair.obstacle.limb in legs:
        own, other = (subject.feet_down[span][:, legs.index(each.limb)].mean() for each in (pair.mover, pair.obstacle))
        if other < own:
            return pair.obstacle, pair.mover
    return pair.mover, pair.obstacle


def measure(subject: Subject, hit: Hit) -> float:
    def is_own(pair: Pair) -> bool:
        return any(isinstance(each, Capsule) and each.bone in hit.bones for each in (pair.mover, pair.obstacle))

    return float(
        subject.cached(capsules.all_depths)[hit.span][:, [is_own(pair) for pair in subject.cached(capsules.find)]].max(
            initial=0
        )
    )


CHECK = Check(
    id="self_penetration",
    label="Self Penetration",
    group="Contact",
    traits=("pose_shape",),
    color=(0.98, 0.55, 0.6),
    finds="An arm inside the trunk, the head or a thigh; a leg inside the other; a limb inside a prop that you chose",
    method=(
        "Gives trunk, head and limbs capsules that fit the skin, or a slim adult without one, and measures their "
        "overlap, less any in the rest pose. The armpit and the crotch are left out, and arms may cross each "
        "other. An overlap is a note until the limb's bone is halfway to the other part's middle, and so is an arm on "
        "a thigh where there is no skin. Of two legs, the one that swings is at fault. A prop is measured on its own "
        "closed mesh. Only props are judged for a body that is not built like a person's."
    ),
    false_alarms=(
        "Loose clothes, armor and hair that the skin includes; a body much thinner than its skeleton suggests."
    ),
    advice="Push the limb out. If it happens throughout after a retarget, the two rest poses do not match.",
    unit="cm",
    limit=5.5,
    profile_limits={"game": 7.5, "stylized": 9.0},
    limit_reason="Flesh gives by 2 to 3 cm on each side, and capsules are only so near to a body.",
    error_at=12.0,
    detect=detect,
    measure=measure,
    illustrate=illustration.overlap,
    explained_by=("pop", "freeze", "invalid_value", "rotation_flip"),
)
