"""Fix All for a clip that has a reference, from which it also takes back the contacts that it lost."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ..analysis.matching import Place
from ..compare import contacts
from ..data.errors import InputError
from ..data.report import Repair
from ..fixes import restore_contacts
from ..subject import Subject
from .options import FixOptions
from .session import Session
from .steps import Steps

SAME_LENGTH_SHARE = 0.1  # an export may add or drop a frame or two


@dataclass(frozen=True, kw_only=True)
class Restoring(FixOptions):
    """It holds poses, so unlike its base it stays in one process."""

    references: Sequence[Subject]
    is_single: bool = True  # whether one clip is fixed, which a single reference then belongs to whatever its name

    def steps(self, session: Session) -> Steps[list[Repair]]:
        subject, refusals = session.analysis.subject, []
        try:
            session.expect(contacts.of_reference(self._reference(subject), subject))
        except InputError as reason:
            fix = restore_contacts.FIX
            place = Place(fix.checks[0], None, session.analysis.frame(0), session.analysis.frame(-1))
            refusals = [Repair(**place._asdict(), fix=fix.id, status="refused", message=str(reason))]
        return [*(yield from super().steps(session)), *refusals]

    def _reference(self, subject: Subject) -> Subject:
        """Returns the reference with the clip's names, allowing for the prefixes that exporters give an action."""
        clip, every = subject.clip, list(self.references)
        named = [e for e in every if e.clip.action.rpartition("|")[2] == clip.action.rpartition("|")[2]]
        alike = [e for e in every if math.isclose(_seconds(e), _seconds(subject), rel_tol=SAME_LENGTH_SHARE)]
        for group in (named, every if self.is_single else alike):
            if len(group) == 1 or len(group := [e for e in group if e.clip.armature == clip.armature]) == 1:
                return group[0]
        raise InputError(f"It cannot be told which clip of the reference belongs to '{clip.action}'")


def _seconds(subject: Subject) -> float:
    return len(subject.motion) / subject.motion.rate
