"""What a fix declares, and what it is asked to do."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from ..data.curves.model import Kind
from ..data.errors import CannotFix, InputError
from ..data.hit import Hit
from ..math import signals, spans
from ..math.arrays import Floats
from ..posing.pose import Pose
from ..subject import Subject

BLEND_S = 0.3  # about one swing of a foot, in which a correction hides best
BLENDS_S = (0.05, 0.45)  # with a fix's own margin, the longest ends within half a second of the finding
MOST_STRENGTH = 3.0  # beyond 1 only smoothing has more to give; a third of its cutoff leaves little motion


@dataclass(frozen=True, kw_only=True)
class Tuning:
    strength: float = 1.0  # the share of the correction that is applied
    blend: float = BLEND_S  # seconds in and out
    is_exact: bool = False  # hand-keyed curves get as many keys as the correction takes

    def __post_init__(self) -> None:
        if not 0 <= self.strength <= MOST_STRENGTH:
            raise InputError(f"The strength must lie between 0 and {MOST_STRENGTH:g}, not {self.strength}")
        if not BLENDS_S[0] <= round(self.blend, 6) <= BLENDS_S[1]:
            raise InputError(f"The blend must lie between {BLENDS_S[0]} and {BLENDS_S[1]} s, not {self.blend}")


@dataclass(frozen=True, eq=False)
class Request:
    hit: Hit  # a finding, or a stand-in for a range that the user chose
    tuning: Tuning
    is_flagged: bool = True
    prop: tuple[Floats, Floats] | None = None  # (N, 3) and (N, 4) in the clip's space: what a hand is pinned to
    limit: float = 0.0  # of the fix's first check; filled in when the fix is planned
    # By sample, the change that a shared pose gets in all of its actions: (6,) for each bone, as in `Pose.changes`.
    ends: Mapping[int, Mapping[int, Floats]] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Fix:
    """The buttons and the reference page follow from this declaration."""

    id: str
    label: str
    does: str
    method: str
    checks: tuple[str, ...]  # whose findings it is offered on; the first measures a chosen range
    plan: Callable[[Subject, Request], Pose]  # writes nothing
    second_plan: Callable[[Subject, Request], Pose] | None = None  # tried if the first does harm
    # Against the other fixes of a finding: 0 is the best, and None is not offered.
    rank: Callable[[Subject, str, Hit], int | None] = lambda _subject, _check, _hit: 1
    # The acceleration, in cm a frame at 30 Hz, that sound motion has at the finding although its samples lack it.
    due_cm: Callable[[Subject, Hit], float] = lambda _subject, _hit: 0.0
    needs_bones: bool = False  # on a chosen range, it cannot take the whole body instead
    can_skip: bool = False  # it is still right when it leaves out the frames where it would do harm
    is_local: bool = True  # False if all that follows the finding moves too
    is_comparable: bool = True  # False if the old poses are no measure of harm, as when they move to other frames
    is_whole: bool = False  # it does the same whichever finding asks, so Fix All tries it once for all of them
    adds_up: bool = True  # corrections that meet across a loop's seam are summed; if not, the larger holds
    keeps_touches: bool = True  # False if it sets the touches itself, or if the old pose shows none that are real
    keeps_poses: bool = False  # the way between the keys is wrong, so a hand-keyed curve's handles are tried first
    sole_kind: str | None = None  # a kind of hit that no other fix can mend
    takes_range: bool = True  # False if it needs a finding
    takes_prop: bool = False  # it can pin a limb to an object that the user picks


def need_ground(subject: Subject) -> None:
    if not subject.has_floor:
        raise CannotFix("No legs were found, so there is no ground")


def mending(subject: Subject, request: Request, kinds: tuple[Kind, ...], remark: str) -> Pose:
    """Returns a pose that asks for the curves behind the finding to be mended of faults of these kinds."""
    clip, channels = subject.clip, {(fault.bone, fault.channel) for fault in request.hit.faults}
    faults = [fault for fault in clip.faults if fault.kind in kinds and (fault.bone, fault.channel) in channels]
    if not faults:
        raise CannotFix("The curves have no such fault here")
    pose = Pose(subject, spans.hull(map(clip.span_of, faults)))
    pose.mends = tuple({(fault.bone, fault.channel): fault for fault in faults}.values())
    pose.exact.update(request.hit.bones)
    pose.remark = remark
    return pose


def blended(subject: Subject, span: slice, seconds: float) -> tuple[slice, Floats]:
    """Returns the span with its blends, and a weight that is 1 within it and fades out across them."""
    reach = max(math.floor(seconds * subject.motion.rate), 1)
    window = spans.clipped(spans.widened(span, reach), len(subject.motion))
    at = np.arange(window.start, window.stop, dtype=float)
    outside = np.maximum(span.start - at, at - (span.stop - 1))
    return window, 1 - signals.ease(outside, 0, reach)
