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
            suite.append(case := _element("testcase", classname=file.path, name="read"))
            message = file.error or file.note or "It holds no animation"
            case.append(_element("error" if file.error else "skipped", message=message))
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
    element.text = "\n".join(printable(_line(each)) for each in findings)
    return element


def _line(finding: Finding) -> str:
    return f"{finding.severity}, {_placed(finding)}"


def _placed(item: Finding | ReviewNote) -> str:
    return f"{item.bone or WHOLE_BODY.lower()}, frames {frame_range(item)}: {as_reviewed(item)}"


def _review(clip: ClipReport) -> Iterator[str]:
    """The review notes and the ignored findings, which are no test cases."""
    yield from (f"{clip.armature} > {clip.action}: review note, {_placed(each)}" for each in clip.review_notes)
    yield from (f"{clip.armature} > {clip.action}: ignored {each.check}, {_placed(each)}" for each in clip.ignored)


def _cases(path: str, clip: ClipReport, fail_on: Severity) -> Iterator[Element]:
    for check, result in clip.checks.items():
        case = _element("testcase", classname=path, name=f"{clip.armature} > {clip.action}: {check}", file=path)
        own = [each for each in clip.findings if each.check == check]
        failing = [each for each in own if SEVERITIES.index(each.severity) >= SEVERITIES.index(fail_on)]
        if result.reason:
            case.append(
                _element(
                    "skipped" if result.status == "skipped" and not result.required else "error", message=result.reason
                )
            )
        elif failing:
            case.append(_element("failure", own, message=_line(failing[0]), type=check))
        elif own:
            case.append(_element("system-out", own))
        yield case
