"""Reports as JUnit XML: a suite for each file, and a case for each check of each clip."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from ...core.data.report import SEVERITIES, ClipReport, FileReport, Finding, ReviewNote, Severity
from .report_text import WHOLE_BODY, as_reviewed, frame_range, printable

_COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def chunks(files: Iterable[FileReport], fail_on: Severity) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name="motion-quality">\n'
    for file in files:
        suite = _element("testsuite", name=file.path)
        suite.extend(case for clip in file.clips for case in _cases(file.path, clip, fail_on))
        if not file.clips:
            suite.append(case := _case(file.path, "read"))
            case.append(_verdict("error" if file.error else "skipped", file.error or file.note or "No animation"))
        suite.set("tests", str(len(suite)))
        suite.attrib |= {name: str(len(suite.findall(f"*/{tag}"))) for name, tag in _COUNTED.items()}
        if review := [line for clip in file.clips for line in _review(clip)]:
            ElementTree.SubElement(suite, "system-out").text = "\n".join(map(printable, review))
        ElementTree.indent(suite)
        yield ElementTree.tostring(suite, encoding="us-ascii").decode() + "\n"
    yield "</testsuites>\n"


def _element(tag: str, findings: Iterable[Finding] = (), **attributes: str) -> Element:
    """An XML element with its control characters spelled out, since XML cannot hold them even escaped."""
    element = Element(tag, {name: printable(value) for name, value in attributes.items()})
    element.text = "\n".join(printable(_line(finding)) for finding in findings)
    return element


def _case(path: str, name: str) -> Element:
    # Jenkins takes what follows the last dot for the class, and would show every file as "bvh".
    return _element("testcase", classname=path.replace(".", "_"), name=name, file=path)


def _verdict(tag: str, reason: str) -> Element:
    """Gives the reason twice, since GitLab shows only the text and others only the message."""
    element = _element(tag, message=reason)
    element.text = printable(reason)
    return element


def _line(finding: Finding) -> str:
    return f"{finding.severity}, {_placed(finding)}"


def _placed(item: Finding | ReviewNote) -> str:
    return f"{item.bone or WHOLE_BODY.lower()}, frames {frame_range(item)}: {as_reviewed(item)}"


def _review(clip: ClipReport) -> Iterator[str]:
    """The notes and the ignored findings, which are no test cases."""
    yield from (f"{clip.armature} > {clip.action}: {note}" for note in clip.notes)
    yield from (f"{clip.armature} > {clip.action}: review note, {_placed(item)}" for item in clip.review_notes)
    yield from (f"{clip.armature} > {clip.action}: ignored {item.check}, {_placed(item)}" for item in clip.ignored)


def _cases(path: str, clip: ClipReport, fail_on: Severity) -> Iterator[Element]:
    for check, result in clip.checks.items():
        case = _case(path, f"{clip.armature} > {clip.action}: {check}")
        found = [finding for finding in clip.findings if finding.check == check]
        failing = [finding for finding in found if SEVERITIES.index(finding.severity) >= SEVERITIES.index(fail_on)]
        if result.reason:
            is_skipped = result.status == "skipped" and not result.required
            case.append(_verdict("skipped" if is_skipped else "error", result.reason))
        elif failing:
            case.append(_element("failure", found, message=_line(failing[0]), type=check))
        elif found:
            case.append(_element("system-out", found))
        yield case
