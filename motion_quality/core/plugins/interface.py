"""The object that a plug-in's `register` gets. It makes the same `Check` and `Fix` that the built-in ones declare."""

from __future__ import annotations

import logging
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..checks import CHECKS
from ..checks.base import PLUGIN_GROUP, Check, NotApplicable
from ..config.settings import unknown_name
from ..data.errors import CannotFix
from ..data.hit import Hit
from ..drawing.illustration import MARK_CM, Pen
from ..drawing.sketch import ball
from ..fixes import FIXES
from ..fixes.base import Fix, Request
from ..math import kinematics, spans
from ..math.arrays import Floats
from ..posing.pose import Pose
from ..subject import Subject
from .view import ClipView, Defect

log = logging.getLogger(__name__)

ID = re.compile("[a-z][a-z0-9_]{0,49}")  # it becomes part of a Blender property's name, which has 63 characters
LAST_RANK = 100  # on a built-in check's finding, the built-in fixes are tried first
UNDOCUMENTED = "The plug-in does not say."

Detect = Callable[[ClipView, float], Iterable[Defect] | None]
Plan = Callable[[ClipView, Defect], Mapping[str, tuple[Floats, Floats]]]


class Interface:
    Defect, Skip, CannotFix = Defect, NotApplicable, CannotFix

    def __init__(self) -> None:
        self.checks: dict[str, Check] = {}
        self.fixes: dict[str, Fix] = {}

    def add_check(self, *, id: str, finds: str, detect: Detect, **declared: Any) -> None:
        def hits(subject: Subject, limit: float, _causes: Sequence[Hit] = ()) -> list[Hit]:
            try:
                return [_hit(subject, defect) for defect in detect(subject.cached(ClipView), limit) or ()]
            except SystemExit as error:
                raise RuntimeError("The check called exit") from error

        def measure(subject: Subject, hit: Hit) -> float:
            try:
                found = hits(subject, 0.0)
            except Exception:  # the analysis meets the same error, and reports it
                return hit.value
            alike = (other for other in found if other.bone == hit.bone and spans.shared(other.span, hit.span))
            return max((other.value for other in alike), default=0.0)

        fields: dict[str, Any] = dict.fromkeys(("method", "false_alarms", "advice"), UNDOCUMENTED)
        fields |= {"label": self._label(id), "illustrate": _illustrate, "limit_reason": ""}
        fields |= {"unit": "", "limit": 0.0, "error_at": math.inf} | declared
        check = Check(id=id, group=PLUGIN_GROUP, finds=finds, detect=hits, measure=measure, **fields)
        _require_text(check.finds, check.label, check.method, check.false_alarms, check.advice)
        if not isinstance(check.unit, str) or len(check.color) != 3 or not all(0 <= part <= 1 for part in check.color):
            raise ValueError(f"'{id}' needs a string as its unit, and three numbers from 0 to 1 as its color")
        if not (0 <= check.limit < math.inf and check.error_at > 0):
            raise ValueError(f"'{id}' needs a limit of zero or more, and an error_at above zero")
        self.checks[id] = check

    def add_fix(self, *, id: str, does: str, checks: Sequence[str], plan: Plan, **declared: Any) -> None:
        def posed(subject: Subject, request: Request) -> Pose:
            try:
                return _pose(subject, plan(ClipView(subject), _defect(subject, request.hit)))
            except CannotFix:
                raise
            except (Exception, SystemExit) as error:
                log.debug("The fix %s crashed", id, exc_info=True)
                raise CannotFix(f"The plug-in's fix crashed ({described(error)})") from error

        known = {check.id for check in CHECKS.values() if check.group != PLUGIN_GROUP}.union(self.checks)
        if not checks or not known.issuperset(checks):
            raise ValueError(f"'{id}' needs a list of checks that are built in, or that this plug-in has added")
        fields: dict[str, Any] = {"label": self._label(id), "method": UNDOCUMENTED} | declared
        fix = Fix(
            id=id, does=does, checks=tuple(checks), plan=posed, takes_range=False, rank=lambda *_: LAST_RANK, **fields
        )
        _require_text(fix.does, fix.label, fix.method)
        self.fixes[id] = fix

    def _label(self, new_id: str) -> str:
        """Returns the default label of a new id. Raises ValueError for an id that cannot be used."""
        if not ID.fullmatch(new_id):
            raise ValueError(f"The id '{new_id}' must be up to 50 lowercase letters, digits and underscores")
        if any(new_id in taken for taken in (CHECKS, FIXES, self.checks, self.fixes)):
            raise ValueError(f"The id '{new_id}' is taken")
        return new_id.replace("_", " ").title()


def described(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def _require_text(*texts: object) -> None:
    if not all(isinstance(text, str) and text for text in texts):
        raise ValueError("Labels and descriptions must be strings that are not empty")


def _index(subject: Subject, bone: str) -> int:
    if bone not in (names := subject.clip.skeleton.names):
        raise ValueError(str(unknown_name("bone", bone, names)))
    return names.index(bone)


def _hit(subject: Subject, defect: Defect) -> Hit:
    span = slice(0, len(subject.clip.frames)) if defect.frames is None else subject.clip.span(*defect.frames)
    if not spans.size(span) or not math.isfinite(defect.value):
        raise ValueError(f"A defect needs frames within the clip and a finite value, unlike {defect}")
    bone = None if defect.bone is None else _index(subject, defect.bone)
    return Hit(bone, span, span.start, float(defect.value), str(defect.message), () if bone is None else (bone,))


def _defect(subject: Subject, hit: Hit) -> Defect:
    bone = None if hit.bone is None else subject.clip.skeleton.names[hit.bone]
    first, last = subject.clip.frames[hit.span][[0, -1]].tolist()
    return Defect(hit.message, bone, (first, last), hit.value)


def _pose(subject: Subject, wanted: Mapping[str, tuple[Floats, Floats]]) -> Pose:
    """Sets the world poses, in the terms of `ClipView`. The bones below follow."""
    pose, poses = Pose(subject, slice(0, len(subject.motion))), {_index(subject, name): wanted[name] for name in wanted}
    for bone in (bone for bone in kinematics.parents_first(subject.effective_parents) if bone in poses):
        positions = np.broadcast_to(poses[bone][0], (len(pose), 3)) * (subject.body.scale / subject.body.unit)
        rotations = np.broadcast_to(poses[bone][1], (len(pose), 4))
        if not (np.isfinite(positions).all() and np.isfinite(rotations).all() and rotations.any(axis=1).all()):
            raise ValueError("A pose is not finite, or its quaternion is zero")
        pose.set_world(bone, positions, rotations)
        pose.exact.add(bone)
    return pose


def _illustrate(pen: Pen) -> None:
    place = pen.subject.motion.positions[pen.worst, pen.bone]
    pen.draw(ball(place, MARK_CM))
    pen.label(place)
