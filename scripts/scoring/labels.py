"""A folder's labels.csv, and how a report's findings compare with it."""

from __future__ import annotations

import csv
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

FILE_NAME = "labels.csv"
DEFECTS = ("real", "missed")  # the verdicts that say that a defect is there
FALSE = "false"  # a finding there would be a false alarm
SOUND = "sound"  # the clip has no defects but the labelled ones
OUTCOMES = ("found", "missed", "false", "unlabelled")


@dataclass(frozen=True, kw_only=True)
class Label:
    file: str  # relative to the folder
    action: str = ""  # empty for every clip of the file
    check: str = ""
    bone: str = ""  # several are separated by "|"; empty for any
    frame_start: float = -math.inf
    frame_end: float = math.inf
    verdict: str
    cause: str = ""

    def overlaps(self, finding: dict[str, Any]) -> bool:
        return bool(finding["frame_start"] <= self.frame_end and finding["frame_end"] >= self.frame_start)

    def matches(self, finding: dict[str, Any]) -> bool:
        bones = {finding["bone"], finding["control"]}
        is_same_bone = not self.bone or not finding["bone"] or not bones.isdisjoint(self.bone.split("|"))
        return finding["check"] == self.check and is_same_bone and self.overlaps(finding)


@dataclass(frozen=True, order=True)
class Outcome:
    kind: str  # one of OUTCOMES
    file: str
    action: str
    check: str
    frames: str
    text: str

    def __str__(self) -> str:
        return f"{self.kind:10} {self.file} > {self.action}  {self.check} {self.frames}  {self.text}"


def read(folder: Path) -> list[Label]:
    """Raises ValueError with the line of a row that makes no sense."""
    labels = []
    with (folder / FILE_NAME).open(encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file)
        for row in rows:
            cells: dict[str, Any] = {f.name: text for f in fields(Label) if (text := (row.get(f.name) or "").strip())}
            try:
                cells |= {name: float(cells[name]) for name in cells if name.startswith("frame")}
                label = Label(**cells)
                if label.verdict not in (*DEFECTS, FALSE, SOUND):
                    raise ValueError(f"the verdict '{label.verdict}' is unknown")
            except (TypeError, ValueError) as error:
                raise ValueError(f"Line {rows.line_num} of {FILE_NAME}: {error}") from error
            labels.append(label)
    return labels


def write(folder: Path, labels: Iterable[Label]) -> None:
    with (folder / FILE_NAME).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, [field.name for field in fields(Label)])
        writer.writeheader()
        writer.writerows(map(asdict, labels))


def outcomes(labels: Iterable[Label], report: dict[str, Any]) -> list[Outcome]:
    """Scores the warnings and errors of a JSON report. Raises ValueError if a labelled clip was not checked."""
    files = {Path(file["path"]).as_posix(): file for file in report["files"]}
    by_clip: dict[tuple[str, str], list[Label]] = defaultdict(list)
    for label in labels:
        file = files[label.file]
        actions = {clip["action"] for clip in file["clips"] if label.action in ("", clip["action"])}
        if not actions:
            raise ValueError(f"{label.file}: {file['error'] or f'It has no clip named {label.action!r}'}")
        for action in actions:
            by_clip[label.file, action].append(label)
    scored: list[Outcome] = []
    for (name, action), clip_labels in by_clip.items():
        clips = [clip for clip in files[name]["clips"] if clip["action"] == action]
        if crashed := [check for clip in clips for check, run in clip["checks"].items() if run["status"] == "crashed"]:
            raise ValueError(f"{name}: The check {crashed[0]} crashed on '{action}'")
        findings = [finding for clip in clips for finding in clip["findings"] if finding["severity"] != "info"]
        scored += _of_clip(name, action, clip_labels, findings)
    return sorted(scored)


def _of_clip(file: str, action: str, labels: list[Label], findings: list[dict[str, Any]]) -> Iterator[Outcome]:
    defects = [label for label in labels if label.verdict in DEFECTS]
    for label in defects:
        kind = "found" if any(map(label.matches, findings)) else "missed"
        yield Outcome(kind, file, action, label.check, f"{label.frame_start:g}-{label.frame_end:g}", label.cause)
    is_sound = any(label.verdict == SOUND for label in labels)
    for finding in findings:
        if any(label.matches(finding) for label in defects):
            continue
        # Another check may see a defect too, and that is no false alarm.
        is_away = not any(label.overlaps(finding) for label in defects)
        is_false = (is_sound and is_away) or any(label.verdict == FALSE and label.matches(finding) for label in labels)
        frames = f"{finding['frame_start']:g}-{finding['frame_end']:g}"
        text = f"{finding['bone'] or 'body'}: {finding['message']}"
        yield Outcome("false" if is_false else "unlabelled", file, action, finding["check"], frames, text)
