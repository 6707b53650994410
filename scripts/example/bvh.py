"""A walk as BVH."""

from __future__ import annotations

import numpy as np

from motion_quality.core.math import quaternion
from motion_quality.core.math.arrays import Floats

from . import gait
from .gait import Bones, Walk

TO_Y_UP = quaternion.from_rotation_vector(np.array([-np.pi / 2, 0, 0]))


def bvh_text(walk: Walk, bones: Bones = gait.BONES) -> str:
    """Y up, in centimeters, with ZXY rotations."""

    def vector(values: Floats) -> str:
        return " ".join(f"{value:.4f}" for value in quaternion.rotate(TO_Y_UP, values) * 100)

    order: list[int] = []

    def joint(bone: int, indent: str) -> list[str]:
        order.append(bone)
        channels = "3" if bone else "6 Xposition Yposition Zposition"
        inner = [
            f"OFFSET {vector((bones.heads[bone] - bones.heads[bones.parents[bone]]) * bool(bone))}",
            f"CHANNELS {channels} Zrotation Xrotation Yrotation",
        ]
        children = [child for child, parent in enumerate(bones.parents) if parent == bone]
        inner += [line for child in children for line in joint(child, indent)]
        if not children:
            inner += ["End Site", "{", f"{indent}OFFSET {vector(bones.tails[bone] - bones.heads[bone])}", "}"]
        return [f"{'JOINT' if bone else 'ROOT'} {bones.names[bone]}", "{", *(indent + line for line in inner), "}"]

    lines = ["HIERARCHY", *joint(0, "  "), "MOTION", f"Frames: {len(walk.root)}", f"Frame Time: {1 / walk.rate:.7f}"]
    turns = quaternion.multiply(quaternion.multiply(TO_Y_UP, walk.turns[:, order]), quaternion.inverse(TO_Y_UP))
    x, y, z = (quaternion.rotate(turns, axis) for axis in np.eye(3))
    angles = np.stack([np.arctan2(-y[..., 0], y[..., 1]), np.arcsin(y[..., 2]), np.arctan2(-x[..., 2], z[..., 2])], -1)
    rows = np.degrees(angles).reshape(len(walk.root), -1)
    rows = np.column_stack([quaternion.rotate(TO_Y_UP, walk.root) * 100, rows])
    template = " ".join(["%.4f"] * rows.shape[1])
    lines += [template % tuple(row) for row in rows.tolist()]
    return "\n".join(lines) + "\n"
