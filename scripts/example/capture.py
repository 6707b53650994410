"""A long take like a capture's: 65 bones, strides that never repeat, a sensor's noise, and a defect now and then."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from motion_quality.core.math import quaternion, signals
from motion_quality.core.math.arrays import Floats

from . import defects, gait
from .gait import Bones, Walk

RATE = 60
DEFECT_EVERY_S = 8
WANDER_S = 0.25  # Gaussian sigma of the motion that is added to the stride
NOISE_DEG = 0.01
FINGERS = ("Thumb", "Index", "Middle", "Ring", "Pinky")


def _bones() -> Bones:
    names, parents, heads, tails = list(gait.NAMES), list(gait.PARENTS), list(gait.HEADS), list(gait.TAILS)

    def chain(parent: str, own: list[str], start: Floats, step: Floats) -> None:
        for at, name in enumerate(own):
            parents.append(names.index(own[at - 1] if at else parent))
            names.append(name)
            heads.append(start + at * step)
            tails.append(start + (at + 1) * step)

    for side in gait.SIDES:
        for at, finger in enumerate(FINGERS):
            knuckle = gait.HEADS[gait.NAMES.index(f"Hand.{side}")] + (0, 0.02 * (at - 2), -0.08 if at else -0.03)
            chain(f"Hand.{side}", [f"{finger}{joint}.{side}" for joint in range(1, 5)], knuckle, -0.025 * gait.Z)
        chain(f"Toe.{side}", [f"ToeEnd.{side}"], gait.TAILS[gait.NAMES.index(f"Toe.{side}")], -0.01 * gait.Y)
        chain("Head", [f"Eye.{side}"], np.array([0.03 * gait.SIDES[side], -0.08, 1.68]), -0.02 * gait.Y)
    shapes = np.vstack([gait.BONES.shapes, [(0.01, 0.01, 0)] * (len(names) - len(gait.NAMES))])
    return Bones(tuple(names), tuple(parents), np.array(heads), np.array(tails), shapes)


BONES = _bones()


def take(frames: int) -> Walk:
    seconds, random = (frames - 1) / RATE, np.random.default_rng(0)
    moments = np.arange(4, seconds - 4, DEFECT_EVERY_S)
    slides = [defects.slide("L", int(at / gait.CYCLE_S), 0.06) for at in moments[::3]]
    walk = gait.walk(
        RATE, seconds, {"L": lambda times: sum((each(times) for each in slides), np.zeros((len(times), 3)))}
    )
    for at in moments[1::3]:
        walk = defects.spiked(walk, "Head", at, 12)
    for at in moments[2::3]:
        walk = defects.shaken(walk, "Forearm.R", at, at + 1, 1.5)
    turns = np.tile(quaternion.IDENTITY, (len(walk.root), len(BONES.names), 1))
    turns[:, : len(gait.NAMES)] = walk.turns
    wander = signals.smooth(random.normal(size=(*turns.shape[:2], 3)), WANDER_S * RATE)
    degrees = [
        8 * name.startswith(FINGERS) + name.startswith(("Spine", "Chest", "Head", "Hand", "Eye"))
        for name in BONES.names
    ]
    vectors = wander / wander.std() * np.array(degrees)[:, None] + random.normal(0, NOISE_DEG, wander.shape)
    return replace(walk, turns=quaternion.multiply(turns, quaternion.from_rotation_vector(np.radians(vectors))))
