"""The page of a check or an audit. A script draws only the rows in view, so that 10,000 clips stay quick."""

from __future__ import annotations

import heapq
import os
from collections.abc import Iterator, Sequence
from pathlib import PureWindowsPath
from typing import Any

from ....core.audit import excerpts, ranges
from ....core.audit.survey import Survey
from ....core.checks import CHECKS, label_of
from ....core.data.report import SEVERITIES, ClipReport, FileReport, Finding, ReviewNote, has_crash, symptoms_by_leader
from .. import report_text
from .. import survey as survey_tables
from . import page
from .page import shareable

MOST_EXCERPTS = 300  # about 3 MB
MOST_ROWS = 500  # of a table of the survey; report.json has all
OPEN_ROWS = 12  # a longer table starts folded

LEADING = ("Time lost", "Kept, with a warning on the whole clip")  # the survey's tables that come before the clips

_BY_CHECK = '<div><h2>Clips with a warning, by check</h2><div id="by-check"></div></div>'
_CLIPS = """
<h2>Clips, the worst first</h2>
<div class="tools"><input id="search" type="search" placeholder="Filter by file, action or bone" aria-label="Filter">
<select id="check" aria-label="Check"></select><select id="severity" aria-label="Severity"></select>
<select id="group" aria-label="Group"></select><span id="count" class="soft"></span>
<button id="previous">Previous</button><button id="next">Next</button></div>
<table id="clips"><thead><tr></tr></thead><tbody></tbody></table>
<noscript>The table of clips needs JavaScript.</noscript>
<details><summary>Clips by their share of flagged frames</summary><div id="by-share"></div></details>"""


def _shared_folder(paths: Sequence[str]) -> str:
    """The folder that holds all of these, with its last separator. A report may come from another system."""
    shared = os.path.commonprefix([*map(shareable, paths)])  # noqa: RUF071 - it is cut at a separator below
    return shared[: max(shared.rfind("/"), shared.rfind("\\")) + 1]


def _within(folder: str, path: str) -> str:
    """Returns the path from the shared folder, which is all that a page says of where a file lies."""
    path = shareable(path)
    if path.startswith(folder):
        return path.removeprefix(folder)
    return "." if path == folder[:-1] else PureWindowsPath(path).name  # which takes either separator


def _table(table: survey_tables.Table, folder: str) -> str:
    """A table with its paths counted from the shared folder, and its checks by their names."""

    def cell(head: str, value: str) -> str:
        if head in ("Folder", "File"):
            return _within(folder, value)
        return label_of(value) if head in ("Cause", "Check") else value

    heads, rows = table
    more = f'<p class="soft">And {len(rows) - MOST_ROWS} more in the JSON report</p>' if len(rows) > MOST_ROWS else ""
    return page.table(heads, (list(map(cell, heads, row)) for row in rows[:MOST_ROWS])) + more


def _overview(files: Sequence[FileReport], survey: Survey | None, folder: str, unread: list[Any]) -> Iterator[str]:
    """Yields the static part of the page: the time lost, the table of clips, and the survey's other tables."""
    yield page.head("Motion Quality Audit" if survey else "Motion Quality Report")
    name = PureWindowsPath(folder).name
    yield f'<p class="soft">In {page.text(name)}</p>' if name else ""
    yield f'<p class="headline">{page.text(survey_tables.headline(survey))}</p>' if survey else ""
    link = ' <a class="failed" href="#unread">Which, and why</a>' if unread else ""
    yield f"<p>{page.text(report_text.totals(files))}.{link}</p>"
    tables = survey_tables.tables(survey) if survey else {}
    leading = (f"<h2>{title}</h2>{_table(tables.pop(title), folder)}" for title in LEADING if title in tables)
    first = next(leading, "")
    yield f'<div class="plots">{first and f"<div>{first}</div>"}<div>{_BY_CHECK}{"".join(leading)}</div></div>{_CLIPS}'
    for title, table in tables.items():
        state = " open" if len(table[1]) <= OPEN_ROWS else ""
        yield f"<details{state}><summary>{page.text(title)} ({len(table[1])})</summary>"
        yield f"{_table(table, folder)}</details>"
    if unread:
        yield f'<h2 id="unread">Not inspected ({len(unread)})</h2>{_table((("File", "Why"), unread), folder)}'


def chunks(files: Sequence[FileReport], survey: Survey | None = None) -> Iterator[str]:
    errors = [(file.path, file.error) for file in files]
    read = [path for path, error in errors if not error]  # a mistyped path would leave nothing shared
    folder = _shared_folder(read or [path for path, _ in errors])
    cutting = survey.cutting if survey else ranges.Cutting()
    yield from _overview(files, survey, folder, [pair for pair in errors if pair[1]])
    checks = {key: [check.label, [round(255 * part) for part in check.color]] for key, check in CHECKS.items()}
    yield f'<script id="data" type="application/json">{{"checks":{page.embedded(checks)},"clips":['
    groups = {
        (member.path, member.armature, member.action): number
        for number, members in enumerate(survey.groups.values() if survey else (), 1)
        for member in members
    }
    worst: list[tuple[Any, ...]] = []  # a heap; each clip's worst finding comes before any clip's second
    count = 0
    for file in (file for file in files if not file.error):
        for clip in file.clips or (None,):
            row = _row(clip, cutting) | {"group": groups.get((file.path, clip.armature, clip.action))} if clip else {}
            row |= {"why": shareable(file.note)} if file.note else {}
            yield ("," if count else "") + page.embedded({"path": _within(folder, file.path)} | row)
            for rank, (at, badness, excerpt) in enumerate(_playable(clip) if clip else ()):
                (heapq.heappush if len(worst) < MOST_EXCERPTS else heapq.heappushpop)(
                    worst, (-rank, badness, -count, at, excerpt)
                )
            count += 1
    yield f'],"excerpts":{page.embedded({f"{-clip}/{at}": excerpt for *_, clip, at, excerpt in worst})}}}</script>'
    yield f"<script>{page.asset('player.js')}{page.asset('library.js')}</script>{page.FOOT}"


def _playable(clip: ClipReport) -> Iterator[tuple[int, object, dict[str, Any]]]:
    """Yields each excerpt with the index and the badness of the finding that it shows."""
    for excerpt in clip.excerpts:
        badness = {
            at: excerpts.badness(finding)
            for at, finding in enumerate(report_text.listed(clip))
            if (finding.check, finding.frame_worst) == (excerpt.check, excerpt.frame_worst)
        }
        if badness:
            worst = max(badness, key=badness.__getitem__)
            yield worst, badness[worst], vars(excerpt)


def _row(clip: ClipReport, cutting: ranges.Cutting) -> dict[str, Any]:
    listed = report_text.listed(clip)
    leaders = {at: leader for leader, symptoms in symptoms_by_leader(listed).items() for at in symptoms}

    def finding(at: int, item: Finding) -> list[object]:
        words = shareable(item.bone or report_text.WHOLE_BODY), shareable(report_text.as_reviewed(item))
        return [
            item.check,
            SEVERITIES.index(item.severity),
            item.frame_start,
            item.frame_end,
            *words,
            item.confidence,
            leaders.get(at),
        ]

    def placed(item: Finding | ReviewNote) -> str:
        return (
            f"{item.bone or report_text.WHOLE_BODY}, {report_text.frame_range(item)}: {report_text.as_reviewed(item)}"
        )

    unchecked = report_text.unchecked(clip).items()
    notes = [f"{', '.join(map(label_of, ids))} {status}: {reason}" for (status, reason), ids in unchecked]
    notes += [f"Ignored: {label_of(item.check)}, {placed(item)}" for item in clip.ignored]
    if clip.accepted:
        notes.append(f"{report_text.counted(len(clip.accepted), 'finding')} accepted by the baseline")
    return {
        "armature": shareable(clip.armature),
        "action": shareable(clip.action),
        "frames": [clip.frame_start, clip.frame_end],
        "fps": clip.fps,
        "seconds": round(ranges.seconds_of(clip), 2),
        "flagged": round(1 - ranges.cut(clip, ranges.Cutting(0, 0)).kept / ranges.seconds_of(clip), 3),
        "lost": round(ranges.cut(clip, ranges.Cutting(cutting.margin, 0)).lost.total(), 2),
        "review": [[item.frame_start, item.frame_end, shareable(placed(item))] for item in clip.review_notes],
        "findings": [finding(at, item) for at, item in enumerate(listed)],
        "notes": [shareable(note) for note in (*notes, *clip.notes, *report_text.customary_notes(clip))],
        **({"error": "A check crashed"} if has_crash(clip) else {}),
    }
