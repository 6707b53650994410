"""What a check declares and what it returns."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Final, Literal

import numpy as np

from ..anatomy import humanoid
from ..config.profiles import GAME
from ..data.hit import Cause, Hit
from ..drawing.illustration import Pen
from ..drawing.sketch import Color
from ..math import spans
from ..math.arrays import TINY, Floats
from ..subject import Subject

TALLEST_PERSON_CM = 215.0  # on 85 cm legs: a child with a hat
SOLID_WEIGHT = 0.99  # of a vertex on its one bone; skin that bends at a joint shares its vertices
PLUGIN_GROUP: Final = "Plug-ins"
GRAY = (0.6, 0.6, 0.6)
JOLT_S = 0.05  # a smoothed sole still moves this long around a pop or a freeze
PAUSE_S = 0.2  # a shorter break does not end a finding

# What kind of defect a check finds. Code outside this package asks for a trait, and never for a check's id.
Trait = Literal[
    "glitch",  # wrong or missing samples: Clean Up mends them first, and Find Loop avoids them
    "shaking",  # Clean Up smooths it
    "hidden_by_noise",  # Clean Up looks for it again after smoothing
    "local_motion",  # in one bone's own motion, so it displaces all the bones below
    "footing",  # a foot is not where its contact should hold it
    "placement",  # the whole clip lies off its floor
    "grip",  # a hand leaves what it holds
    "pose_shape",  # the measures of harm cannot see it, so a fix that raises its value is refused
    "curve_fault",  # in the stored curves, and not in the sampled poses
    "encounter",  # two things meet, which shows in any style and however briefly they overlap
    "seam",  # between a cycle's end and its start
    "customary",  # its notes on no one bone are true of most files, so the panel has them with the measurements
    "fixed_when_named",  # Fix All takes its notes too, if it is asked for this check or the settings raise them
    "load_failure",  # it stands in for a plug-in that did not load, and cannot be switched off
]


class NotApplicable(Exception):  # noqa: N818 - it reports a skip, not an error
    """The anatomy or data that a check needs is missing. The message says what."""


@dataclass(frozen=True, kw_only=True)
class Check:
    """Declares a check. The panel, `explain`, the reports and the reference page all follow from it."""

    id: str
    label: str  # the id in title case, so that the panel, the reports and the command line share one name
    group: Literal["Contact", "Time", "Data", "Pose", "Physics", "Clips", "Polish", "Plug-ins"]
    traits: tuple[Trait, ...] = ()
    color: Color = GRAY  # a mid tone that shows on light and dark themes; never green, which reads as a pass
    finds: str
    method: str
    false_alarms: str
    advice: str
    unit: str
    limit: float  # zero for a check that has none
    profile_limits: Mapping[str, float] = field(default_factory=dict)  # by profile id, where they differ
    limit_reason: str
    error_at: float  # the value that anyone sees at normal speed
    detect: Callable[[Subject, float, list[Hit]], Iterable[Hit]]  # takes the limit and the hits of `explained_by`
    measure: Callable[[Subject, Hit], float]  # the value on a hit's bones and samples, however small
    illustrate: Callable[[Pen], None] | None = None  # draws a finding in the viewport
    whole_body_curves: str = ""  # the root's property behind a finding of the whole body, such as "location"
    describes_recording: bool = False  # a finding that spans the clip is then no reason to cut the clip
    is_local_in_time: bool = True  # False if it judges the clip as a whole, so that no local edit changes its verdict
    lower_is_worse: bool = False
    # Checks whose defects look like this one. Where both hit the same place, only the cause is reported.
    explained_by: tuple[str, ...] = ()
    # Causes that it finds whose symptoms are no defects once the cause is corrected. Fix All leaves those alone.
    blocking_causes: tuple[Cause, ...] = ()

    @property
    def changes_performance(self) -> bool:
        """Whether its fixes change the performance, so that Fix All applies them only when asked."""
        return self.group in ("Pose", "Physics")

    @property
    def reads_own_motion(self) -> bool:
        """Whether it judges each bone's own motion, whatever carries the bone and wherever the ground lies."""
        return self.group in ("Time", "Data")

    def limit_for(self, subject: Subject) -> float:
        """The user's limit, or else that of the clip's profile."""
        return subject.settings.limits.get(self.id, round(self._profile_limit(subject) * self.figure_scale(subject), 2))

    def _profile_limit(self, subject: Subject) -> float:
        if (share := subject.profile.game_share) is None:
            return self.profile_limits.get(subject.profile.id, self.limit)
        return round(self.limit + share * (self.profile_limits.get(GAME.id, self.limit) - self.limit), 2)

    def seen_size(self, subject: Subject, value: float, lasting_share: float) -> float:
        """Returns the part of a value that counts toward an error. `lasting_share` is 1 for a defect that lasts.

        A fault of timing catches the eye at once, while a wrong pose must be the larger, the sooner it is over. A style
        with a higher limit may show that much more of a length.
        """
        if "encounter" in self.traits:
            return value
        style = max(self._profile_limit(subject) / self.limit, 1) if self.unit == "cm" and self.limit else 1.0
        return value / style * (1 if self.reads_own_motion else math.sqrt(lasting_share))

    def figure_scale(self, subject: Subject) -> float:
        """How much larger than on a person a length must be to show alike on this figure.

        Lengths are scaled to the legs, and a viewer also sees them against the figure's height. Both count equally.
        A low figure is a long one, so it is judged as a person is.
        """
        if self.unit not in ("cm", "mm") or self.group == PLUGIN_GROUP or not subject.body.tree.is_skinned:
            return 1.0
        return math.sqrt(max(subject.body.height_cm / TALLEST_PERSON_CM, 1))

    def severity_ratio(self, value: float) -> float:
        """How bad a value is, comparably across checks. From 1 on it is an error."""
        return self.error_at / max(value, TINY) if self.lower_is_worse else value / self.error_at


def reaches(subject: Subject, cause: Hit, bones: Iterable[int]) -> bool:
    """Whether the defect moves any of these bones."""
    above = {*subject.body.tree.carriers, *(bone for each in bones for bone in subject.motion.lineage(each))}
    return cause.bone is None or bool(above.intersection(cause.bones))


def is_seen(subject: Subject, check: Check, hit: Hit) -> bool:
    """Returns False for a defect in the pose or timing of bones that move no vertex and carry nothing."""
    if check.group not in ("Time", "Pose", "Polish") or hit.bone is None or not subject.clip.scenery:
        return True
    tree, items = subject.body.tree, subject.clip.scenery.items
    carrying = {bone for item in items if item.carrier is not None for bone in tree.lineage(item.carrier)}
    return not (tree.unseen - carrying).issuperset((hit.bone, *hit.bones))


def is_mechanical(subject: Subject, bone: int) -> bool:
    """Whether an animator moves the bone as a solid part, as on a robot. It may then twist and hinge any way."""
    if not (skin := subject.skin_points) or not subject.profile.is_keyframed:
        return False
    is_own, is_solid = (skin.bones == bone).any(axis=1), skin.weights[:, 0] > SOLID_WEIGHT
    is_at_joint = is_own & (skin.bones == subject.body.tree.parents[bone]).any(axis=1)
    return bool(is_own.any() and np.median(is_solid[is_own]) and is_solid[is_at_joint].all())


def stretches_over(subject: Subject, values: Floats, limit: float) -> Iterator[tuple[slice, int]]:
    """Where (N,) values pass the limit, with the worst sample of each."""
    for span in spans.runs(spans.close_gaps(values > limit, subject.motion.samples(PAUSE_S))):
        yield span, span.start + int(np.argmax(values[span]))


def asking(hit: Hit, answers: tuple[str, ...], is_open: bool = False) -> Hit:
    """Returns the hit with the footings that would settle it.

    An open question is a warning at any size. It is not fixed until the user says that the body is on the floor, since
    a wrong guess would spoil the clip.
    """
    if not is_open:
        return replace(hit, answers=answers)
    message = f"{hit.message}, if it is meant to stand on a still floor"
    return replace(hit, message=message, answers=(*answers, "floor"), is_fixable=False, is_mild=True)


def need_floor(subject: Subject) -> None:
    if subject.body.is_arms_only:
        raise NotApplicable("Arms alone have no floor")
    if not subject.has_floor:
        raise NotApplicable("No legs were found, and no skin that rests on a floor")


def need_legs(subject: Subject) -> None:
    if not subject.body.legs:
        raise NotApplicable("No legs were found")


def need_trunk(subject: Subject) -> None:
    need_legs(subject)
    if len(subject.body.spine) < 2:
        raise NotApplicable("No trunk was found, so the center of mass is unknown")


def need_person(subject: Subject) -> None:
    need_legs(subject)
    if not subject.cached(humanoid.find):
        raise NotApplicable("The body is not built like a person's")


def need_samples(subject: Subject, count: int) -> None:
    if len(subject.motion) < count:
        raise NotApplicable(f"It needs {count} samples, and the clip has {len(subject.motion)}")
