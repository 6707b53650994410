"""Finds the motions in a research file, and writes fixed ones back into it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ...core.config.settings import Settings
from ...core.data.clip import Clip
from ...core.data.errors import NotAnimatedError
from . import containers, joints, plain, smpl
from .pickles import resolved
from .reading import Entry, Reading, Take, as_array
from .stored import Array

DEEPEST = 4  # dictionaries and lists around a motion
PERSON = re.compile(r"person_?\d")  # as InterHuman names the people who share one space
LONGEST_KEY = 120  # characters of a key in a clip's name


@dataclass(frozen=True, eq=False)
class Document:
    container: containers.Container
    takes: Sequence[Take]
    reading: Reading

    @cached_property
    def clips(self) -> list[Clip]:
        """A file's only clip is named after the file, and one of several by its keys or its number."""
        stem, is_alone = self.reading.path.stem, len(self.takes) == 1
        clips = [replace(e.clip, armature=stem, action=stem if is_alone else e.clip.action) for e in self.takes]
        if not all(PERSON.fullmatch(each.action) for each in clips) or len({len(each.frames) for each in clips}) > 1:
            return clips
        people = [replace(each, armature=each.action) for each in clips]
        return [replace(each, partners=tuple(other for other in people if other is not each)) for each in people]

    @property
    def needs(self) -> list[Path]:
        return sorted(self.reading.needs)


def read(path: Path, settings: Settings) -> Document:
    return _parsed(containers.bytes_of(path), Reading(path, settings))


def read_back(original: Document, draft: Path) -> Document:
    """Reads a fixed file as its original was read."""
    earlier = original.reading
    return _parsed(containers.bytes_of(draft), Reading(earlier.path, earlier.settings, earlier.known))


def write(document: Document, clips: Sequence[tuple[Clip, float]]) -> bytes:
    """The file with the poses of these clips. Raises LayoutError."""
    with containers.reading():
        for take, (fixed, _) in zip(document.takes, clips, strict=True):
            take.store(fixed)
        return document.container.assembled()


def _parsed(data: bytes, reading: Reading) -> Document:
    container = containers.opened(data)
    with containers.reading():
        takes = list(_takes(reading, Entry("", {}), "", container.content, DEEPEST, {}))
    if not takes:
        doubt = f": {reading.doubts[0]}" if reading.doubts else " in a known layout"
        raise NotAnimatedError(f"The file holds no motion{doubt}")
    return Document(container, takes, reading)


def _takes(reading: Reading, above: Entry, name: str, value: Any, depth: int, seen: dict[int, Any]) -> Iterator[Take]:
    if not isinstance(value := resolved(value), Array | Mapping | list) or id(value) in seen:
        return
    seen[id(value)] = value
    if isinstance(value, Array):
        if value.is_numeric:
            yield from joints.takes(reading, above, name, value) or smpl.motion_x(reading, above, name, value)
        return
    if isinstance(value, list):
        keys: Sequence[Any] = range(len(value))
        # A list of frames is one motion. A list of motions is gone through, so that each can be written back.
        if (array := as_array(value)) and len(array.shape) <= 3 and not _holds_motions(value):
            yield from joints.takes(reading, above, name, array)
            return
    else:
        above = Entry(name, value, above)
        if above.key("dof", "dof_pos"):
            reading.doubts.append("it is a robot's, whose skeleton is in another file")
            return
        if found := _of_entry(reading, above):
            yield from found
            return
        # GVHMR also keeps the motion as the camera sees it, and as its network gave it.
        keys = [smpl.GVHMR_KEY] if smpl.GVHMR_KEY in value else [key for key in value if isinstance(key, str | int)]
    for key in keys if depth else ():
        yield from _takes(reading, above, f"{name}/{str(key)[:LONGEST_KEY]}".lstrip("/"), value[key], depth - 1, seen)


def _holds_motions(items: list[Any]) -> bool:
    """Whether these are arrays of feature vectors, and not the frames of one motion."""
    return isinstance(first := resolved(items[0]), Array) and len(first.shape) == 2 and first.shape[1] != 3


def _of_entry(reading: Reading, entry: Entry) -> list[Take]:
    if isinstance(motion := entry.get("motion"), Array) and motion.is_numeric and entry.key("lengths"):  # MDM's
        if not (found := joints.takes(reading, entry, entry.name, motion, is_certain=True)):
            reading.doubts.append(f"'motion' has the shape {motion.shape}, which is not that of joint positions")
        return found
    return plain.takes(reading, entry) or smpl.takes(reading, entry)
