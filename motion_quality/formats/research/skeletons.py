"""The skeletons that research files imply. The proportions are our own, and come from no body model."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...core.math.arrays import Floats

# An adult of 1.70 m in a T pose, to the centimeter: each joint's parent, and its offset in meters to the left, up and
# forward. A joint of the right side mirrors the left one.
_AVERAGE: dict[str, tuple[str, tuple[float, float, float]]] = {
    "pelvis": ("", (0, 0, 0)),
    "spine1": ("pelvis", (0, 0.11, -0.02)),
    "spine2": ("spine1", (0, 0.13, 0)),
    "spine3": ("spine2", (0, 0.06, 0.02)),
    "neck": ("spine3", (0, 0.20, -0.03)),
    "head": ("neck", (0, 0.10, 0.04)),
    "jaw": ("head", (0, 0, 0.01)),
    "_eye": ("head", (0.03, 0.06, 0.07)),
    "_hip": ("pelvis", (0.07, -0.09, -0.01)),
    "_knee": ("_hip", (0.03, -0.38, 0)),
    "_ankle": ("_knee", (-0.01, -0.40, -0.04)),
    "_foot": ("_ankle", (0.03, -0.06, 0.12)),
    "_collar": ("spine3", (0.07, 0.11, -0.02)),
    "_shoulder": ("_collar", (0.11, 0.04, -0.01)),
    "_elbow": ("_shoulder", (0.26, -0.01, -0.02)),
    "_wrist": ("_elbow", (0.25, 0, 0)),
    "_hand": ("_wrist", (0.08, -0.01, -0.01)),
}
# Each finger's knuckle from the wrist, and each of its further joints from the one before.
_FINGERS = {
    "index": ((0.10, -0.01, 0.02), (0.03, 0, 0)),
    "middle": ((0.10, -0.01, 0), (0.03, 0, 0)),
    "pinky": ((0.08, -0.01, -0.04), (0.02, 0, -0.01)),
    "ring": ((0.09, -0.01, -0.02), (0.03, 0, 0)),
    "thumb": ((0.04, -0.02, 0.03), (0.02, 0, 0.02)),
}
_AVERAGE |= {
    f"_{finger}{at}": (f"_{finger}{at - 1}", link) if at > 1 else ("_wrist", knuckle)
    for finger, (knuckle, link) in _FINGERS.items()
    for at in (1, 2, 3)
}
_TIPS = {"head": (0, 0.16, 0), "_foot": (0, 0, 0.06), "_hand": (0.09, 0, 0)}
_TIPS |= {f"_{finger}3": link for finger, (_, link) in _FINGERS.items()}
STATURES_M = {"neutral": 1.70, "male": 1.77, "female": 1.64}


@dataclass(frozen=True)
class Joints:
    name: str
    names: tuple[str, ...]
    parents: tuple[int, ...]


def _sided(name: str) -> tuple[str, str]:
    side, _, joint = name.partition("_")
    return (side, f"_{joint}") if joint else ("", name)


def _smpl(name: str, names: list[str]) -> Joints:
    def parent(joint_name: str) -> int:
        side, joint = _sided(joint_name)
        above = _AVERAGE[joint][0]
        return names.index(side + above if above.startswith("_") else above) if above else -1

    return Joints(name, tuple(names), tuple(map(parent, names)))


def _both(*joints: str) -> list[str]:
    return [
        name for joint in joints for name in ([f"left{joint}", f"right{joint}"] if joint.startswith("_") else [joint])
    ]


_BODY = _both("pelvis", "_hip", "spine1", "_knee", "spine2", "_ankle", "spine3", "_foot", "neck", "_collar", "head")
_BODY += _both("_shoulder", "_elbow", "_wrist")
_HANDS = [f"{side}_{finger}{at}" for side in ("left", "right") for finger in _FINGERS for at in (1, 2, 3)]

BODY = _smpl("SMPL", _BODY)  # the 22 joints that all variants share
SMPL = _smpl("SMPL", _BODY + _both("_hand"))
SMPL_H = _smpl("SMPL-H", _BODY + _HANDS)
SMPL_X = _smpl("SMPL-X", _BODY + _both("jaw", "_eye") + _HANDS)
BY_COUNT = {len(joints.names): joints for joints in (BODY, SMPL, SMPL_H, SMPL_X)}
KIT = Joints(
    "KIT-ML",
    (
        *("pelvis", "spine1", "spine2", "neck", "head"),
        *(f"{side}_{joint}" for side in ("right", "left") for joint in ("shoulder", "elbow", "wrist")),
        *(f"{side}_{joint}" for side in ("right", "left") for joint in ("hip", "knee", "ankle", "foot", "toe_end")),
    ),
    (-1, 0, 1, 2, 3, 3, 5, 6, 3, 8, 9, 0, 11, 12, 13, 14, 0, 16, 17, 18, 19),
)


def subset(joints: Joints, names: set[str]) -> Joints:
    return _smpl(joints.name, [name for name in joints.names if name in names])


def _mirrored(joints: Joints, table: dict[str, tuple[float, float, float]]) -> Floats:
    sided = map(_sided, joints.names)
    return np.array(
        [np.multiply(table.get(joint, (0.0,) * 3), (-1.0 if s == "right" else 1.0, 1, 1)) for s, joint in sided]
    )


def average_offsets(joints: Joints) -> Floats:
    """(B, 3) for a body of the neutral stature."""
    return _mirrored(joints, {name: offset for name, (_, offset) in _AVERAGE.items()})


def average_tips(joints: Joints) -> Floats:
    return _mirrored(joints, dict(_TIPS))


def average_pelvis(family: Joints) -> Floats:
    """Where the pelvis rests. The models have their origin in the chest, and SMPL-X's lies higher."""
    return np.array([0, -0.36, 0.01] if family is SMPL_X else [0, -0.22, 0.03])
