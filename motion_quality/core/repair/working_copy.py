"""The copy of a take that Clean Up works on, and what the user has said of it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .. import checks
from ..analysis.run import Analysis
from ..config.ignores import ignored_samples
from ..data.hit import Hit
from ..math import kinematics, signals, spans
from ..math.arrays import Floats, Mask, length
from ..measures import joins
from ..motion.cycle import unrolled
from ..posing.pose import Pose
from ..subject import Subject
from ..touch import grips

EDGE_S = 0.15  # a correction fades over this time, at the ends of a range and around what it has to spare
LOOP_S = 1.5  # of a cycle that is worked on before its start and after its end, so that both get the same change
IN_PLACE_CM = 5.0  # a cycle that carries the body less far has to end where it starts


class WorkingCopy:
    """It has N samples, which for a cycle include some of the laps before and after."""

    def __init__(self, analysis: Analysis, span: slice, keep_path: bool) -> None:
        subject = analysis.subject
        self.span, self._samples = span, len(subject.motion)
        self.keeps_path = keep_path or subject.settings.root_motion is False
        self.is_whole = spans.size(span) == self._samples
        self.has_joins = bool(subject.cached(joins.find))
        self.cycle, self.lead = subject.cycle if self.is_whole else None, 0
        if self.cycle:
            analysis, self.lead = _looped(analysis)
            span = slice(0, len(analysis.subject.motion))
        self.original, self.analysis, self.rows = analysis.subject, analysis, span
        self.loops_in_place = bool(self.cycle and length(self.cycle.shift) < IN_PLACE_CM)
        self.enabled = {check.id for check in checks.enabled(subject.settings)}
        self.unsound = np.zeros(len(self), bool)  # where the original is known to be wrong, and so is no standard
        self.glitched = np.zeros(len(self), bool)  # and where not even its stillness is true
        self.edited: set[int] = set()
        self.exact: set[int] = set()
        self.is_rough = False  # whether the take is wrong throughout
        self.is_adrift = False  # whether its whole body trembles or drifts, so that not even a quick slip is meant
        self.is_tracked = np.zeros(len(self), bool)  # where its jolts are a tracker's, and no performance
        self.strays = False  # whether the body has left its path for good

    def __len__(self) -> int:
        return len(self.original.motion)

    @property
    def subject(self) -> Subject:
        return self.analysis.subject

    def whole_pose(self) -> Pose:
        return Pose(self.subject, slice(0, len(self)))

    def take(self, pose: Pose) -> None:
        """Goes on with this pose."""
        if (clip := pose.as_clip()) is not self.subject.clip:
            self.analysis = self.analysis.updated(clip)
            self.edited.update(pose.edited)
            self.exact.update(pose.exact)

    def hits(self, check: str) -> list[Hit]:
        hits = self.analysis.open_hits(checks.named(check)) if check in self.enabled else []
        return [hit for hit in hits if not hit.is_note and spans.shared(hit.span, self.rows)]

    def is_meant(self, check: str, bone: int) -> Mask:
        """Returns an (N,) mask of where the user wants this check's defects on the bone left as they are."""
        subject = self.original
        return ignored_samples(subject.clip, subject.settings, check, bone) | (check not in self.enabled)

    def may_mend(self, check: str, bone: int) -> Mask:
        return spans.to_mask([self.rows], len(self)) & ~self.is_meant(check, bone) & ~self.original.blocking

    def away_from(self, is_spared: Mask | bool = False) -> Floats:
        """Returns an (N,) weight that is 0 on these samples and outside the range, and 1 away from them."""
        is_outside = ~spans.to_mask([self.rows], len(self))
        return 1 - signals.faded(is_outside | is_spared, self.original.motion.samples(EDGE_S, 2) + 1)

    @property
    def holds_on(self) -> bool:
        """Whether a hand holds a partner or a loose prop, from which the body must not be moved away."""
        return any(grip.anchor.carrier is None for grip in grips.find(self.original))

    @property
    def can_shift(self) -> bool:
        subject = self.original
        line = kinematics.lineage(subject.effective_parents, subject.body.tree.members[0])
        return not subject.clip.skeleton.unshiftable.issuperset(line)

    def in_clip(self, mask: Mask) -> Mask:
        """Returns the part of an (N,) mask that covers the clip itself."""
        return mask[self.lead :][: self._samples]

    def changes(self) -> dict[int, Floats]:
        """Returns the sum of the edits over the clip's span, as in `Pose.changes`."""
        pose, now = Pose(self.original, self.rows), Pose(self.subject, self.rows)
        for bone in sorted(self.edited):
            pose.set_local(bone, *now.local(bone))
        changes = pose.changes(1)
        if not self.cycle:
            return changes
        period, at = self.cycle.period, np.arange(spans.size(self.span))
        root = kinematics.lineage(self.original.effective_parents, self.original.body.tree.members[0])
        for bone, change in changes.items():
            lap = change[self.lead : self.lead + period + 1]
            seam = lap[-1] - lap[0]  # what little the two ends differ by
            if bone in root and not self.loops_in_place:
                seam[3:] = 0  # a lap may carry the body further than it did
            changes[bone] = lap[at] - np.outer(at / period, seam)
        return changes


def _looped(analysis: Analysis) -> tuple[Analysis, int]:
    """Returns a cycle with some of itself before and after it, and how many samples lie before."""
    subject = analysis.subject
    cycle = subject.cycle
    assert cycle
    lead = subject.motion.samples(LOOP_S)
    repeats = lead // cycle.period + 1
    clip = unrolled(subject.clip, subject.motion, cycle, repeats)
    rows = slice(repeats * cycle.period - lead, (repeats + 1) * cycle.period + lead)
    laps = np.arange(-repeats, repeats + 1) * cycle.period * clip.fps / subject.clip.sample_rate
    marks = tuple(
        replace(m, frame_start=m.frame_start + by, frame_end=m.frame_end + by) for m in clip.marks for by in laps
    )
    return analysis.updated(replace(clip.part(rows), marks=marks, faults=(), looping=None)), lead
