"""A sound walk at any rate: heel strike, flat foot, roll over the ball, swing. Meters, Z up, facing -Y."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from motion_quality.core.math import kinematics, quaternion
from motion_quality.core.math.arrays import Floats, length, unit

X, Y, Z = np.eye(3)
SIDES = {"L": 1, "R": -1}

# name: parent, head, tail. The left side; the right is its mirror image.
_TRUNK = {
    "Hips": ("", (0, 0, 0.98), (0, 0, 1.08)),
    "Spine": ("Hips", (0, 0, 1.08), (0, 0, 1.24)),
    "Chest": ("Spine", (0, 0, 1.24), (0, 0, 1.48)),
    "Neck": ("Chest", (0, 0, 1.48), (0, 0, 1.57)),
    "Head": ("Neck", (0, 0, 1.57), (0, 0, 1.78)),
}
_LIMBS = {
    "Shoulder": ("Chest", (0.03, 0, 1.43), (0.19, 0, 1.43)),
    "UpperArm": ("Shoulder", (0.19, 0, 1.43), (0.22, 0, 1.15)),
    "Forearm": ("UpperArm", (0.22, 0, 1.15), (0.24, 0, 0.9)),
    "Hand": ("Forearm", (0.24, 0, 0.9), (0.245, 0, 0.75)),
    "Thigh": ("Hips", (0.09, 0, 0.93), (0.09, 0, 0.5)),
    "Shin": ("Thigh", (0.09, 0, 0.5), (0.09, 0, 0.08)),
    "Foot": ("Shin", (0.09, 0, 0.08), (0.09, -0.14, 0.025)),
    "Toe": ("Foot", (0.09, -0.14, 0.025), (0.09, -0.21, 0.025)),
}
# By bone: the half width and half depth of its part in meters, and how much wider its far end is.
_SHAPES = {
    "Hips": (0.155, 0.105, -0.1),
    "Spine": (0.125, 0.09, 0.1),
    "Chest": (0.16, 0.11, 0.2),
    "Neck": (0.042, 0.042, 0),
    "Head": (0.082, 0.098, 0.15),
    "Shoulder": (0.055, 0.055, 0),
    "UpperArm": (0.047, 0.05, -0.15),
    "Forearm": (0.038, 0.04, -0.25),
    "Hand": (0.02, 0.042, -0.1),
    "Thigh": (0.075, 0.08, -0.25),
    "Shin": (0.052, 0.056, -0.3),
    "Foot": (0.046, 0.04, 0),
    "Toe": (0.046, 0.025, 0),
}
_BONES = {name: (parent, np.array(head), np.array(tail)) for name, (parent, head, tail) in _TRUNK.items()} | {
    f"{name}.{side}": (parent if parent in _TRUNK else f"{parent}.{side}", *(np.array([head, tail]) * [sign, 1, 1]))
    for side, sign in SIDES.items()
    for name, (parent, head, tail) in _LIMBS.items()
}
NAMES = tuple(_BONES)
PARENTS = tuple(NAMES.index(bone[0]) if bone[0] else -1 for bone in _BONES.values())
HEADS = np.array([bone[1] for bone in _BONES.values()])
TAILS = np.array([bone[2] for bone in _BONES.values()])
OFFSETS = HEADS - np.where(np.array(PARENTS)[:, None] < 0, 0, HEADS[list(PARENTS)])

CYCLE_S = 1.2
STRIDE_M = 1.15
THIGH_M, SHIN_M = 0.43, 0.42
# Shares of a cycle, from heel strike.
FLAT, HEEL_OFF, TOE_OFF = 0.1, 0.36, 0.62
STRIKE_RAD, PUSH_RAD = np.radians(-16), np.radians(48)
HEEL, BALL = np.array([0, 0.045, -0.08]), np.array([0, -0.14, -0.055])  # from the ankle
SWING_LIFT_M = 0.055

Nudge = Callable[[Floats], Floats]  # (N,) seconds to (N, 3) meters that a foot is off its path


@dataclass(frozen=True, eq=False)
class Bones:
    names: tuple[str, ...]
    parents: tuple[int, ...]
    heads: Floats
    tails: Floats
    shapes: Floats  # (B, 3) of each bone's part of the skin, as in _SHAPES


BONES = Bones(NAMES, PARENTS, HEADS, TAILS, np.array([_SHAPES[name.partition(".")[0]] for name in NAMES]))


@dataclass(frozen=True)
class Walk:
    rate: float
    root: Floats  # (N, 3) the hips
    turns: Floats  # (N, B, 4) relative to the parent; all bones have the world's axes at rest
    bones: Bones = BONES

    @property
    def times(self) -> Floats:
        return np.arange(len(self.root)) / self.rate

    def world(self) -> tuple[Floats, Floats]:
        heads, parents = self.bones.heads, self.bones.parents
        offsets = np.tile(heads - heads[list(parents)], (len(self.root), 1, 1))
        offsets[:, 0] = self.root
        return kinematics.forward(parents, offsets, self.turns)


def ease(values: Floats, start: float, end: float) -> Floats:
    """0 up to the start and 1 from the end on."""
    along = np.clip((values - start) / (end - start), 0, 1)
    return along * along * (3 - 2 * along)


def about(axis: Floats, angles: Floats) -> Floats:
    return quaternion.from_rotation_vector(angles[:, None] * axis)


def strike(side: str, step: int) -> float:
    """When that foot's heel lands for the given time, in seconds."""
    return CYCLE_S * (step + (side == "R") / 2)


def walk(rate: float = 30, seconds: float = 6, nudges: Mapping[str, Nudge] | None = None) -> Walk:
    times = np.arange(round(seconds * rate) + 1) / rate
    cycle = 2 * np.pi * times / CYCLE_S
    root = np.stack([0.018 * np.sin(cycle), -STRIDE_M * times / CYCLE_S, 0.949 - 0.016 * np.cos(2 * cycle - 0.2)], 1)
    turns = {
        "Hips": about(Z, -0.08 * np.cos(cycle)),
        "Spine": quaternion.multiply(about(Z, 0.08 * np.cos(cycle)), about(X, 0.04 + 0.01 * np.sin(2 * cycle))),
        "Chest": about(Z, 0.08 * np.cos(cycle - 0.2)),
        "Neck": about(Z, -0.05 * np.cos(cycle - 0.2)),
        "Head": about(X, -0.02 + 0.02 * np.sin(2 * cycle + 1)),
    }
    for side, sign in SIDES.items():
        turns[f"Shoulder.{side}"] = about(Z, 0.04 * np.cos(cycle))
        turns[f"UpperArm.{side}"] = about(X, 0.05 + 0.36 * sign * np.cos(cycle - 0.2))
        turns[f"Forearm.{side}"] = about(X, -0.42 + 0.22 * sign * np.cos(cycle - 0.7))
        turns[f"Hand.{side}"] = about(X, -0.1 + 0.1 * sign * np.cos(cycle - 1.2))
        shift = np.array([0.09 * sign, -STRIDE_M * (side == "R") / 2, 0])
        if nudges and side in nudges:
            shift = shift + nudges[side](times)
        hip = root + quaternion.rotate(turns["Hips"], OFFSETS[NAMES.index(f"Thigh.{side}")])
        chain = leg_turns(times / CYCLE_S - (side == "R") / 2, hip, turns["Hips"], shift)
        turns |= {f"{name}.{side}": turn for name, turn in zip(("Thigh", "Shin", "Foot", "Toe"), chain, strict=True)}
    return Walk(rate, root, np.stack([turns[name] for name in NAMES], axis=1))


def leg_turns(cycles: Floats, hip: Floats, pelvis: Floats, shift: Floats) -> list[Floats]:
    """The turns of thigh, shin, foot and toe under a pelvis of this rotation. `shift` moves the foot's path."""
    ankle, pitch, toe = _foot(cycles)
    chain = [pelvis, *_leg(hip, ankle + shift), about(X, pitch), about(X, pitch + toe)]
    return [quaternion.multiply(quaternion.inverse(parent), child) for parent, child in pairwise(chain)]


def _foot(cycles: Floats) -> tuple[Floats, Floats, Floats]:
    """The ankle's place, the foot's pitch, and the toe's bend."""
    step, phase = np.divmod(cycles, 1)
    instant = 1e-4
    off, before_off, on, after_on = _stance(np.array([TOE_OFF, TOE_OFF - instant, 0, instant]))
    along, span = np.clip((phase - TOE_OFF) / (1 - TOE_OFF), 0, 1)[:, None], 1 - TOE_OFF
    leaving, arriving = (off - before_off) / instant * span, (after_on - on) / instant * span
    swing = off + (on + np.array([0, -STRIDE_M, 0, 0]) - off) * ease(along, 0, 1)
    swing += leaving * along * (1 - along) ** 3 - arriving * along**3 * (1 - along)
    swing[:, 2] += SWING_LIFT_M * np.sin(np.pi * along[:, 0]) ** 2
    pose = np.where(phase[:, None] < TOE_OFF, _stance(phase), swing)
    toe = -np.maximum(pose[:, 3], 0) * (1 - ease(phase, TOE_OFF, TOE_OFF + 0.2))
    return pose[:, :3] - np.outer(step, STRIDE_M * Y), pose[:, 3], toe


def _stance(phase: Floats) -> Floats:
    """(N, 4) the ankle and the pitch, as the foot rocks on its heel and then on its ball."""
    pitch = (
        STRIKE_RAD * (1 - ease(phase, 0, FLAT))
        + PUSH_RAD * np.clip((phase - HEEL_OFF) / (TOE_OFF - HEEL_OFF), 0, 1) ** 2
    )
    pivot = np.where(pitch[:, None] < 0, HEEL, BALL)
    ankle = np.array([0, -0.25, 0.08]) + pivot - quaternion.rotate(about(X, pitch), pivot)
    return np.concatenate([ankle, pitch[:, None]], axis=1)


def _leg(hip: Floats, ankle: Floats) -> tuple[Floats, Floats]:
    """World rotations of thigh and shin, with the knee forward."""
    reach = np.minimum(length(ankle - hip), THIGH_M + SHIN_M - 1e-6)
    aim = quaternion.between(-Z, unit(ankle - hip))
    lean = [np.arccos((a**2 + reach**2 - b**2) / (2 * a * reach)) for a, b in ((THIGH_M, SHIN_M), (SHIN_M, THIGH_M))]
    return quaternion.multiply(aim, about(X, -lean[0])), quaternion.multiply(aim, about(X, lean[1]))
