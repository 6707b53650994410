"""A knee or an elbow that swings to the other side as its limb passes its pole."""

from __future__ import annotations

from collections.abc import Iterator

from ..body.up_and_scale import REFERENCE_LEG_CM
from ..data.hit import Cause
from ..drawing import illustration
from ..math import spans
from ..math.arrays import length
from ..measures import ik_targets, swivels
from ..subject import Subject
from .base import Check, Hit

CAUSE = Cause("pole", ("pop", "twist", "joint_limit", "self_penetration", "jitter"))


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    for flip in subject.cached(swivels.find):
        if flip.degrees > limit and not _is_far_from_target(subject, flip):
            limb = flip.limb
            joint, name = ("elbow", "arm") if limb in subject.body.arms else ("knee", "leg")
            message = (
                f"The {joint} swings round by {flip.degrees:.0f}° as the {name} passes its pole '{flip.pole.name}'"
            )
            bone, control = limb.chain[limb.middle], subject.clip.skeleton.find(flip.pole.name)
            yield Hit(
                bone,
                flip.span,
                flip.worst,
                flip.degrees,
                message,
                limb.bones,
                is_sudden=True,
                cause=CAUSE,
                control=control,
            )


def _is_far_from_target(subject: Subject, flip: swivels.Flip) -> bool:
    """Returns whether the limb misses its target by a leg's length. The target is then at fault, and not the pole."""
    return bool(length(subject.cached(ik_targets.shortfall, flip.limb)[flip.span]).max() > REFERENCE_LEG_CM)


def measure(subject: Subject, hit: Hit) -> float:
    flips = (flip for flip in subject.cached(swivels.find) if hit.bone in flip.limb.bones)
    return max((flip.degrees for flip in flips if spans.shared(flip.span, hit.span)), default=0.0)


CHECK = Check(
    id="pole_flip",
    label="Pole Flip",
    group="Time",
    color=(0.85, 0.42, 0.02),
    finds="A knee or an elbow that flips to the other side as its IK limb passes its pole target",
    method=(
        "Measures how far the limb swivels about the line from its hip or shoulder to its end within 0.2 s, while "
        "it follows a pole that is within 15 degrees of that line. Where the pole is another object, the swivel alone "
        "counts. The finding lasts while the joint is on the side that twists the limb more, and leads the pops and "
        "twists there."
    ),
    false_alarms="An elbow that is thrown round on purpose, by a pole that is kept close to the arm.",
    advice="Move the pole along with the limb, so that it stays in front of the knee or behind the elbow.",
    unit="°",
    limit=100.0,
    limit_reason="A hip or a shoulder turns about this far from one end of its range to the other.",
    error_at=150.0,
    detect=detect,
    measure=measure,
    illustrate=illustration.trail,
)
