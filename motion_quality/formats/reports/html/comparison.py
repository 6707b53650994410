"""A comparison with its plots."""

from __future__ import annotations

import numpy as np

from ....core.checks import label_of
from ....core.compare.report import QUANTITIES, Comparison
from ..comparison_text import all_notes, amount, by_origin, played, sides, summary, verdict
from ..report_text import WHOLE_BODY, frame_range, with_limit
from . import plots
from .page import page, table, text


def dumps(comparison: Comparison) -> str:
    facts = {role.title(): played(clip) for role, clip in sides(comparison).items()} | summary(comparison)
    body = [
        table((), facts.items(), "facts"),
        *(f'<p class="soft">{text(note)}.</p>' for note in all_notes(comparison)),
    ]
    for origin, findings in by_origin(comparison).items():
        rows = [(f.severity, frame_range(f), label_of(f.check), f.bone or WHOLE_BODY, with_limit(f)) for f in findings]
        if rows:
            body += [f"<h2>{origin.title()}</h2>", table(("Severity", "Frames", "Check", "Bone", "Finding"), rows)]

    frames, bones = np.array(comparison.frames, float), comparison.bones
    body += ['<h2>Difference by frame</h2><div class="plots">']
    for name, unit in QUANTITIES.items():
        curves = {"worst": np.array(comparison.curves[name])}
        curves |= {"mean": np.mean([bone.curves[name] for bone in bones], axis=0)} if bones[0].curves else {}
        body.append(plots.lines(f"{name.title()} ({unit})", frames, curves))
    body.append("</div>")
    if bones[0].curves and (most := comparison.differences["position"].max):
        body.append(f"<h2>Position by bone and frame, up to {amount(most, 'cm')}</h2>")
        body.append(plots.heat_map([b.bone for b in bones], frames, np.array([b.curves["position"] for b in bones])))

    worst_first = sorted(bones, key=lambda bone: -bone.differences["position"].max)
    cells = (
        (
            b.bone,
            b.reference_bone,
            *(f"{amount(d.max, QUANTITIES[n])} at {d.worst_frame:g}" for n, d in b.differences.items()),
        )
        for b in worst_first
    )
    body += [
        "<h2>Largest difference by bone</h2>",
        table(("Bone", "In the reference", *map(str.title, QUANTITIES)), cells),
    ]
    return page(verdict(comparison), body)
