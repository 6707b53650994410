"""Retargets one clip, and tells which defects of the result came with the source."""

from __future__ import annotations

from collections.abc import Generator, Mapping, Set
from dataclasses import replace

import numpy as np

from ..analysis.run import Analysis
from ..compare import blame
from ..compare.pairing import Pairing
from ..data.clip import Clip
from ..data.report import ClipReport, Conversion, Finding
from ..math import quaternion, signals
from ..math.arrays import flat, length, unit
from ..subject import Subject
from . import arms, build, footing, pairing, transfer
from .pairing import Links

KEPT_RATE_HZ = 60.0  # a faster capture keeps every second or fourth sample, unless the scene is as fast
ROUNDED_SHARE = 0.002  # of a rate; files round their frame time by less
LAPS_S = 1.0  # a cycle is solved between this much of its other laps, so that it still closes


def links_of(source: Subject, target: Subject, pairs: Mapping[str, str]) -> Links:
    """Pairs the bones, with the user's corrections. Raises InputError if the bodies cannot be paired."""
    builds = build.of(source), build.of(target)
    pairing.require_alike(*builds)
    return pairing.corrected(pairing.find(*builds), *builds, pairs)


def named(links: Links, source: Subject, target: Subject) -> dict[str, str]:
    """Returns the source's bone for each of the character's that follows one, in the character's order."""
    sources, targets = source.clip.skeleton.names, target.clip.skeleton.names
    return {targets[bone]: sources[links[bone].nearest] for bone in target.body.tree.members if bone in links}


def retargeting(
    source: Subject, target: Subject, links: Links, floor: float, free: Set[int]
) -> Generator[float, None, Clip]:
    """Yields the share done, and returns the character's poses from frame 1 on.

    `target` is the character at rest, and `floor` a height in its clip's units. No mechanism turns its `free` bones.
    """
    source = _at_rate(source, target.clip.fps)
    count, lead = len(source.motion), 0
    if source.cycle:
        source, lead = source.unrolled(source.cycle, LAPS_S)
    frames = 1 + (np.arange(len(source.motion)) - lead) * _frames_apart(source, target.clip.fps)
    builds, still = (build.of(source), build.of(target)), transfer.at_rest(target, frames, floor)
    turn, clip = transfer.heading(*builds), transfer.posed(*builds, links, still)
    stages = (
        lambda draft: footing.rolled_alike(source, draft, links),
        footing.widened,
        lambda draft: footing.grounded(source, draft, links),
        lambda draft: arms.fitted(source, draft, links, turn),
        lambda draft: footing.planted(source, draft, links, turn),
        lambda draft: footing.tail_lifted(source, draft, builds[1].tail),
        lambda draft: arms.untwisted(draft, free),
    )
    for done, stage in enumerate(stages, 1):
        yield done / (len(stages) + 1)
        clip = stage(still.edited(clip))
    return clip.part(slice(lead, lead + count))


def _frames_apart(source: Subject, fps: float) -> float:
    """A BVH's frame time of 0.0333 s means 30 Hz, and its keys belong on whole frames."""
    step = fps / source.motion.rate
    return 1 / round(1 / step) if step < 1.5 and abs(round(1 / step) * step - 1) < ROUNDED_SHARE else round(step, 6)


def _at_rate(source: Subject, fps: float) -> Subject:
    """Thins a take that is far denser than the frames, and fills in one that is sparser, along smooth curves."""
    clip, last = source.clip, len(source.motion) - 1
    step = source.motion.rate / fps
    if step < 1 - ROUNDED_SHARE and last > 1:
        # A cycle must keep its last pose, even between frames.
        rows = np.linspace(0, last, round(last / step) + 1) if source.cycle else np.arange(0, last + 1e-6, step)
        turns = np.stack([quaternion.continuous(bone) for bone in clip.rotations.swapaxes(0, 1)], axis=1)
        at, turns = (
            signals.splined(v.reshape(len(v), -1), rows).reshape(-1, *v.shape[1:]) for v in (clip.positions, turns)
        )
        frames = np.interp(rows, np.arange(last + 1), clip.frames)
        return source.edited(replace(clip, frames=frames, positions=at, rotations=unit(turns)))
    stride = int(source.motion.rate / max(fps, KEPT_RATE_HZ) * (1 + ROUNDED_SHARE))
    return source.edited(clip.part(slice(None, None, stride))) if stride > 1 and not source.cycle else source


def attributed(report: ClipReport, before: Analysis, after: Analysis, pairs: Mapping[str, str]) -> ClipReport:
    """Returns the result's report with each finding's origin, and with the pairs by the character's bones."""
    source, result = before.subject, after.subject
    bones = [source.clip.skeleton.names.index(name) for name in pairs.values()]
    others = [result.clip.skeleton.names.index(name) for name in pairs]
    inherited = {_identity(finding) for finding in blame.sort(before, after, Pairing(bones, others, ()), 0.0)[1]}
    findings = tuple(
        replace(finding, origin="source" if _identity(finding) in inherited else "retarget")
        for finding in report.findings
    )
    origins = [finding.origin for finding in findings if finding.severity != "info"]
    meters = result.body.unit / result.body.scale
    path = flat(result.motion.smooth(result.motion.positions[:, result.body.spine[0]], LAPS_S / 4))
    distance, seconds = float(length(np.diff(path, axis=0)).sum()) * meters, (len(path) - 1) / result.motion.rate
    message = (
        f"Retargeted '{source.clip.action}' with {len(pairs)} bones paired. Of the warnings and errors, "
        f"{origins.count('source')} came with the source and {origins.count('retarget')} with the retarget"
    )
    conversion = Conversion(
        kind="retarget",
        source=source.clip.action,
        message=message,
        speed=round(
            distance / (seconds or 1) + float(length(result.ground.velocity) if result.has_floor else 0) * meters, 3
        ),
        distance=round(distance, 3),
        pairs=dict(pairs),
    )
    return replace(report, findings=findings, conversion=conversion)


def _identity(finding: Finding) -> tuple[object, ...]:
    return finding.check, finding.bone, finding.frame_start, finding.message
