"""Carries a fix from the clip that Blender imported to the nodes of the file itself."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from ..core.data.clip import Clip
from ..core.data.curves.model import INVALID
from ..core.data.errors import InputError
from ..core.math import kinematics, quaternion, rigid, signals, spans
from ..core.math.arrays import Floats, Mask, length, unit
from .companions import Destination

POSES_COMPARED = 16  # spread over the clip
SAME_POSE_LEGS = 0.01  # the file's joints and Blender's agree this well if it is the same clip
SAME_KEY_STEPS = 0.1  # of a sample's interval
NAME_BYTES = 59  # of a name that Blender keeps before it numbers a duplicate


@dataclass(frozen=True, eq=False)
class Move:
    """Of one node, in its parent's frame, at the clip's samples."""

    times: Floats  # seconds
    shifts: Floats | None  # (N, 3) of its origin
    turns: Floats | None  # (N, 4)
    is_moved: Mask

    def key_times(self, own: Floats) -> Floats:
        """A curve's times, with the samples that it lacks in and beside the moved stretches."""
        wanted = self.times[signals.moving_max(self.is_moved.astype(float), 1) > 0]
        if len(own) and len(self.times) > 1:
            nearest = np.interp(wanted, own, np.arange(len(own))).round().astype(int)
            wanted = wanted[np.abs(own[nearest] - wanted) > SAME_KEY_STEPS * (self.times[1] - self.times[0])]
        return np.union1d(own, wanted)

    def at(self, times: Floats) -> tuple[Floats, Floats, Mask]:
        """The shifts and turns at any times, and where there is one."""
        places = np.interp(times, self.times, np.arange(len(self.times)))
        places = np.where(np.abs(places - places.round()) < SAME_KEY_STEPS, places.round(), places)

        def read(values: Floats) -> Floats:
            return signals.interpolated(places, np.arange(len(values)), values)

        shifts = np.zeros((len(times), 3)) if self.shifts is None else read(self.shifts)
        turns = np.tile(quaternion.IDENTITY, (len(times), 1)) if self.turns is None else unit(read(self.turns))
        return shifts, turns, read(self.is_moved[:, None].astype(float))[:, 0] > 0


class Animation(Protocol):
    """One of a file's clips."""

    name: str

    def span(self) -> tuple[float, float]:
        """Its first and last key, in seconds."""

    def local(self, node: int, times: Floats) -> Floats:
        """(N, 4, 4) in the frame of the node's parent."""

    def move(self, node: int, move: Move) -> None: ...

    def bridge_invalid(self, node: int) -> None:
        """Interpolates across the node's keys that give no pose."""

    def round_off(self, fps: float) -> None:
        """Turns straight lines between keys that lie further apart than frames into a spline."""


class File(Protocol):
    names: list[str]
    parents: list[int]

    def animations(self) -> Sequence[Animation]: ...

    def companions(self) -> list[Path]:
        """The other files that it names by a relative path."""

    def carry_companions(self, destination: Destination) -> bool:
        """Copies them to where the file is written. Returns whether that changed a name within the file."""

    def write(self, path: Path) -> None: ...


def transfer(file: File, before: Clip, after: Clip, reach: float) -> None:
    """`reach` is a leg's length."""
    was, now = ((clip.positions, clip.rotations) for clip in (before, after))
    shifts, turns = rigid.own_changes(before.skeleton.parents, was, now)
    changed = rigid.changed((shifts, turns), before.positions, reach)
    animation, nodes, times, to_blender = _matched(file, before, reach)
    mended = set(before.faults) - set(after.faults)
    names = {fault.bone for fault in mended if fault.kind in INVALID}
    for bone, node in nodes.items():
        if before.skeleton.names[bone] in names:
            animation.bridge_invalid(node)
    for node in kinematics.lineage(file.parents, next(iter(nodes.values())))[1:] if None in names else ():
        animation.bridge_invalid(node)
    worlds, moves = _Worlds(file, animation, times), {}
    for bone, (is_turned, is_shifted) in changed.items():
        if bone not in nodes:
            raise InputError(f"The file has no node for the bone '{before.skeleton.names[bone]}'")
        node = nodes[bone]
        in_file = np.linalg.inv(to_blender) @ rigid.matrices(shifts[:, bone], turns[:, bone]) @ to_blender
        shift, turn = rigid.seen_in(worlds.of(file.parents[node]), in_file, animation.local(node, times)[:, :3, 3])
        is_moved = np.maximum(length(turns[:, bone, 1:]), length(shifts[:, bone]) / reach) > rigid.UNCHANGED / 100
        moves[node] = Move(times, shift if is_shifted else None, turn if is_turned else None, is_moved)
    for node, move in moves.items():
        animation.move(node, move)
    if any(fault.kind == "straight" for fault in mended):
        animation.round_off(before.fps)


class _Worlds:
    def __init__(self, file: File, animation: Animation, times: Floats) -> None:
        self._file, self._animation, self._times = file, animation, times
        self._known = {-1: np.tile(np.eye(4), (len(times), 1, 1))}

    def of(self, node: int) -> Floats:
        for each in kinematics.lineage(self._file.parents, node)[::-1]:
            if each not in self._known:
                self._known[each] = self._known[self._file.parents[each]] @ self._animation.local(each, self._times)
        return self._known[node]


def _matched(file: File, clip: Clip, reach: float) -> tuple[Animation, dict[int, int], Floats, Floats]:
    """The animation, nodes and times that give the clip's poses, and the (4, 4) from the file's space to Blender's.

    Importers rename, shift and rescale in their own ways, so names only say what to try first.
    """
    invalid = (spans.widened(clip.span_of(fault), 1) for fault in clip.faults if fault.kind in INVALID)
    valid = np.flatnonzero(~spans.to_mask(invalid, len(clip.frames)))
    valid = valid if len(valid) else np.arange(len(clip.frames))
    rows = valid[np.unique(np.linspace(0, len(valid) - 1, POSES_COMPARED).astype(int))]
    mappings = list(_mappings(file, clip))
    for animation in sorted(file.animations(), key=lambda each: -len(each.name) * (each.name in clip.action)):
        fits = []
        for times in _timings(clip, *animation.span()):
            worlds = _Worlds(file, animation, times[rows])
            for nodes in mappings:
                own = np.stack([worlds.of(node)[:, :3, 3] for node in nodes.values()], axis=1).reshape(-1, 3)
                imported = clip.positions[rows][:, list(nodes)].reshape(-1, 3)
                is_placed = np.isfinite(own).all(axis=1)
                own, imported = own[is_placed], imported[is_placed]
                if not len(own):
                    continue
                change = _similarity(own, imported)
                fits.append((float(np.percentile(length(own @ change[:3, :3].T - imported), 90)), nodes, times, change))
        if fits and (best := min(fits, key=lambda fit: fit[0]))[0] < SAME_POSE_LEGS * reach:
            return animation, *best[1:]
    raise InputError(f"The curves of '{clip.action}' in the file do not give the poses that Blender imports")


def _timings(clip: Clip, first: float, last: float) -> Iterator[Floats]:
    yield from ((clip.frames - offset) / clip.fps for offset in (0, 1))
    yield np.linspace(first, last, len(clip.frames))


def _mappings(file: File, clip: Clip) -> Iterator[dict[int, int]]:
    """Bones to nodes; several if the file holds twins."""

    def stem(name: str) -> bytes:
        return re.sub(r"\.\d{3}$", "", name).encode()[:NAME_BYTES]

    alike: dict[bytes, list[int]] = {}
    for node, name in enumerate(file.names):
        alike.setdefault(stem(name), []).append(node)
    skeleton = clip.skeleton
    options = [sorted(alike.get(stem(name), []), key=lambda node: file.names[node] != name) for name in skeleton.names]
    for twin in range(len(next((each for each in options if each), []))):
        nodes: dict[int, int] = {}
        for bone, among in enumerate(options):
            above = next((nodes[b] for b in kinematics.lineage(skeleton.parents, bone) if b in nodes), None)
            below = [n for n in among if above is None or above in kinematics.lineage(file.parents, n)]
            if free := [node for node in below if node not in nodes.values()]:
                nodes[bone] = free[min(twin, len(free) - 1) if above is None else 0]
        yield nodes


def _similarity(start: Floats, end: Floats) -> Floats:
    """(4, 4) the turn or mirroring and the scale that best bring one set of points to the other."""
    left, sizes, right = np.linalg.svd(end.T @ start)
    if np.linalg.det(left @ right) < 0 and sizes[2] < 1e-6 * sizes[0]:  # flat points cannot show a mirroring
        left[:, 2] *= -1
    result = np.eye(4)
    result[:3, :3] = left @ right * (sizes.sum() / max(float((start**2).sum()), 1e-30) or 1)
    return result
