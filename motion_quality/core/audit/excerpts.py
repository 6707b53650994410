"""A few seconds of stick figure around a clip's worst findings."""

from __future__ import annotations

import base64

import numpy as np

from ..checks import CHECKS, is_local
from ..data.report import SEVERITIES, ClipReport, Excerpt, Finding
from ..drawing.sketch import far_end
from ..math.arrays import flat
from ..subject import Subject

MOST = 3  # of one clip, each of another check
AROUND_S = 0.8  # on each side of the worst frame
RATE_HZ = 30.0
MOST_POINTS = 40  # more bones than this, and only the trunk and the limbs are drawn


def badness(finding: Finding) -> tuple[int, float]:
    check = CHECKS.get(finding.check)
    return SEVERITIES.index(finding.severity), check.severity_ratio(finding.value) if check and check.error_at else 0


def of(subject: Subject, report: ClipReport) -> tuple[Excerpt, ...]:
    worst: dict[str, Finding] = {}
    for finding in sorted(report.findings, key=badness, reverse=True) if report.body else ():
        if finding.severity != "info" and is_local(report, finding):
            worst.setdefault(finding.check, finding)
    return tuple(around(subject, report, finding) for finding in list(worst.values())[:MOST])


def around(subject: Subject, report: ClipReport, finding: Finding) -> Excerpt:
    motion, body, names = subject.motion, subject.body, subject.clip.skeleton.names
    step, center = max(round(motion.rate / RATE_HZ), 1), subject.clip.span(finding.frame_worst, np.inf).start
    rows = center + step * np.arange(-(reach := motion.samples(AROUND_S) // step), reach + 1)
    rows = rows[(rows >= 0) & (rows < len(motion))]
    bones = motion.solid_bones
    if len(bones) > MOST_POINTS and body.limbs:
        main = {*body.main_bones, *(leg.toe for leg in body.legs), *(names.index(name) for name in finding.bones[:1])}
        bones = [bone for bone in bones if bone in main]
    place = {bone: at for at, bone in enumerate(bones)}
    parents = [next((place[up] for up in body.tree.lineage(b) if up != b and up in place), -1) for b in bones]
    ends = [bone for at, bone in enumerate(bones) if at not in parents]
    positions = motion.positions[rows]
    tips = np.stack([far_end(motion, bone, rows) for bone in ends], axis=1)
    points = np.concatenate([positions[:, bones], tips], axis=1) - flat(motion.positions[center, bones[0]])
    assert report.body
    points[..., 2] -= points[..., 2].min() if report.body.floor is None else report.body.floor * body.scale
    parents += [place[bone] for bone in ends]
    faulty = {place.get(names.index(name)) for name in finding.bones} if finding.bone else set(place.values())
    return Excerpt(
        check=finding.check,
        frame_worst=finding.frame_worst,
        frames=tuple(subject.clip.frames[rows].round(3).tolist()),
        parents=tuple(parents),
        marked=tuple(at for at, parent in enumerate(parents) if parent >= 0 and parent in faulty),
        points=base64.b64encode((points * 10).round().clip(-32767, 32767).astype("<i2").tobytes()).decode(),
    )
