"""An audit's view of the data set, as JSON and as tables."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...core.audit import figures
from ...core.audit.survey import Member, Survey, Tally, tally
from .report_text import aligned, printable

MOST_PRINTED = 15  # rows of a table in the terminal; the page has all
_TALLY_HEADS = ("Clips", "Length", "Lost", "Warnings a minute")

Table = tuple[Sequence[str], list[Sequence[str]]]


def to_dict(survey: Survey) -> dict[str, Any]:
    return {
        "margin_s": survey.cutting.margin,
        "shortest_s": survey.cutting.shortest,
        "total": _tally(survey.total),
        "folders": [{"path": path, **_tally(total)} for path, total in survey.folders.items()],
        "measurements": [
            {
                "path": row.folder,
                "clips": row.clips,
                "seconds": round(row.seconds, 3),
                **{name: vars(figure) for name, figure in row.figures.items()},
            }
            for row in survey.measurements
        ],
        "groups": [
            {**setup._asdict(), **_tally(tally(members)), "members": [_named(member) for member in members]}
            for setup, members in survey.groups.items()
        ],
        "outliers": [{**_named(member), "reason": how} for member, how in survey.outliers],
    }


def _named(member: Member) -> dict[str, str]:
    return {"path": member.path, "armature": member.armature, "action": member.action}


def _tally(total: Tally) -> dict[str, Any]:
    def hours(seconds: Mapping[str, float]) -> dict[str, float]:
        return {cause: round(length / 3600, 6) for cause, length in sorted(seconds.items())}

    return {
        "clips": total.clips,
        "warnings": total.warnings,
        **hours({"hours_kept": total.kept, "hours_lost": total.lost.total()}),
        "hours_lost_by_cause": hours(total.lost),
        "hours_kept_with_warning": hours(total.caveats),
    }


def duration(seconds: float) -> str:
    return (
        f"{seconds / 3600:.2f} h"
        if seconds >= 3600
        else f"{seconds / 60:.1f} min"
        if seconds >= 60
        else f"{seconds:.1f} s"
    )


def headline(survey: Survey) -> str:
    total = survey.total
    kept, lost = duration(total.kept), duration(total.lost.total())
    return f"Of {duration(total.seconds)}, {kept} is kept and {lost} ({total.lost_share:.0%}) lost"


def tables(survey: Survey) -> dict[str, Table]:
    """The audit's tables by their titles, without the empty ones."""

    def cells(total: Tally) -> tuple[str, ...]:
        return str(total.clips), duration(total.seconds), f"{total.lost_share:.0%}", f"{total.warnings_a_minute:.1f}"

    def times(seconds: list[tuple[str, Any]]) -> list[Sequence[str]]:
        return [
            (cause, duration(length), f"{length / survey.total.seconds:.1%}") for cause, length in seconds if length
        ]

    every: dict[str, Table] = {
        "Time lost": (("Cause", "Length", "Of all"), times(survey.total.lost.most_common())),
        "Kept, with a warning on the whole clip": (
            ("Check", "Length", "Of all"),
            times(survey.total.caveats.most_common()),
        ),
        "Folders, the worst first": (
            ("Folder", *_TALLY_HEADS),
            [(path, *cells(total)) for path, total in survey.folders.items()],
        ),
        "Measurements by folder, as means of the clips": _figures(survey, figures.OWN),
        "Published metrics by folder": _figures(survey, figures.PUBLISHED),
        "Setups": (
            ("Group", "Skeleton", "Rest pose", "Rate", "Unit", "Up", "Floor", *_TALLY_HEADS, "Such as"),
            [
                (str(number), *setup, *cells(tally(members)), members[0].action)
                for number, (setup, members) in enumerate(survey.groups.items(), 1)
            ],
        ),
        "Outliers": (("File", "Action", "Has"), [(member.path, member.action, how) for member, how in survey.outliers]),
    }
    return {title: table for title, table in every.items() if table[1]}


def _figures(survey: Survey, names: Sequence[str]) -> Table:
    """Returns a table of these figures by folder, leaving out those that no clip has."""
    names = [name for name in names if any(name in row.figures for row in survey.measurements)]
    rows: list[Sequence[str]] = [
        (
            row.folder,
            str(row.clips),
            *(f"{row.figures[name].mean:.4g}" if name in row.figures else "-" for name in names),
        )
        for row in survey.measurements
    ]
    return ("Folder", "Clips", *names), rows if names else []


def lines(survey: Survey) -> Iterator[str]:
    for title, (heads, rows) in tables(survey).items():
        yield f"{title}\n"
        shown = [[printable(cell) for cell in row] for row in (heads, *rows[:MOST_PRINTED])]
        yield from (f"{line.rstrip()}\n" for line in aligned(shown, "  "))
        yield f"  and {len(rows) - MOST_PRINTED} more\n\n" if len(rows) > MOST_PRINTED else "\n"
    yield headline(survey) + "\n"
