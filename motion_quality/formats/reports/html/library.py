"""The page of a check or an audit. A script draws only the rows in view, so that 10,000 clips stay quick."""

from __future__ import annotations

import heapq
import json
from collections.abc import Iterator, Sequence
from typing import Any

from ....core.audit import excerpts, ranges
from ....core.audit.survey import Survey
from ....core.checks import CHECKS
from ....core.data.report import SEVERITIES, ClipReport, FileReport, Finding, has_crash, symptoms_by_leader
from .. import report_text
from .. import survey as survey_tables
from ..report_text import printable
from . import page

MOST_EXCERPTS = 300  # about 3 MB
MOST_ROWS = 500  # of a table of the survey; report.json has all
OPEN_ROWS = 12  # a longer table starts folded

_BODY = """
<div class="plots"><div><h2>Clips with a warning, by check</h2><div id="by-check"></div></div>
<div><h2>Clips by their share of flagged frames</h2><div id="by-share"></div></div></div>
<h2>Clips</h2>
<div class="tools"><input id="search" type="search" placeholder="Filter by file, action or bone" aria-label="Filter">
<select id="check" aria-label="Check"></select><select id="severity" aria-label="Severity"></select>
<select id="group" aria-label="Group"></select><span id="count" class="soft"></span>
<button id="previous">Previous</button><button id="next">Next</button></div>
<table id="clips"><thead><tr></tr></thead><tbody></tbody></table>
<noscript>The table of clips needs JavaScript.</noscript>"""


def chunks(files: Sequence[FileReport], survey: Survey | None = None) -> Iterator[str]:
    yield page.head("Motion Quality Audit" if survey else "Motion Quality Report")
    yield f"<p>{page.text(report_text.totals(files))}</p>"
    if survey:
        yield f"<p>{page.text(survey_tables.headline(survey))}</p>"
        for title, (heads, rows) in survey_tables.tables(survey).items():
            left = len(rows) - MOST_ROWS
            more = f'<p class="soft">And {left} more in report.json</p>' if left > 0 else ""
            state = " open" if len(rows) <= OPEN_ROWS else ""
            yield f"<details{state}><summary>{page.text(title)} ({len(rows)})</summary>"
            yield f"{page.table(heads, rows[:MOST_ROWS])}{more}</details>"
    checks = {key: [each.label, [round(255 * part) for part in each.color]] for key, each in CHECKS.items()}
    yield f'{_BODY}<script id="data" type="application/json">{{"checks":{_embedded(checks)},"clips":['
    groups = {
        (each.path, each.armature, each.action): number
        for number, own in enumerate(survey.groups.values() if survey else (), 1)
        for each in own
    }
    worst: list[tuple[Any, ...]] = []  # a heap; each clip's worst finding comes before any clip's second
    count = 0
    for file in files:
        for clip in file.clips or (None,):
            row = _row(clip) | {"group": groups.get((file.path, clip.armature, clip.action))} if clip else {}
            yield ("," if count else "") + _embedded(
                {"path": printable(file.path), "error": printable(file.error or "")} | row
            )
            for rank, (at, badness, own) in enumerate(_playable(clip) if clip else ()):
                (heapq.heappush if len(worst) < MOST_EXCERPTS else heapq.heappushpop)(
                    worst, (-rank, badness, -count, at, own)
                )
            count += 1
    yield f'],"excerpts":{_embedded({f"{-clip}/{at}": own for *_, clip, at, own in worst})}}}</script>'
    yield f"<script>{page.asset('player.js')}{page.asset('library.js')}</script>{page.FOOT}"


def _embedded(data: object) -> str:
    """JSON for a script element, escaped so that no name can end the script or open a comment."""
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")


def _playable(clip: ClipReport) -> Iterator[tuple[int, object, dict[str, Any]]]:
    for own in clip.excerpts:
        fitting = (
            e for e in enumerate(clip.findings) if (e[1].check, e[1].frame_worst) == (own.check, own.frame_worst)
        )
        if found := max(fitting, key=lambda each: excerpts.badness(each[1]), default=None):
            yield found[0], excerpts.badness(found[1]), vars(own)


def _row(clip: ClipReport) -> dict[str, Any]:
    leaders = {at: leader for leader, symptoms in symptoms_by_leader(clip.findings).items() for at in symptoms}

    def finding(at: int, own: Finding) -> list[object]:
        words = printable(own.bone or report_text.WHOLE_BODY), printable(report_text.with_limit(own))
        return [
            own.check,
            SEVERITIES.index(own.severity),
            own.frame_start,
            own.frame_end,
            *words,
            own.confidence,
            leaders.get(at),
        ]

    notes = [f"{', '.join(ids)} {status}: {reason}" for (status, reason), ids in report_text.unchecked(clip).items()]
    others = {"accepted by the baseline": clip.accepted, "ignored": clip.ignored}
    notes += [f"{report_text.counted(len(own), 'finding')} {how}" for how, own in others.items() if own]
    return {
        "armature": printable(clip.armature),
        "action": printable(clip.action),
        "frames": [clip.frame_start, clip.frame_end],
        "fps": clip.fps,
        "seconds": round(ranges.seconds_of(clip), 2),
        "flagged": round(1 - ranges.cut(clip, ranges.Cutting(0, 0)).kept / ranges.seconds_of(clip), 3),
        "findings": [finding(at, each) for at, each in enumerate(clip.findings)],
        "notes": [printable(each) for each in (*notes, *clip.notes)],
        **({"error": "A check crashed"} if has_crash(clip) else {}),
    }
