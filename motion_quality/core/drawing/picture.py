"""A flat picture of one moment, for a page: where to look from, and the lines as they appear from there."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..math.arrays import TINY, UP, Floats, flat, length, unit
from ..subject import Subject
from . import illustration
from .sketch import Ink, Sketch, figure_of

AROUND_BONE_CM = 65.0  # shows the limb and some of the trunk, while a slide of 3 cm is still plain
AROUND_BODY_CM = 25.0  # beyond the joints and the labels, for the skin and the sketch
AZIMUTHS = np.radians(np.arange(22.5, 360, 45))  # none looks along an axis, where limbs hide each other
TILT, FLOOR_TILT = np.radians([14.0, 32.0])  # the second is for a sketch that lies flat
TILE_CM = 25.0


@dataclass(frozen=True, eq=False)
class Camera:
    """An orthographic camera in the clip's space."""

    center: Floats  # (3,)
    axes: Floats  # (3, 3) its right, its up, and the way from the center to the eye
    radius: float  # half of what it shows across

    def projected(self, points: Floats) -> Floats:
        """(..., 2) places in the picture, from -1 to 1."""
        return (points - self.center) @ self.axes[:2].T / self.radius


@dataclass(frozen=True, eq=False)
class Picture:
    """Lines are (lines, 2, 2), as the camera projects them."""

    frame: float
    camera: Camera
    floor: Floats
    figure: Floats
    bone: Floats  # the one at fault, or none
    lines: list[tuple[Floats, Ink]]
    labels: list[tuple[Floats, str]]


def of(subject: Subject, bone: str | None, frame: float, sketch: Sketch) -> Picture:
    """A picture of a bone, or of the whole body, with a sketch over it."""
    motion, clip = subject.motion, subject.clip
    row = int(np.abs(clip.frames - frame).argmin())
    frame, figure = float(clip.frames[row]), figure_of(motion, slice(row, row + 1))[0]
    moving = ((each.at(frame), ink) for each, ink in sketch.figures)
    lines = [
        *sketch.lines,
        *(sketch.spacing.lines if sketch.spacing else ()),
        *((own, ink) for own, ink in moving if own is not None),
    ]
    own = illustration.bone(subject, bone, slice(row, row + 1))
    marked = own.lines[0] if own else np.zeros((0, 2, 3))

    def upright(points: Floats) -> Floats:
        return motion.from_clip_points(points.reshape(-1, 3))

    joints, drawn = figure.reshape(-1, 3), upright(np.concatenate([np.zeros((0, 2, 3)), *(each for each, _ in lines)]))
    spots = np.concatenate([upright(marked) if own else joints, *(upright(point) for point, _ in sketch.labels)])
    center = (spots.min(axis=0) + spots.max(axis=0)) / 2
    reach = float(length(spots - center).max()) + AROUND_BODY_CM
    radius = max(reach, AROUND_BONE_CM)
    axes = _best_axes(joints, drawn[length(drawn - center) < radius], center)
    camera = Camera(motion.to_clip_points(center), unit(motion.to_clip_points(axes)), radius / subject.body.scale)
    return Picture(
        frame,
        camera,
        camera.projected(motion.to_clip_points(_floor(subject, center, radius))),
        camera.projected(motion.to_clip_points(figure)),
        camera.projected(marked),
        [(camera.projected(each), ink) for each, ink in lines],
        [(camera.projected(point), words) for point, words in sketch.labels],
    )


def _best_axes(joints: Floats, drawn: Floats, center: Floats) -> Floats:
    """The view in which the sketch and the pose are widest, and the body does not stand before the center."""
    eyes = np.stack([np.cos(AZIMUTHS), np.sin(AZIMUTHS), 0 * AZIMUTHS], axis=1)
    rights = np.cross(UP, eyes)

    def shares(points: Floats) -> Floats:
        widths = np.ptp(points @ rights.T, axis=0) if len(points) else np.zeros(len(eyes))
        return widths / max(widths.max(), TINY)

    outward = flat(center - joints.mean(axis=0))
    best = int(np.argmax(shares(drawn) + shares(joints) + eyes @ outward / max(float(length(outward)), TILE_CM / 2)))
    tilt = FLOOR_TILT if len(drawn) and np.ptp(drawn[:, 2]) < 1 else TILT
    toward = eyes[best] * np.cos(tilt) + UP * np.sin(tilt)
    return np.array([rights[best], np.cross(toward, rights[best]), toward])


def _floor(subject: Subject, center: Floats, radius: float) -> Floats:
    """The (lines, 2, 3) tiles of the floor under the center. A body without legs has no known floor."""
    if not subject.body.legs:
        return np.zeros((0, 2, 3))
    floor, count = subject.ground.floor, int(np.ceil(radius / TILE_CM)) + 1
    steps = np.arange(-count, count + 1) * TILE_CM
    along = np.array([[(step, end, 0) for end in steps[[0, -1]]] for step in steps])
    middle = np.round(flat(center) / TILE_CM) * TILE_CM + UP * (floor.level - floor.thickness)
    return np.concatenate([along, along[..., [1, 0, 2]]]) + middle
