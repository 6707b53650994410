"""Figures other than the mannequin, each with a sound way to move. Their arguments are those of `gait.walk`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from motion_quality.core.math import quaternion
from motion_quality.core.math.arrays import Floats

from . import gait
from .gait import Bones, Nudge, Walk, X, Y, Z, about

LEG = ("Thigh", "Shin", "Foot", "Toe")
DWARF_LEGS, DWARF_ARMS, DWARF_HEAD = 0.4, 0.65, 1.8  # times the mannequin's
DOG_SIZE = 0.6  # of the mannequin, whose legs it has
DOG_TRUNK_M = 1.2  # from the hips to the shoulders, before it is scaled
# By the ending of their bones' names: how far each leg is ahead of the hips, and the share of a cycle that it lags.
DOG_LEGS = {"L": (0.0, 0.0), "R": (0.0, 0.5), "Front.L": (DOG_TRUNK_M, 0.25), "Front.R": (DOG_TRUNK_M, 0.75)}
SNAKE_LINKS, SNAKE_LINK_M, SNAKE_RADIUS_M = 8, 0.22, 0.07
SNAKE_SPEED = 0.5  # meters a second

Row = tuple[str, Floats, Floats, tuple[float, float, float]]  # a bone's parent, head, tail and shape


def _bones(rows: Mapping[str, Row]) -> Bones:
    names = tuple(rows)
    parents, heads, tails, shapes = zip(*rows.values(), strict=True)
    indices = tuple(names.index(parent) if parent else -1 for parent in parents)
    return Bones(names, indices, np.array(heads), np.array(tails), np.array(shapes))


def _walk(bones: Bones, rate: float, root: Floats, turns: Mapping[str, Floats]) -> Walk:
    """A bone that `turns` does not name stays at rest."""
    resting = np.tile(quaternion.IDENTITY, (len(root), 1))
    return Walk(rate, root, np.stack([turns.get(name, resting) for name in bones.names], axis=1), bones)


def _dwarf() -> Bones:
    parts = [name.partition(".")[0] for name in gait.NAMES]
    sizes = dict.fromkeys(LEG, DWARF_LEGS) | dict.fromkeys(("UpperArm", "Forearm", "Hand"), DWARF_ARMS)
    sizes |= {"Head": DWARF_HEAD}
    scales = np.array([sizes.get(part, 1.0) for part in parts])[:, None]
    heads = gait.HEADS * DWARF_LEGS
    for bone, parent in enumerate(gait.PARENTS):
        if parent >= 0 and parts[bone] not in LEG:
            heads[bone] = heads[parent] + gait.OFFSETS[bone] * scales[parent]
    tails, shapes = heads + (gait.TAILS - gait.HEADS) * scales, gait.BONES.shapes.copy()
    shapes[:, :2] *= scales
    return Bones(gait.NAMES, gait.PARENTS, heads, tails, shapes)


DWARF = _dwarf()


def _shrunk(nudges: Mapping[str, Nudge], size: float) -> dict[str, Nudge]:
    """The nudges for a motion that is scaled afterwards."""

    def shrunk(nudge: Nudge) -> Nudge:
        return lambda times: nudge(times) / size

    return {side: shrunk(nudge) for side, nudge in nudges.items()}


def waddle(rate: float, seconds: float, nudges: Mapping[str, Nudge]) -> Walk:
    """The dwarf's legs are the mannequin's to scale, so the same turns keep its feet planted."""
    walk = gait.walk(rate, seconds, _shrunk(nudges, DWARF_LEGS))
    return replace(walk, root=walk.root * DWARF_LEGS, bones=DWARF)


def _dog() -> Bones:
    hips = gait.HEADS[0]
    middle, shoulders = hips - DOG_TRUNK_M / 2 * Y, hips - DOG_TRUNK_M * Y
    skull = shoulders - 0.3 * Y + 0.3 * Z
    rows: dict[str, Row] = {
        "Hips": ("", hips, middle, (0.17, 0.17, 0)),
        "Chest": ("Hips", middle, shoulders, (0.19, 0.19, 0)),
        "Neck": ("Chest", shoulders, skull, (0.1, 0.1, 0)),
        "Head": ("Neck", skull, skull - 0.4 * Y, (0.12, 0.12, -0.3)),
        "Tail": ("Hips", hips + 0.1 * Y, hips + 0.6 * Y + 0.2 * Z, (0.04, 0.04, -0.3)),
    }
    for leg, (ahead, _) in DOG_LEGS.items():
        parent = "Chest" if ahead else "Hips"
        for part in LEG:
            bone = gait.NAMES.index(f"{part}.{leg[-1]}")
            shape = tuple(gait.BONES.shapes[bone])
            rows[f"{part}.{leg}"] = parent, gait.HEADS[bone] - ahead * Y, gait.TAILS[bone] - ahead * Y, shape
            parent = f"{part}.{leg}"
    dog = _bones(rows)
    shapes = dog.shapes * np.array([DOG_SIZE, DOG_SIZE, 1])
    return replace(dog, heads=dog.heads * DOG_SIZE, tails=dog.tails * DOG_SIZE, shapes=shapes)


DOG = _dog()


def prowl(rate: float, seconds: float, nudges: Mapping[str, Nudge]) -> Walk:
    """A walk in four beats."""
    times = np.arange(round(seconds * rate) + 1) / rate
    cycles, nudges = times / gait.CYCLE_S, _shrunk(nudges, DOG_SIZE)
    root = np.outer(cycles, -gait.STRIDE_M * Y) + np.outer(0.9 - 0.008 * np.cos(4 * np.pi * cycles), Z)
    turns = {"Neck": about(X, 0.06 * np.sin(4 * np.pi * cycles)), "Tail": about(Z, 0.4 * np.sin(2 * np.pi * cycles))}
    turns["Head"] = about(Z, 0.1 * np.sin(2 * np.pi * cycles))
    for leg, (ahead, lag) in DOG_LEGS.items():
        offset = gait.OFFSETS[gait.NAMES.index(f"Thigh.{leg[-1]}")] - ahead * Y
        nudge = nudges[leg](times) if leg in nudges else 0
        shift = offset * (X + Y) - lag * gait.STRIDE_M * Y + nudge
        chain = gait.leg_turns(cycles - lag, root + offset, np.tile(quaternion.IDENTITY, (len(times), 1)), shift)
        turns |= {f"{part}.{leg}": turn for part, turn in zip(LEG, chain, strict=True)}
    return _walk(DOG, rate, root * DOG_SIZE, turns)


def _snake() -> Bones:
    joints = SNAKE_RADIUS_M * Z + np.outer(np.arange(SNAKE_LINKS + 1), SNAKE_LINK_M * Y)
    shape = (SNAKE_RADIUS_M, SNAKE_RADIUS_M, 0)
    rows: dict[str, Row] = {
        f"Body{at}": (f"Body{at - 1}" if at else "", joints[at], joints[at + 1], shape) for at in range(SNAKE_LINKS)
    }
    skull = joints[0] - 0.15 * Y + 0.45 * Z
    rows["Neck"] = "Body0", joints[0], skull, (0.06, 0.06, 0)
    rows["Head"] = "Neck", skull, skull - 0.25 * Y, (0.09, 0.06, -0.2)
    return _bones(rows)


SNAKE = _snake()


def slither(rate: float, seconds: float, nudges: Mapping[str, Nudge]) -> Walk:
    """Each link heads where the one before it did, so that the body follows one winding path."""
    times = np.arange(round(seconds * rate) + 1) / rate

    def heading(behind_m: float) -> Floats:
        return 0.6 * np.sin(2 * np.pi * (times - behind_m / SNAKE_SPEED) / (2 * gait.CYCLE_S))

    steps = quaternion.rotate(about(Z, heading(0)), -Y * SNAKE_SPEED / rate)
    headings = np.array([heading((link + 0.5) * SNAKE_LINK_M) for link in range(SNAKE_LINKS)])
    turns = {f"Body{link}": about(Z, bend) for link, bend in enumerate(np.diff(headings, axis=0, prepend=0))}
    turns |= {"Neck": about(Z, -0.5 * headings[0]), "Head": about(X, 0.1 * np.sin(2 * np.pi * times / gait.CYCLE_S))}
    return _walk(SNAKE, rate, SNAKE.heads[0] + np.cumsum(steps, axis=0), turns)
