"""Compares two analyzed clips."""

from __future__ import annotations

from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from ..analysis.run import Analysis
from ..checks import lost_contact
from ..config.settings import Settings, for_action
from ..data.clip import Clip
from ..data.expected import Expected
from ..data.report import CheckResult, ClipReport, Finding, finding_order, plain_frame
from ..drawing.sketch import Figure, figure_of
from ..math import quaternion, signals
from ..math.arrays import TINY, Floats, dot, length, unit
from ..measures.signal_quality import noise_floor
from . import blame, contacts
from .alignment import Alignment, align
from .pairing import pair
from .report import BoneComparison, Comparison, Difference
from .transplant import transplanted

DECIMALS = 3
SHELL_CM = 3.0  # ACL measures the error on points this far from each joint
FINE_RATE_HZ = 180.0  # it takes this to keep nine tenths of a body's accelerations
DETAIL_S = 0.04  # Gaussian sigma; motion that it takes away is detail
AROUND_S = 0.12  # on each side, over which a change is told to be smoothing
SMOOTHING_COSINE = 0.6  # between the change and the detail's opposite
LEAST_LOST_CM = 0.05


@dataclass(frozen=True, eq=False)
class Side:
    analysis: Analysis
    report: ClipReport  # with its controls

    @classmethod
    def of(cls, clip: Clip, settings: Settings) -> Side:
        analysis = Analysis(clip, for_action(settings, clip.action))
        return cls(analysis, analysis.report())

    def with_same_profile(self, settings: Settings) -> Settings:
        """Returns the settings for the other side. With two profiles, a change of format would change the limits."""
        return replace(settings, profile=self.report.profile, game_share=self.report.game_share)


@dataclass(frozen=True, eq=False)
class Compared:
    comparison: Comparison
    figures: tuple[Figure, Figure]  # the reference and the candidate, in the space and time of one of them
    expected: tuple[Expected, ...] = ()  # the reference's contacts, if the candidate has lost any of them


def compare_export(original: Side, export: Side, with_curves: bool = False) -> Compared:
    """Compares a character with its export, which is judged as the same body in the same scene."""
    subject, notes = original.analysis.subject, list[str]()
    if found := transplanted(subject, export.analysis.subject.clip):
        analysis, notes = original.analysis.updated(found[0]), found[1]
        export = Side(analysis, analysis.report())
    compared = compare(original, export, with_curves, shown_in_reference=True)
    return replace(compared, comparison=replace(compared.comparison, notes=(*notes, *compared.comparison.notes)))


def compare(reference: Side, candidate: Side, with_curves: bool = False, shown_in_reference: bool = False) -> Compared:
    reference, candidate = _as_rigged(reference, candidate), _as_rigged(candidate, reference)
    first, second = reference.analysis.subject, candidate.analysis.subject
    pairing = pair(first, second)
    aligned = align(first, second, pairing)
    names = [second.clip.skeleton.names[bone] for bone in pairing.candidate]
    frames = np.interp(aligned.candidate.samples, np.arange(len(second.motion)), second.clip.frames).round(DECIMALS)
    errors, lost = _errors(aligned), _lost_detail(aligned)

    def summary(values: Floats, bone_names: list[str]) -> Difference:
        row, column = np.unravel_index(np.argmax(values), values.shape)
        mean, most = (round(float(value), DECIMALS) for value in (values.mean(), values.max()))
        return Difference(mean=mean, max=most, worst_bone=bone_names[column], worst_frame=plain_frame(frames[row]))

    bones = tuple(
        BoneComparison(
            bone=name,
            reference_bone=first.clip.skeleton.names[pairing.reference[at]],
            differences={key: summary(error[:, [at]], [name]) for key, error in errors.items()},
            curves={key: _listed(error[:, at]) for key, error in errors.items() if with_curves},
        )
        for at, name in enumerate(names)
    )
    noise = None
    if len(first.motion) >= noise_floor.FEWEST_SAMPLES:
        noise = round(noise_floor.at_worst_joint(first, slice(None))[1] / 10, DECIMALS)
    is_within = noise is not None and 0 < round(float(errors["position"].mean(axis=0).max()), DECIMALS) <= noise
    introduced, inherited, removed = blame.sort(reference.analysis, candidate.analysis, pairing, aligned.offset)
    expected = contacts.expected(first, second, pairing, aligned, removed)
    losses = contacts.lost(candidate.analysis, expected)
    unreported = [loss for loss in losses if not contacts.is_reported(loss, introduced)]
    introduced += unreported
    candidate = replace(candidate, report=_with_losses(candidate.report, unreported))
    comparison = Comparison(
        reference=_with_losses(reference.report, []),
        candidate=candidate.report,
        differences={key: summary(error, names) for key, error in errors.items()},
        acl_error_cm=round(_acl_error(aligned), DECIMALS),
        detail_lost=summary(lost, names) if lost.max() > LEAST_LOST_CM else None,
        reference_noise_cm=noise,
        is_within_noise=is_within,
        frames=tuple(map(plain_frame, frames)),
        curves={key: _listed(error.max(axis=1)) for key, error in errors.items()},
        bones=bones,
        introduced=_as_in(candidate.report, introduced),
        inherited=_as_in(candidate.report, inherited),
        removed=_as_in(reference.report, removed),
        notes=(*pairing.notes, *aligned.notes, *_notes(reference.report, candidate.report, aligned.rate, is_within)),
    )
    figures = _figures(reference, candidate, aligned, shown_in_reference)
    return Compared(comparison, figures, expected if losses and not shown_in_reference else ())


def _with_losses(report: ClipReport, more: list[Finding]) -> ClipReport:
    """Adds the verdict of the check that needs the reference, which each side alone has skipped."""
    verdict = CheckResult(status="found" if more else "passed")
    checks = {check: verdict if check == lost_contact.CHECK.id else result for check, result in report.checks.items()}
    return replace(report, checks=checks, findings=tuple(sorted((*report.findings, *more), key=finding_order)))


def _as_rigged(side: Side, other: Side) -> Side:
    """Takes which bones deform from the original rig, since an export marks controls and added tips too."""
    subject, rig = side.analysis.subject, other.analysis.subject.clip.skeleton
    exported = subject.clip.skeleton
    body = {name for name, deforms in zip(rig.names, rig.deforms, strict=True) if deforms}
    claimed = {name for name, deforms in zip(exported.names, exported.deforms, strict=True) if deforms}
    added = {*rig.names, *(f"{name}_end" for name in rig.names)}
    if not body or not body < claimed or not claimed <= added:
        return side
    stretchy = frozenset(exported.names.index(rig.names[at]) for at in rig.stretchy if rig.names[at] in exported.names)
    skeleton = replace(exported, deforms=tuple(name in body for name in exported.names), stretchy=stretchy)
    analysis = Analysis(replace(subject.clip, skeleton=skeleton), subject.settings)
    return Side(analysis, analysis.report())


def _listed(values: Floats) -> tuple[float, ...]:
    return tuple(values.round(DECIMALS).tolist())


def _as_in(report: ClipReport, findings: list[Finding]) -> tuple[Finding, ...]:
    """Returns these findings as the report has them: in its order, and with its controls."""
    identity = attrgetter("check", "bone", "frame_start", "message")
    wanted = set(map(identity, findings))
    return tuple(finding for finding in report.findings if identity(finding) in wanted)


def _errors(aligned: Alignment) -> dict[str, Floats]:
    """Returns the (N, pairs) differences between the clips, for each quantity."""
    apart = aligned.candidate.positions - aligned.reference.positions
    return {
        "position": length(apart),
        "rotation": np.degrees(quaternion.angle_between(aligned.reference.rotations, aligned.candidate.rotations)),
        "velocity": length(signals.derivative(apart, aligned.rate)),
        "acceleration": length(signals.difference(apart, 2)) * aligned.rate**2,
    }


def _acl_error(aligned: Alignment) -> float:
    def shell(axis: Floats) -> float:
        a, b = (
            s.positions + quaternion.rotate(s.rotations, axis * SHELL_CM)
            for s in (aligned.reference, aligned.candidate)
        )
        return float(length(a - b).max())

    return max(map(shell, np.eye(3)))


def _lost_detail(aligned: Alignment) -> Floats:
    """Returns (N, pairs) cm by which the candidate cuts the corners of the reference's paths, where it is smoother."""
    true, shown = aligned.reference.positions, aligned.candidate.positions
    detail, left = (poses - signals.smooth(poses, max(DETAIL_S * aligned.rate, 1)) for poses in (true, shown))
    # A slow drift is no smoothing.
    change = shown - true - signals.smooth(shown - true, 10 * DETAIL_S * aligned.rate)
    reach = max(round(AROUND_S * aligned.rate), 2)
    against, changed, had, kept = (
        signals.moving_mean(dot(a, b), reach)
        for a, b in ((-change, detail), (change, change), (detail, detail), (left, left))
    )
    is_smoothed = (against > SMOOTHING_COSINE * np.sqrt(np.maximum(changed * had, TINY))) & (kept < had)
    return np.maximum(dot(true - shown, unit(detail)), 0) * is_smoothed


def _notes(reference: ClipReport, candidate: ClipReport, rate: float, is_within_noise: bool) -> list[str]:
    notes = ["The difference is smaller than the reference's own noise"] if is_within_noise else []
    if rate < FINE_RATE_HZ:
        notes.append(f"Accelerations are rough: they are sampled at {rate:.4g} Hz, and need {FINE_RATE_HZ:g} Hz")
    for role, side, other in (("reference", reference, candidate), ("candidate", candidate, reference)):
        ran = [key for key, result in other.checks.items() if not result.reason]
        if unchecked := [key for key in ran if key not in side.checks or side.checks[key].reason]:
            notes.append(f"Not checked on the {role}, and so not attributed: {', '.join(unchecked)}")
    return notes


def _figures(reference: Side, candidate: Side, aligned: Alignment, shown_in_reference: bool) -> tuple[Figure, Figure]:
    first, second = reference.analysis.subject, candidate.analysis.subject
    rows = aligned.reference.samples.round().astype(int), aligned.candidate.samples.round().astype(int)
    a, b = (figure_of(side.motion, side_rows) for side, side_rows in zip((first, second), rows, strict=True))
    if shown_in_reference:
        home = first
        frames = first.clip.frames[rows[0]]
        b = quaternion.unrotate(aligned.turn, b - aligned.shift) / aligned.scale
    else:
        home = second
        frames = second.clip.frames[rows[1]]
        a = quaternion.rotate(aligned.turn, a) * aligned.scale + aligned.shift
    return Figure.of(home.motion, frames, a), Figure.of(home.motion, frames, b)
