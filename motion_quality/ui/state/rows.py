"""Filters, sorts and groups findings into the rows of the list."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache

from ...core.checks import CHECKS, is_customary, label_of
from ...core.data.report import SEVERITIES, Finding, finding_order, symptoms_by_leader, with_unit
from ...formats.reports.report_text import WHOLE_BODY
from .results import Result


@dataclass(frozen=True)
class Listing:
    """How the user wants the findings listed."""

    severities: frozenset[str]
    search: str
    group: str  # NONE, KIND or BONE
    worst_first: bool
    surest_first: bool = False


@dataclass(frozen=True)
class Group:
    title: str
    members: tuple[int, ...]


@dataclass(frozen=True)
class Symptoms:
    """The heading under a leader, which opens and closes its symptoms or the smaller findings of its kind."""

    leader: int
    members: tuple[int, ...]


Row = Group | Symptoms | int  # a heading, or a finding's index


kind = label_of


def size(finding: Finding) -> str:
    """The finding's value with its unit, in two or three digits. One that measures nothing has none."""
    number = f"{finding.value:.2g}" if 0.01 <= finding.value < 9.95 else f"{finding.value:.0f}"
    return with_unit(number, finding.unit).strip() if finding.value else ""


def place(finding: Finding) -> str:
    return finding.bone or WHOLE_BODY


def bone_name(bone: str | None) -> str:
    """A bone's name without its namespace, which would fill a row."""
    return (bone or WHOLE_BODY).rpartition(":")[2]


@lru_cache(maxsize=4)
def groups(result: Result, listing: Listing) -> tuple[Group, ...]:
    """The findings in their groups, with notes last. Without grouping, there is one group with no title."""
    findings, words = result.report.findings, listing.search.lower().split()
    chosen = [
        at
        for at, finding in enumerate(findings)
        if finding.severity in listing.severities
        and not is_customary(finding)
        and all(word in f"{kind(finding.check)} {place(finding)} {finding.control}".lower() for word in words)
    ]
    chosen.sort(key=lambda at: (findings[at].severity == "info", -_plainness(findings[at])))
    if listing.worst_first:
        chosen.sort(key=lambda at: _badness(findings[at]), reverse=True)
    if listing.surest_first:
        chosen.sort(key=lambda at: findings[at].confidence, reverse=True)
    members: dict[str, list[int]] = {}
    for at in chosen:
        title = {"KIND": kind(findings[at].check), "BONE": place(findings[at])}.get(listing.group, "")
        members.setdefault(title, []).append(at)
    return tuple(Group(title, tuple(indices)) for title, indices in members.items())


def _plainness(finding: Finding) -> float:
    """A sort key that puts the plainest Polish note first among the notes, and leaves the others in order of time."""
    is_polish = finding.severity == "info" and finding.check in CHECKS and CHECKS[finding.check].group == "Polish"
    return _badness(finding)[1] if is_polish else 0.0


def _badness(finding: Finding) -> tuple[int, float]:
    """A sort key for how bad a finding is, which compares kinds by their share of the value for an error."""
    check = CHECKS.get(finding.check)
    return SEVERITIES.index(finding.severity), check.severity_ratio(finding.value) if check else 0.0


def listed(result: Result, listing: Listing) -> list[int]:
    """The findings that pass the filter, in the list's order."""
    nested = (pair for group in groups(result, listing) for pair in _nested(result, group).items())
    return [at for leader, symptoms in nested for at in (leader, *symptoms)]


def onward(result: Result, listing: Listing, is_backwards: bool = False) -> list[int]:
    """The listed findings, starting after the user's place and going round, even if the finding there is gone.

    Those that are done are passed over while any other is left.
    """
    place = result.active
    if place is None and result.gone:  # it is listed as if it were still there, to see between which others it lay
        findings = result.report.findings
        place = sum(finding_order(finding) < finding_order(result.gone) for finding in findings)
        report = replace(result.report, findings=(*findings[:place], result.gone, *findings[place:]))
        order = onward(Result(report, "", active=place), listing, is_backwards)
        return [at - (at > place) for at in order if at != place]
    order = listed(result, listing)[:: -1 if is_backwards else 1]
    start = order.index(place) + 1 if place is not None and place in order else 0
    order = order[start:] + order[:start]
    return [at for at in order if not result.report.findings[at].done] or order


def rows(result: Result, listing: Listing) -> list[Row]:
    found: list[Row] = []
    for group in groups(result, listing):
        if group.title:
            found.append(group)
        if group.title in result.collapsed:
            continue
        for leader, symptoms in _nested(result, group).items():
            found.append(leader)
            if symptoms:
                found.append(heading := Symptoms(leader, symptoms))
                if is_open(result, heading):
                    found += symptoms
    return found


def is_open(result: Result, heading: Symptoms) -> bool:
    return heading.leader in result.expanded or result.active in heading.members


def _nested(result: Result, group: Group) -> dict[int, tuple[int, ...]]:
    """A group's findings, each with its symptoms. A symptom whose cause is not in the group stands on its own."""
    nested = symptoms_by_leader([result.report.findings[at] for at in group.members])
    return {group.members[leader]: tuple(group.members[at] for at in symptoms) for leader, symptoms in nested.items()}
