"""The drawings that a check can choose from to show a finding in the viewport."""

from __future__ import annotations

import numpy as np

from ..contact.soles import BALL, HEEL, TOE
from ..data.report import Finding, with_unit
from ..math import spans
from ..math.arrays import UP, Floats, flat, length, unit
from ..measures import locks, trails
from ..measures.flights import true_arc
from ..measures.support_polygon import outline
from ..subject import Subject
from .sketch import Figure, Ink, Sketch, Spacing, ball, far_end, joined, ring

TRAIL_LEAD_S = 0.15  # of sound motion on each side of a trail, to tell the defect by
LONGEST_TRAIL_S = 3.0  # around the worst frame; a longer trail hides itself
MARK_CM = 5.0  # the radius of a ring or of the center of mass
FRAME_MARK_CM = 0.35  # of the mark at each sample of a trail
SPACING_LEAD_S = 0.4  # on each side of a flaw in the spacing, which shows only against the whole move
SPACING_MARK_CM = 0.6  # the radius of the bead on each frame
# A sole's outline: how far along it from heel to toe, and how far out in cm.
_OUTLINE = np.array([(-0.08, 1.5), (0, 3.2), (0.35, 3), (0.7, 4.6), (0.95, 3.8), (1.08, 1.5)])


class Pen:
    """Collects the lines of one finding's sketch. It takes points in the space of `Motion`."""

    def __init__(self, subject: Subject, finding: Finding) -> None:
        self.subject, self.finding, self.sketch = subject, finding, Sketch()
        self.span = subject.clip.span(finding.frame_start, finding.frame_end)
        self.worst = subject.clip.span(finding.frame_worst, np.inf).start
        names = subject.clip.skeleton.names
        self.bone = names.index(finding.bone) if finding.bone in names else subject.body.tree.members[0]

    def draw(self, lines: Floats, ink: Ink = "defect") -> None:
        self.sketch.lines.append((self.subject.motion.to_clip_points(lines).reshape(-1, 2, 3), ink))

    def move(self, rows: slice, lines: Floats, ink: Ink) -> None:
        self.sketch.figures.append((Figure.of(self.subject.motion, self.subject.clip.frames[rows], lines), ink))

    def label(self, point: Floats) -> None:
        words = with_unit(f"{self.finding.value:.{int(self.finding.value < 20)}f}", self.finding.unit)
        self.sketch.labels.append((self.subject.motion.to_clip_points(point), words))


def bone(subject: Subject, name: str | None, rows: slice = slice(None)) -> Figure | None:
    """One line along a bone. One that has no length to speak of gets a stub, so that it shows."""
    motion, names = subject.motion, subject.clip.skeleton.names
    if name not in names:
        return None
    own = names.index(name)
    head, end = motion.positions[rows, own], far_end(motion, own, rows)
    if np.median(length(end - head)) < MARK_CM:
        end = motion.place(own, np.array([0, 2 * MARK_CM, 0]))[rows]
    return Figure.of(motion, subject.clip.frames[rows], np.stack([head, end], axis=1)[:, None])


def footprint(subject: Subject, foot: int, sample: int) -> Floats:
    """The (lines, 2, 3) outline of a sole, on the ground under it."""
    points = subject.soles[foot].points[sample]
    along = flat(points[TOE] - points[HEEL])
    shape = np.concatenate([_OUTLINE, _OUTLINE[::-1] * [1, -1], _OUTLINE[:1]])
    corners = flat(points[HEEL]) + shape[:, :1] * along + shape[:, 1:] * unit(np.cross(along, UP))
    return joined(corners + UP * _surface(subject, foot, sample))


def footprints(subject: Subject) -> tuple[Floats, Floats]:
    """Each contact's (2,) frames and (lines, 2, 3) print, where its foot lies flattest."""
    frames, prints = [], []
    for contact in subject.footfalls:
        heights = subject.soles[contact.limb].heights[contact.span]
        prints.append(footprint(subject, contact.limb, contact.span.start + int(np.argmin(np.ptp(heights, axis=1)))))
        frames.append(subject.clip.frames[contact.span][[0, -1]])
    lines = np.reshape(prints, (len(prints), 2 * len(_OUTLINE), 2, 3))
    return np.reshape(frames, (-1, 2)), subject.motion.to_clip_points(lines)


def _surface(subject: Subject, foot: int, sample: int) -> float:
    sole, ground = subject.soles[foot], subject.ground
    terrain = sole.points[sample, BALL, 2] - sole.heights[sample, BALL] if subject.terrain.surfaces else 0
    return float(ground.under[sample, foot] - ground.floor.thickness + terrain)


def slide(pen: Pen) -> None:
    subject, feet = pen.subject, [leg.foot for leg in pen.subject.body.legs]
    if pen.finding.bone is None:  # the travel is not as declared, which no single print shows
        return
    if pen.bone not in feet:
        trail(pen, at_joint=True)
        return
    foot, rows = feet.index(pen.bone), np.arange(pen.span.start, pen.span.stop)
    path = flat(subject.soles[foot].points[rows, BALL]) + np.outer([_surface(subject, foot, row) for row in rows], UP)
    # On a ground that moves, what counts is the way over it.
    path -= np.outer((rows - rows[-1]) / subject.motion.rate, subject.ground.velocity)
    pen.draw(footprint(subject, foot, rows[0]) + path[0] - _flat_ball(subject, foot, rows[0]), "true")
    pen.draw(footprint(subject, foot, rows[-1]))
    pen.draw(joined(path))
    pen.label(path[-1])


def _flat_ball(subject: Subject, foot: int, sample: int) -> Floats:
    return flat(subject.soles[foot].points[sample, BALL]) + UP * _surface(subject, foot, sample)


def depth(pen: Pen) -> None:
    _height(pen, is_under=True)


def gap(pen: Pen) -> None:
    _height(pen, is_under=False)


def floor_offset(pen: Pen) -> None:
    floor = pen.subject.ground.floor
    _height(pen, is_under=floor.level - floor.thickness < floor.surface)


def _height(pen: Pen, is_under: bool) -> None:
    subject, row, finding = pen.subject, pen.worst, pen.finding
    points = [sole.points[row] - UP * subject.ground.floor.thickness for sole in subject.soles]
    every = np.concatenate([*points, subject.motion.positions[row, subject.clearance.bones]])
    owners = np.array([*(sole.leg.foot for sole in subject.soles for _ in range(3)), *subject.clearance.bones])
    line = subject.body.tree.lineage(pen.bone)
    if finding.bone:
        owner = next((bone for bone in line if bone in owners), None)
        every = subject.motion.positions[row, [pen.bone]] if owner is None else every[owners == owner]
    lowest = every[np.argmin(every[:, 2])]
    level = lowest + UP * finding.value * (1 if is_under else -1)
    pen.draw(joined(np.array([lowest, level])))
    pen.draw(ring(lowest, MARK_CM))
    pen.draw(np.concatenate([ring(level, MARK_CM * times) for times in (1, 3)]), "true")
    pen.label((lowest + level) / 2)


def joint(pen: Pen) -> None:
    """Marks the named bone's joint, for a check that has no drawing of its own."""
    if pen.finding.bone:
        place = pen.subject.motion.positions[pen.span, pen.bone]
        pen.move(pen.span, ball(place, MARK_CM), "defect")
        if pen.finding.value:
            pen.label(pen.subject.motion.positions[pen.worst, pen.bone])


def trail(pen: Pen, at_joint: bool = False) -> None:
    """Draws the path of the named bone's far end, which its turns move, or of its joint."""
    motion = pen.subject.motion
    around = spans.widened(slice(pen.worst, pen.worst + 1), motion.samples(LONGEST_TRAIL_S / 2))
    own = slice(max(pen.span.start, around.start), min(pen.span.stop, around.stop))
    rows = spans.clipped(spans.widened(own, motion.samples(TRAIL_LEAD_S)), len(motion))
    path = motion.positions[:, pen.bone] if at_joint or pen.finding.bone is None else far_end(motion, pen.bone)
    pen.draw(joined(path[rows]), "plain")
    pen.draw(joined(path[spans.widened(own, 1)]))
    pen.draw(ring(path[own], FRAME_MARK_CM, (0, 2), 4))
    pen.label(path[pen.worst])


def arc(pen: Pen) -> None:
    if pen.finding.cause:  # it is about all flights
        return
    subject, center = pen.subject, pen.subject.motion.center
    rows = spans.clipped(spans.widened(pen.span, 1), len(center))
    pen.draw(joined(center[rows]))
    pen.draw(joined(true_arc(subject.motion, center[rows])), "true")
    pen.move(rows, ball(center[rows], MARK_CM), "defect")
    pen.label(center[pen.worst])


def support(pen: Pen) -> None:
    subject, center = pen.subject, pen.subject.motion.center[pen.span]
    level = UP * _surface(subject, int(np.argmax(subject.feet_down[pen.worst])), pen.worst)
    corners = outline(subject, pen.worst)
    pen.draw(joined(np.pad(np.concatenate([corners, corners[:1]]), ((0, 0), (0, 1))) + level), "true")
    plumb = np.stack([center, flat(center) + level], axis=1)[:, None]
    pen.move(
        pen.span,
        np.concatenate([ball(center, MARK_CM), plumb, ring(flat(center) + level, MARK_CM / 2)], axis=1),
        "defect",
    )
    pen.label(flat(center[pen.worst - pen.span.start]) + level)


def spacing(pen: Pen) -> None:
    _spaced(pen, trails.of(pen.subject, pen.bone, pen.finding.other is not None).points)


def lock(pen: Pen) -> None:
    root, middle, end = locks.joints(pen.subject, locks.limb_of(pen.subject, pen.bone))
    _spaced(pen, middle)
    pen.move(pen.span, joined(np.stack([root, middle, end], axis=1)[pen.span]), "defect")


def _spaced(pen: Pen, path: Floats) -> None:
    motion = pen.subject.motion
    rows = spans.clipped(spans.widened(pen.span, motion.samples(SPACING_LEAD_S)), len(motion))
    points, size = motion.to_clip_points(path[rows]), SPACING_MARK_CM / pen.subject.body.scale
    pen.sketch.spacing = Spacing(pen.subject.clip.frames[rows], points, spans.shifted(pen.span, -rows.start), size)
    pen.label(path[pen.worst])
