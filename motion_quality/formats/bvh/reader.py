"""Reads Biovision Hierarchy files into clips."""

from __future__ import annotations

import math
import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ...core.config import size_limits
from ...core.config.settings import RATES_HZ, Settings
from ...core.data import timing
from ...core.data.clip import Clip, Skeleton
from ...core.data.curves import flips, invalid
from ...core.data.curves.model import Curves, Fault
from ...core.data.errors import InputError
from ...core.math import kinematics, quaternion
from ...core.math.arrays import Floats, Mask
from ..text import BYTE_ORDER_MARK, decoded

CHANNELS = {f"{axis}{kind}": (kind, at) for kind in ("position", "rotation", "scale") for at, axis in enumerate("xyz")}
# Frame times are printed to few digits. A rate this near a whole number (as a share of it) is that number;
# NTSC rates lie 0.001 away and are kept.
WHOLE_RATE_TOLERANCE = 0.0005
PAST_TURN_RAD = math.radians(45)  # by which an edit may have moved an angle out of its one turn
POLE_SINE = 0.85  # of the middle angle: a fast limb passes its pole from this far off between two rows
MOST_BYTES = 2**30  # an hour of 65 bones at 120 Hz takes 0.8 of it
MOST_LINES = 2 * size_limits.MOST_SAMPLES
LONGEST_LINE = 1_000_000  # characters; a row of the most bones has a third as many
MOST_CHANNELS = 18  # of a joint; twice those that there are
LARGEST = 1e12  # a place in micrometers stays far below; sums of squares of much more overflow

COMMENTS = ("#", "//", ";")  # a line that starts with one of these is passed over
LINE_END = re.compile(r"(\r+\n?|\n)")

Line = tuple[int, str]  # its number in the file, and its text


@dataclass
class Joint:
    name: str
    parent: int
    offset: list[float] = field(default_factory=lambda: [0.0] * 3)
    tip: list[float] = field(default_factory=lambda: [0.0] * 3)
    channels: list[tuple[str, int]] = field(default_factory=list)

    def axes(self, kind: str) -> list[int]:
        return [axis for channel_kind, axis in self.channels if channel_kind == kind]


@dataclass(frozen=True, eq=False)
class Document:
    text: str
    encoding: str  # turns the text into the file's bytes
    joints: list[Joint]
    rows: Floats  # (N, channels)
    row_lines: list[int]  # each row's line number
    clip: Clip  # its first row is frame 1
    is_invalid: Mask  # (N, channels) where the file has no finite number, and the rows are interpolated

    @property
    def clips(self) -> tuple[Clip]:
        return (self.clip,)

    @property
    def needs(self) -> tuple[()]:
        return ()


def read(path: Path, settings: Settings | None = None) -> Document:
    with path.open("rb") as file:
        data = b"" if (size := os.fstat(file.fileno()).st_size) > MOST_BYTES else file.read(size or MOST_BYTES + 1)
    if max(size, len(data)) > MOST_BYTES:
        raise InputError(f"The file is larger than {MOST_BYTES >> 20:,} MB, the most that is read; split the take")
    return parse(data, path.stem, settings.rate if settings else None)


def parse(data: bytes, name: str, given_rate: float | None = None) -> Document:
    if max(data.count(b"\n"), data.count(b"\r")) > MOST_LINES:
        raise InputError(f"The file has more than {MOST_LINES:,} lines, the most that is read; split the take")
    content, encoding = decoded(data)
    lines = [(number, text) for number, text in enumerate(_lines(content), 1) if text]
    if not lines:
        raise InputError("The file is empty")
    if not lines[0][1].upper().startswith("HIERARCHY"):
        raise InputError("The file is not BVH: it does not start with HIERARCHY")
    if long := next((number for number, text in lines if len(text) > LONGEST_LINE), None):
        raise InputError(f"Line {long} is longer than {LONGEST_LINE:,} characters")
    motion = next((at for at, (_, text) in enumerate(lines) if text.upper() == "MOTION"), None)
    if motion is None:
        raise InputError("The file has no MOTION section")

    joints = _hierarchy(lines[1:motion])
    stated_count, rate = _motion_header(lines[motion + 1 : motion + 3])
    size_limits.refuse_beyond([joint.parent for joint in joints], len(lines) - motion - 3)
    rows, notes = _rows(lines[motion + 3 :], sum(len(joint.channels) for joint in joints))
    row_lines = [number for number, _ in lines[motion + 3 :]][: len(rows)]
    del lines  # as large as the file
    if (is_huge := np.isfinite(rows) & (np.abs(rows) > LARGEST)).any():
        row, column = np.argwhere(is_huge)[0]
        raise InputError(f"Line {row_lines[row]} has {rows[row, column]:g}, which is no place or angle")
    notes += timing.replaced_rate(rate, given_rate)
    rate = given_rate or rate
    if stated_count != len(rows):
        notes.append(f"The header says {stated_count} frames, but {len(rows)} were read")

    names = _unique([joint.name for joint in joints])
    is_invalid, faults = ~np.isfinite(rows), _bridge_invalid(joints, names, rows, rate)
    if faults:
        bones, frames = ", ".join(dict.fromkeys(str(fault.bone) for fault in faults)), np.flatnonzero(is_invalid.any(1))
        notes.append(
            f"Values of {bones} are not numbers on {len(frames)} frames from {frames[0] + 1} on, and were interpolated"
        )
    faults += _flips(joints, names, rows, rate)
    parents = tuple(joint.parent for joint in joints)
    places, turns = local_poses(joints, rows)
    for bone, stretch in stretches(joints, rows, turns).items():
        places[:, bone] = np.einsum("nij,nj->ni", stretch, places[:, bone])
    positions, rotations = kinematics.forward(parents, places, turns, in_place=True)
    offsets, tips = np.array([[joint.offset for joint in joints]]), np.array([joint.tip for joint in joints])
    rest, _ = kinematics.forward(parents, offsets, np.tile(quaternion.IDENTITY, (1, len(joints), 1)))
    unturnable, unshiftable = (
        frozenset(at for at, joint in enumerate(joints) if sorted(joint.axes(kind)) != [0, 1, 2])
        for kind in ("rotation", "position")
    )
    clip = Clip(
        armature=name,
        action=name,
        skeleton=Skeleton(names, parents, rest[0], tips, (True,) * len(names), unturnable, unshiftable),
        fps=rate,
        frames=np.arange(1.0, len(rows) + 1),
        positions=positions,
        rotations=rotations,
        usual_up="Y",
        notes=tuple(notes),
        faults=tuple(faults),
    )
    return Document(content, encoding, joints, rows, row_lines, clip, is_invalid)


def _lines(text: str) -> list[str]:
    # Old exporters end the file with a NUL or a DOS end-of-file mark.
    text = text.removeprefix(BYTE_ORDER_MARK).rstrip("\0\x1a")
    is_regular = "\r" not in text or text.count("\r") == text.count("\r\n")  # the pattern is ten times as slow
    lines = (line.strip() for line in (text.split("\n") if is_regular else LINE_END.split(text)[::2]))
    return ["" if line.startswith(COMMENTS) else line for line in lines]


def _numbers(number: int, words: list[str], finite: bool = True) -> list[float]:
    values = []
    for word in words:
        try:
            value = float(word.replace(",", "."))
        except ValueError:
            value = None
        if value is None or (finite and not abs(value) < LARGEST):
            raise InputError(f"Line {number} has '{word[:30]}' where a number belongs")
        values.append(value)
    return values


def _statements(lines: list[Line]) -> Iterator[Line]:
    """The lines with each brace on its own, since some exporters share a line with it."""
    for number, text in lines:
        parts = re.split(r"(^\{|\{$|(?<!\S)[{}](?!\S))", text)
        yield from ((number, part.strip()) for part in parts if part.strip())


def _hierarchy(lines: list[Line]) -> list[Joint]:
    joints: list[Joint] = []
    open_blocks: list[int | None] = []  # a joint's index, or None for an End Site
    announced: list[int | None] = []
    for number, text in _statements(lines):
        first, *words = text.split()
        keyword = first.upper()
        owner = next((block for block in reversed(open_blocks) if block is not None), -1)
        if keyword == "{" and announced:
            open_blocks.append(announced.pop())
        elif announced:
            raise InputError(f"Line {number} should open a block with '{{'")
        elif keyword == "ROOT" or (keyword == "JOINT" and open_blocks):
            if len(joints) > size_limits.MOST_BONES:
                raise InputError(
                    f"The hierarchy has more than {size_limits.MOST_BONES:,} bones, the most that is analyzed"
                )
            announced.append(len(joints))
            joints.append(Joint(text[len(first) :].strip() or "Joint", owner))
        elif not open_blocks:
            raise InputError(f"Line {number} has '{first[:30]}' outside any joint")
        elif keyword == "END":
            announced.append(None)
        elif keyword == "}":
            open_blocks.pop()
        elif keyword == "OFFSET":
            if len(words) != 3:
                raise InputError(f"Line {number} has an OFFSET of {len(words)} values, not 3")
            target = joints[owner].tip if open_blocks[-1] is None else joints[owner].offset
            target[:] = _numbers(number, words)
        elif keyword == "CHANNELS" and open_blocks[-1] is not None:
            joints[owner].channels = _channels(number, words)
        else:
            raise InputError(f"Line {number} has the unexpected word '{first[:30]}'")
    if open_blocks or announced:
        raise InputError("The hierarchy ends before all its braces are closed")
    if not any(joint.channels for joint in joints):
        raise InputError("The hierarchy has no joint with channels")
    return joints


def _channels(number: int, words: list[str]) -> list[tuple[str, int]]:
    if words[:1] != [str(len(words) - 1)]:
        raise InputError(f"Line {number} does not list as many channels as it announces")
    for word in words[1:]:
        if word.lower() not in CHANNELS:
            raise InputError(f"Line {number} has the unknown channel '{word[:30]}'")
    if len(words) > 1 + MOST_CHANNELS:
        raise InputError(f"Line {number} has more than {MOST_CHANNELS} channels")
    return [CHANNELS[word.lower()] for word in words[1:]]


def _motion_header(lines: list[Line]) -> tuple[int, float]:
    values = []
    for at, label in enumerate(("Frames", "Frame Time")):
        number, text = lines[at] if at < len(lines) else (0, "")
        match = re.fullmatch(label.replace(" ", r"\s*") + r"\s*:?\s*(\S+)", text, re.IGNORECASE)
        if not match:
            raise InputError(f"The MOTION section lacks its '{label}:' line")
        values += _numbers(number, [match[1]])
    count, frame_time = values
    if not 1 / RATES_HZ[1] <= frame_time <= 1 / RATES_HZ[0]:
        raise InputError(f"Line {lines[1][0]} gives a frame time of {frame_time:g}, so the rate is unknown")
    return int(count), whole_if_near(1 / frame_time)


def whole_if_near(rate: float) -> float:
    return float(round(rate)) if abs(rate - round(rate)) < WHOLE_RATE_TOLERANCE * rate else rate


def _rows(lines: list[Line], width: int) -> tuple[Floats, list[str]]:
    notes = []
    if len(lines) > 1 and len(lines[-1][1].split()) < width:
        notes.append(f"The last row, on line {lines[-1][0]}, is cut short and was left out")
        lines = lines[:-1]
    if not lines:
        raise InputError("The MOTION section has no rows")
    try:
        rows = np.loadtxt((text.replace(",", ".") for _, text in lines), ndmin=2, comments=None)
        if rows.shape[1] == width:
            return np.asfortranarray(rows), notes
    except ValueError:
        pass  # the slow reading below names the line
    return np.array([_row(number, text, width) for number, text in lines]), notes


def _row(number: int, text: str, width: int) -> list[float]:
    words = text.split()
    if len(words) != width:
        raise InputError(f"Line {number} has {len(words)} values, but the hierarchy has {width} channels")
    return _numbers(number, words, finite=False)


def channels_of(joints: list[Joint], rows: Floats, rate: float) -> Iterator[tuple[int, list[int], list[int], Curves]]:
    """Each joint's location, rotation and scale, with their axes and the columns that hold those."""
    frames, start = np.arange(1.0, len(rows) + 1), 0
    for bone, joint in enumerate(joints):
        for kind, name in (("position", "location"), ("rotation", "rotation_euler"), ("scale", "scale")):
            if axes := joint.axes(kind):
                columns = [start + at for at, (channel_kind, _) in enumerate(joint.channels) if channel_kind == kind]
                values = np.full((len(rows), 3), float(kind == "scale"), order="F")
                order = tuple(dict.fromkeys([*axes[::-1], 0, 1, 2]))
                values[:, axes] = rows[:, columns]
                if kind == "rotation":
                    yield bone, axes, columns, Curves(name, frames, np.radians(values), rate, order)
                else:
                    yield bone, axes, columns, Curves(name, frames, values, rate)
        start += len(joint.channels)


def _bridge_invalid(joints: list[Joint], names: tuple[str, ...], rows: Floats, rate: float) -> list[Fault]:
    """Interpolates across NaN and infinity in place. Generated motion often has a few."""
    faults = []
    for bone, axes, columns, curves in () if np.isfinite(rows).all() else channels_of(joints, rows, rate):
        if found := invalid.find(names[bone], curves):
            faults += found
            resting = {"location": joints[bone].offset, "scale": [1.0] * 3}.get(curves.channel, [0.0] * 3)
            values = invalid.bridged(curves, np.array(resting))[:, axes]
            values = np.degrees(values) if curves.order else values
            rows[:, columns] = np.where(np.isfinite(rows[:, columns]), rows[:, columns], values)
    return faults


def _flips(joints: list[Joint], names: tuple[str, ...], rows: Floats, rate: float) -> list[Fault]:
    """Finds rotation flips. Wraps within one turn are marked as customary, since most exporters write them."""
    faults, channels = [], list(channels_of(joints, rows, rate))
    is_from_zero = all(np.percentile(curves.values, 5) >= 0 for *_, curves in channels if curves.order)
    for bone, axes, _, curves in channels:
        if curves.order and len(set(axes)) == len(axes) and (found := flips.find(names[bone], curves)):
            for fault in (flip for flip in found if flip.kind == "wrap" or len(axes) == 3):
                angles = curves.values[int(fault.frame_start) - 1 : int(fault.frame_end)]
                is_at_pole = np.abs(np.sin(angles[:, curves.order[1]])).max() > POLE_SINE
                is_within = np.abs(angles - (math.pi if is_from_zero else 0)).max() < math.pi + PAST_TURN_RAD
                faults.append(replace(fault, is_customary=bool(is_within and (fault.kind == "wrap" or is_at_pole))))
    return faults


def local_poses(joints: list[Joint], rows: Floats) -> tuple[Floats, Floats]:
    """Offsets and rotations in the parent's frame. Position channels replace the offset, as in Blender."""
    offsets, rotations = (np.empty((len(rows), len(joints), width), order="F") for width in (3, 4))
    columns = iter(np.ascontiguousarray(rows.T))
    for at, joint in enumerate(joints):
        offsets[:, at], turn = joint.offset, quaternion.IDENTITY
        for kind, axis in joint.channels:
            if kind == "position":
                offsets[:, at, axis] = next(columns)
            elif kind == "rotation":
                turn = quaternion.turned_about(turn, axis, np.radians(next(columns)))
            else:
                next(columns)
        rotations[:, at] = turn
    return offsets, rotations


def stretches(joints: list[Joint], rows: Floats, turns: Floats) -> dict[int, Floats]:
    """Returns, for each joint below a scale channel, the (N, 3, 3) matrices that scale its offset."""
    found: dict[int, Floats] = {}
    scalings: dict[int, Floats] = {}  # likewise, of each joint's own frame
    columns = iter(rows.T)
    for at, joint in enumerate(joints):
        scales = {
            axis: column for (kind, axis), column in zip(joint.channels, columns, strict=False) if kind == "scale"
        }
        if joint.parent in scalings:
            found[at], turn = scalings[joint.parent], quaternion.to_matrix(turns[:, at])
            scalings[at] = turn.swapaxes(1, 2) @ found[at] @ turn
        for axis in (axis for axis, column in scales.items() if (column != 1).any()):
            scalings.setdefault(at, np.tile(np.eye(3), (len(rows), 1, 1)))[:, :, axis] *= scales[axis][:, None]
    return found


def _unique(names: list[str]) -> tuple[str, ...]:
    """Repeated names get Blender's suffixes: Arm, Arm.001."""
    taken, repeats = set(names), Counter[str]()
    result = []
    for name in names:
        unique = name
        while repeats[name] and unique in taken:
            unique = f"{name}.{repeats[name]:03}"
            repeats[name] += unique in taken
        repeats[name] += 1
        taken.add(unique)
        result.append(unique)
    return tuple(result)
