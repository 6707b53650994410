"""What Clean Up Take did, measured on the poses before and after it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .. import checks
from ..analysis.run import Analysis
from ..checks import foot_slide
from ..checks.base import Check
from ..data.report import Figure, Repair
from ..math import quaternion, spans
from ..math.arrays import Floats, flat, length
from ..measures.signal_quality import noise_floor
from ..motion.motion import Motion
from ..posing import calming, supports
from ..posing.pose import Pose
from ..posing.supports import Support
from ..subject import Subject
from .clean_up_stages import Stages
from .harm import Harm

ID, LABEL = "clean_up", "Clean Up Take"
CHECK = foot_slide.CHECK.id  # a repair names the check whose unit its `before` and `after` have


def refused(before: Analysis, frames: Sequence[float] | None, reason: str) -> Repair:
    return Repair(**_place(frames or (before.frame(0), before.frame(-1))), status="refused", message=reason)


def _place(frames: Sequence[float]) -> dict[str, Any]:
    return {"fix": ID, "check": CHECK, "bone": None, "frame_start": frames[0], "frame_end": frames[1]}


def written_up(before: Analysis, after: Analysis, stages: Stages, mends: int, avoided: list[Harm]) -> Repair:
    """Returns the one repair of a clean-up.

    `mends` counts the mended curves, and `avoided` is the harm for which the correction was held back.
    """
    old, new, span = before.subject, after.subject, stages.copy.span
    slides, noises = _slides(old, new, span), _noises(old, new, span)
    bones, top = list(old.body.main_bones), old.body.tree.members[0]
    moves = new.motion.positions[span][:, [top, *bones]] - old.motion.positions[span][:, [top, *bones]]
    root, joints = float(length(moves[:, 0]).max()), length(moves[:, 1:] - moves[:, :1])
    furthest = old.clip.skeleton.names[bones[int(joints.max(axis=0).argmax())]]

    glitches = stages.glitches + mends
    parts = [f"Moved the joints {joints.mean():.1f} cm on average, and the root at most {root:.1f} cm"]
    parts += [f"mended {glitches} {'glitch' if glitches == 1 else 'glitches'}"] * bool(glitches)
    parts += dict.fromkeys(stages.remarks)
    message, found = "; ".join(parts), [_findings(analysis, span) for analysis in (before, after)]
    rows = [("Slide of a footfall", slides, "cm"), ("Noise", noises, "mm"), ("Jolts", _jolts(old, new, span), "")]
    for group in dict.fromkeys(check.group for check in checks.CHECKS.values()):
        was, now = (sum(count for check, count in counts if check.group == group) for counts in found)
        rows.append((f"{group} findings", (was, now), ""))
    table = (
        Figure(label=label, before=round(pair[0], 1), after=round(pair[1], 1), unit=unit)
        for label, pair, unit in rows
        if pair and round(max(pair), 1)
    )
    return Repair(
        **_place((before.frame(span.start), before.frame(span.stop - 1))),
        status="applied",
        message=message,
        before=round(slides[0], 3) if slides else None,
        after=round(slides[1], 3) if slides else None,
        unit="cm",
        moved_bone=furthest,
        moved_cm=round(float(joints.max()), 3),
        mean_moved_cm=round(float(joints.mean()), 3),
        root_moved_cm=round(root, 3),
        noise_before_mm=round(noises[0], 3) if noises else None,
        noise_after_mm=round(noises[1], 3) if noises else None,
        table=tuple(table),
        left=tuple(_left(before, stages, avoided, found[1])),
    )


def _left(before: Analysis, stages: Stages, avoided: list[Harm], found: list[tuple[Check, int]]) -> Iterator[str]:
    names, copy = before.subject.clip.skeleton.names, stages.copy
    lost = [loss for loss in stages.unfilled if loss.is_long]
    for run in spans.runs(copy.in_clip(spans.to_mask((loss.span for loss in lost), len(copy)))):
        limbs = dict.fromkeys(
            names[loss.limb.root] for loss in lost if spans.shared(loss.span, spans.shifted(run, copy.lead))
        )
        frames = f"{before.frame(run.start):g}-{before.frame(run.stop - 1):g}"
        yield f"Cut frames {frames} or shoot them again, since the capture lost {' and '.join(limbs)}"
    if avoided:
        others = f", and in {len(avoided) - 1} more {'place' if len(avoided) == 2 else 'places'}" if avoided[1:] else ""
        yield f"It held back where it would {avoided[0].described(before.subject)}{others}"
    if found:
        yield ", ".join(f"{check.label} ({count})" for check, count in found)


def _findings(analysis: Analysis, span: slice) -> list[tuple[Check, int]]:
    """Returns the checks that have warnings or errors within the span, and how many."""
    counts = (
        (check, sum(not hit.is_note and spans.shared(hit.span, span) > 0 for hit in analysis.open_hits(check)))
        for check in checks.enabled(analysis.subject.settings)
    )
    return [(check, count) for check, count in counts if count]


def _jolts(old: Subject, new: Subject, span: slice) -> tuple[float, float]:
    return calming.count(Pose(old, span)), calming.count(Pose(new, span))


def _slides(old: Subject, new: Subject, span: slice) -> tuple[float, float] | None:
    """Returns the mean slide in cm before and after, both measured over the footfalls of the result."""
    travels = []
    for support in (support for support in supports.find(new) if support.part in ("foot", "hand")):
        slips = support.slip + _moved_slip(support, new.motion, old.motion), support.slip
        for stance in (stance for stance in support.stances if spans.shared(stance, span) > 1):
            steps = slice(max(stance.start, span.start), min(stance.stop, span.stop) - 1)
            paths = (np.cumsum(np.pad(slip[steps], ((1, 0), (0, 0))), axis=0) for slip in slips)
            travels.append([length(np.ptp(path, axis=0)) for path in paths])
    if not travels:
        return None
    was, now = np.mean(travels, axis=0)
    return float(was), float(now)


def _moved_slip(support: Support, motion: Motion, other: Motion) -> Floats:
    """Returns (N - 1, 3) how much more the same planted point slips in the other motion."""
    moves = []
    for point in support.points:
        local = quaternion.unrotate(motion.rotations[:, point.bone], point.path - motion.positions[:, point.bone])
        moves.append(other.place(point.bone, local) - point.path)
    return support.where_it_bears(flat(np.diff(np.stack(moves, axis=1), axis=0)))


def _noises(old: Subject, new: Subject, span: slice) -> tuple[float, float] | None:
    if spans.size(span) < noise_floor.FEWEST_SAMPLES:
        return None
    return noise_floor.at_worst_joint(old, span)[1], noise_floor.at_worst_joint(new, span)[1]
