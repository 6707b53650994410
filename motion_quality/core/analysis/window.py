"""One fix in a long clip is planned and judged on an excerpt around it, if that tells the same as the whole clip."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ..data.curves.model import FLIPS, SUSPECTS
from ..data.patched import Patch, PatchedClip
from ..data.report import ClipReport
from ..math import quaternion, spans
from ..math.arrays import length
from ..posing.pose import LEVER_CM
from . import excerpt
from .excerpt import Excerpt, NotNearbyError
from .run import Analysis

AROUND_S = 4.0  # on each side: three strides, which show a bone's usual motion
EDGE_S = 2.25  # a fix that comes this near to a cut end was planned on too little of the motion
LEAST_TIMES = 6  # the clip's length over the window's; with less, a whole analysis takes little longer
MOVED_CM = 0.02  # Blender's own poses differ by less from those worked out from the curves


@dataclass(frozen=True, eq=False)
class Window:
    whole: Analysis
    report: ClipReport  # of the whole
    rows: slice
    analysis: Excerpt

    @classmethod
    def around(cls, whole: Analysis, report: ClipReport, frames: tuple[float, float]) -> Window:
        """Cuts out the seconds around these frames. Raises NotNearbyError if their findings differ from the whole's."""
        clip = excerpt.clip_of(whole)
        count, margin = len(clip.base.frames), round(AROUND_S * clip.base.sample_rate)
        rows = spans.clipped(spans.widened(clip.base.span(*frames), margin), count)
        if not report.body or LEAST_TIMES * spans.size(rows) > count:
            raise NotNearbyError
        part = clip.part(rows)
        if not all(fault.kind in FLIPS + SUSPECTS for fault in part.faults):
            raise NotNearbyError
        analysis = Excerpt(excerpt.overall_of(whole), part)
        analysis.require_agreement(analysis.report(is_measured=False), report, lambda _: False)
        return cls(whole, report, rows, analysis)

    def confirm(self, after: Analysis) -> None:
        """Raises NotNearbyError if the fix comes near a cut end, or has mended curves, which run on beyond it."""
        before, clip = self.analysis.subject, after.subject.clip
        shifts = length(clip.positions - before.clip.positions) * before.body.scale
        turns = quaternion.angle_between(clip.rotations, before.clip.rotations) * LEVER_CM
        is_moved = np.maximum(shifts, turns).max(axis=1) > MOVED_CM
        edge = before.motion.samples(EDGE_S)
        is_cut_before, is_cut_after = self.rows.start > 0, clip.frames[-1] < self.report.frame_end
        if (is_cut_before and is_moved[:edge].any()) or (is_cut_after and is_moved[-edge:].any()):
            raise NotNearbyError
        if clip.faults != before.clip.faults:
            raise NotNearbyError

    def spliced(self, after: Analysis, written: Callable[[Analysis], ClipReport]) -> tuple[Analysis, ClipReport]:
        """Returns the analysis and the report of the whole clip, with the window as it is now."""
        old, new, earlier = self.analysis.subject.clip, after.subject.clip, excerpt.clip_of(self.whole)
        rows = np.flatnonzero(
            (new.positions != old.positions).any(axis=(1, 2)) | (new.rotations != old.rotations).any(axis=(1, 2))
        )
        if not len(rows):
            return self.whole, self.report
        patch = Patch(
            rows + self.rows.start, list(range(len(new.skeleton.names))), new.positions[rows], new.rotations[rows]
        )
        clip = PatchedClip(earlier.base, (*earlier.patches, patch))
        with suppress(NotNearbyError):
            changed = np.isin(np.arange(len(earlier.base.frames)), patch.rows)
            return excerpt.updated(self.whole, self.report, clip, changed, written)
        analysis = self.whole.updated(clip.whole())
        return analysis, written(analysis)
