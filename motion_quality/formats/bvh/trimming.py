"""A span of frames as a BVH file of its own."""

from __future__ import annotations

import re
from collections.abc import Iterable

import numpy as np

from ...core.anatomy.standing import standing_rest
from ...core.data.clip import Clip
from ...core.math import euler, kinematics, quaternion
from ...core.math.arrays import Floats, length
from ...core.subject import Subject
from .reader import LINE_END, Document

STILL_CM = 0.001  # a joint that moves less on its parent gets no position channels
_Y_UP = quaternion.from_rotation_vector(np.array([-np.pi / 2, 0, 0]))
_ORDER = (1, 0, 2)  # which BVH lists backwards, as Z X Y


def of_rows(document: Document, chosen: Iterable[int]) -> bytes:
    """A BVH with the file's own header, and these of its rows."""
    parts = LINE_END.split(document.text)
    rows = [parts[2 * (document.row_lines[row] - 1)] + parts[1] for row in chosen]
    head = "".join(parts[: 2 * (document.row_lines[0] - 1)])
    head = re.sub(r"(?is)(.*[\r\n]\s*frames\s*:?\s*)\S+", lambda found: f"{found[1]}{len(rows)}", head, count=1)
    return (head + "".join(rows)).encode(document.encoding)


def converted(subject: Subject, span: slice) -> bytes:
    """A BVH of a span of any clip, with Y up, in centimeters, and with the armature's rest pose."""
    clip, motion = subject.clip, subject.motion
    size = 100 * subject.body.unit / subject.body.scale

    def placed(positions: Floats, rotations: Floats) -> tuple[Floats, Floats]:
        positions, rotations = motion.from_clip_space(positions, rotations)
        return quaternion.rotate(_Y_UP, positions) * size, quaternion.multiply(_Y_UP, rotations)

    rest, resting = placed(*standing_rest(subject))
    positions, rotations = placed(clip.positions[span], clip.rotations[span])
    rotations = quaternion.multiply(rotations, quaternion.inverse(resting))
    tips = quaternion.rotate(resting, motion.tips) * size
    lines, columns = ["HIERARCHY"], list[Floats]()
    parents, names = _rooted(clip)
    children, open_joints = kinematics.children_of(parents), list[int]()
    for bone in kinematics.parents_first(parents):
        while open_joints and open_joints[-1] != parents[bone]:
            lines.append("  " * len(open_joints[1:]) + "}")
            open_joints.pop()
        parent, indent = parents[bone], "  " * len(open_joints)
        offset = rest[bone] - (rest[parent] if parent >= 0 else 0)
        place, turn = positions[:, bone], rotations[:, bone]
        if parent >= 0:
            place = quaternion.unrotate(rotations[:, parent], place - positions[:, parent])
            turn = quaternion.multiply(quaternion.inverse(rotations[:, parent]), turn)
        moves = parent < 0 or length(place - offset).max() > STILL_CM
        angles = euler.unrolled(euler.from_quaternion(turn, _ORDER, np.zeros((len(turn), 3))), _ORDER)
        if moves:
            columns.append(place)
        columns.append(np.degrees(angles[:, _ORDER[::-1]]))
        channels = ("6 Xposition Yposition Zposition" if moves else "3") + " Zrotation Xrotation Yrotation"
        block = [
            f"{'JOINT' if parent >= 0 else 'ROOT'} {names[bone]}",
            "{",
            f"  OFFSET {_row(offset)}",
            f"  CHANNELS {channels}",
        ]
        if not children[bone]:
            block += ["  End Site", "  {", f"    OFFSET {_row(tips[bone])}", "  }"]
        lines += [indent + line for line in block]
        open_joints.append(bone)
    lines += ["  " * depth + "}" for depth in reversed(range(len(open_joints)))]
    lines += ["MOTION", f"Frames: {len(positions)}", f"Frame Time: {1 / clip.sample_rate:.8f}"]
    return "\n".join([*lines, *map(_row, np.concatenate(columns, axis=1)), ""]).encode()


def _rooted(clip: Clip) -> tuple[list[int], list[str]]:
    """The parents and names for a BVH, with one root and no spaces, as most readers need."""
    parents = [parent if parent >= 0 or not at else 0 for at, parent in enumerate(clip.skeleton.parents)]
    return parents, [re.sub(r"[\s{}]", "_", name) for name in clip.skeleton.names]


def _row(values: Floats) -> str:
    return " ".join(f"{value:.6f}" for value in values)
