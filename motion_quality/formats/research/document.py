"""Finds the motions in a research file, and writes fixed ones back into it."""

from __future__ import annotations

import io
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ...core.config.settings import Settings
from ...core.data.clip import Clip
from ...core.data.errors import InputError, NotAnimatedError
from . import containers, joints, plain, smpl
from .pickles import Record, resolved
from .reading import Entry, Reading, Take, as_array, single
from .stored import Array, LayoutError

DEEPEST = 8  # dictionaries and lists around a motion
PERSON = re.compile(r"person_?\d")  # as InterHuman names the people who share one space
LONGEST_KEY = 120  # characters of a key in a clip's name
MOTION_KEY = "motion"  # MDM's, and that of a file's only array when it is put into an .npz
POSE_KEYS = {MOTION_KEY, *plain.POSE_KEYS, *smpl.POSE_KEYS}  # those that a fix may change


@dataclass(frozen=True, eq=False)
class Document:
    container: containers.Container
    takes: Sequence[Take]
    reading: Reading

    @cached_property
    def clips(self) -> list[Clip]:
        """A file's only clip is named after the file, and one of several by its keys or its number."""
        stem = self.reading.path.stem
        clips = [replace(take.clip, armature=stem) for take in self.takes]
        if len(clips) == 1:
            return [replace(clips[0], action=stem)]
        if not all(PERSON.fullmatch(clip.action) for clip in clips) or len({len(clip.frames) for clip in clips}) > 1:
            return clips
        people = [replace(clip, armature=clip.action) for clip in clips]
        return [replace(person, partners=tuple(other for other in people if other is not person)) for person in people]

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
        if document.container.members is None:  # a pickle can have the same array under several keys
            for name, value in _leaves("", document.container.content, DEEPEST, {}):
                if isinstance(value, Array) and value.is_changed and not _is_motion(document, name):
                    raise LayoutError(f"'{name}' shares its array with the motion")
        return document.container.assembled()


def as_npz(document: Document) -> Document:
    """The file's keys as an .npz with its motion in 64-bit floats, for a result that the file itself cannot hold."""
    members = document.container.members
    files = {name: blob.data for name, blob in (members or {}).items()}
    with containers.reading():
        for name, value in _leaves("", document.container.content, DEEPEST, {}):
            is_motion = isinstance(value, Array) and value.is_numeric and _is_motion(document, name)
            if is_motion or members is None:
                with suppress(ValueError):  # an object, or a ragged list
                    np.save(saved := io.BytesIO(), np.asarray(value, float if is_motion else None), allow_pickle=False)
                    files[f"{name or MOTION_KEY}.npy"] = saved.getvalue()
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as written:
        for name, data in files.items():
            written.writestr(zipfile.ZipInfo(name), data)
    earlier = document.reading
    return _parsed(archive.getvalue(), Reading(earlier.path, earlier.settings))


def _is_motion(document: Document, name: str) -> bool:
    """Whether the array under these keys holds one of the takes, or a batch of them."""
    names = (take.clip.action for take in document.takes)
    return name.rpartition("/")[2] in POSE_KEYS or any(name in (take, take.rpartition("/")[0]) for take in names)


def _parsed(data: bytes, reading: Reading) -> Document:
    container = containers.opened(data)
    with containers.reading():
        takes = list(_takes(reading, Entry("", {}), "", container.content, DEEPEST, {}))
    if takes:
        return Document(container, takes, reading)
    if reading.doubts and not reading.is_network:
        raise InputError(f"The file's motion cannot be read: {reading.doubts[0]}")
    raise NotAnimatedError(f"The file holds {'only a single pose' if reading.has_single_pose else 'no motion'}")


def _opened(value: Any, seen: dict[int, Any]) -> Any:
    """Returns an array, a dictionary by names, or the plain value. None for a container that was met before."""
    value = resolved(value)
    if not isinstance(value, Record | Mapping | list):
        return value
    if id(value) in seen:
        return None
    seen[id(value)] = value
    if isinstance(value, list):
        # A list of frames is one motion. A list of motions is gone through, so that each can be written back.
        array = as_array(value)
        if array and len(array.shape) <= 3 and not _holds_motions(value):
            return array
        return {str(at): item for at, item in enumerate(value)}
    content = value.content if isinstance(value, Record) else value
    if all(isinstance(key, str) for key in content):
        return content
    return {_key_name(key, at): item for at, (key, item) in enumerate(content.items())}


def _key_name(key: Any, place: int) -> str:
    """WHAM's keys are numpy's integers. One that is neither a number nor text is named by its place."""
    plain_key = single(resolved(key))
    return str(place if plain_key is None else plain_key).removesuffix(".0" if isinstance(plain_key, float) else "")


def _holds_motions(items: list[Any]) -> bool:
    """Whether these are arrays of feature vectors, and not the frames of one motion."""
    return isinstance(first := resolved(items[0]), Array) and len(first.shape) == 2 and first.shape[1] != 3


def _joined(name: str, key: str) -> str:
    return f"{name}/{key[:LONGEST_KEY]}".lstrip("/")


def _leaves(name: str, value: Any, depth: int, seen: dict[int, Any]) -> Iterator[tuple[str, Any]]:
    """Yields each array, number and text, and each list of texts, with the keys that lead to it."""
    value = resolved(value)
    if name.rpartition("/")[2] in POSE_KEYS:
        value = as_array(value) or value
    is_text = isinstance(value, list) and all(isinstance(item, str | bytes) for item in value)
    if not is_text:
        value = _opened(value, seen)
    if is_text or isinstance(value, Array | str | bytes | int | float):
        yield name, value
    elif isinstance(value, Mapping) and depth:
        for key in value:
            yield from _leaves(_joined(name, key), value[key], depth - 1, seen)


def _takes(reading: Reading, above: Entry, name: str, value: Any, depth: int, seen: dict[int, Any]) -> Iterator[Take]:
    value = _opened(value, seen)
    if isinstance(value, Array) and value.is_numeric:
        yield from joints.takes(reading, above, name, value) or smpl.motion_x(reading, above, name, value)
    if not isinstance(value, Mapping):
        return
    entry = Entry(name, value, above)
    reading.is_network |= any(key.endswith(".weight") or key == "_parameters" for key in value)
    if entry.key("dof", "dof_pos"):
        reading.doubts.append("it is a robot's, whose skeleton is in another file")
    elif found := _of_entry(reading, entry):
        yield from found
    elif depth:
        # GVHMR also keeps the motion as the camera sees it, and as its network gave it.
        for key in [smpl.GVHMR_KEY] if smpl.GVHMR_KEY in value else value:
            yield from _takes(reading, entry, _joined(name, key), value[key], depth - 1, seen)


def _of_entry(reading: Reading, entry: Entry) -> list[Take]:
    for key in sorted(POSE_KEYS):
        if isinstance(value := entry.get(key), Record) and not value.content:
            reading.doubts.append(f"'{key}' asks for '{value.name[:80]}'; only arrays are read, so no code runs")
    if isinstance(motion := entry.get(MOTION_KEY), Array) and motion.is_numeric and entry.key("lengths"):  # MDM's
        if not (found := joints.takes(reading, entry, entry.name, motion, is_mdm=True)):
            reading.doubts.append(f"'motion' has the shape {motion.shape}, which is not that of joint positions")
        return found
    return plain.takes(reading, entry) or smpl.takes(reading, entry)
