"""Make Loop: a range of a take as a clip that loops in pose, velocity and contacts."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..analysis.run import Analysis
from ..data.clip import Clip
from ..data.report import Conversion
from ..math import kinematics, periodic, quaternion, spans
from ..math.arrays import UP, Floats, dot, flat, length, planar, unit
from ..math.rigid import Poses
from ..measures import facing, heading
from ..motion.cycle import Cycle
from ..motion.rest_pose import posed_at_rest
from ..subject import Subject
from . import editing, ranges
from .options import LoopOptions
from .ranges import Range

FIRST_FRAME = 1.0
KINK_S = 0.25  # on each side of the seam: where the two speeds are led to one
SLOPE_S = 1 / 60  # on each side of a sample; the speed between two samples of fast capture is mostly noise
TRAVEL_CM = 8.0  # a body that ends nearer to its start only sways, and the loop brings it back
RECENTER_CM = 30.0  # a range that starts further from the take's first place is moved there
SLIDE_CM = 0.5  # a footfall that slides by less is left as it is
ASKEW_DEG = 25.0  # a walk goes this near to where its pelvis faces, and a strafe this near to square; more is meant
FACED_DEG = 0.05  # under a millimeter in a stride


@dataclass(frozen=True, eq=False)
class Loop:
    clip: Clip  # its last sample is its first, moved on by the travel
    source: Range
    travel: Floats  # (3,) of one lap, in the clip's space
    offset: Floats  # (3,) by which it was moved to where the take starts
    turn: float  # radians to the left, by which it was then faced forward; the travel is from after that
    report: Conversion


def make(analysis: Analysis, options: LoopOptions) -> Loop:
    """Raises InputError."""
    subject, (own, found) = analysis.subject, ranges.chosen(analysis, options)
    motion, top, is_moving = subject.motion, subject.body.tree.members[0], editing.moving_bones(subject)
    rows, inner = with_margins(subject, own)
    first, last = inner.start, inner.end
    positions, rotations = _straightened(subject, own, rows, is_moving)
    offset = flat(motion.positions[0, top] - positions[first, top])
    offset *= length(offset) > RECENTER_CM
    positions[:, is_moving] += offset
    travel = flat(positions[last, top] - positions[first, top]) * (1 + own.added / (last - first))
    travel *= length(travel) > TRAVEL_CM and not (subject.body.legs and subject.ground.velocity.any())
    closed = _closed(subject, (positions, rotations), inner, is_moving[:, None] * travel)

    frames = FIRST_FRAME + np.arange(len(closed[0])) * subject.clip.fps / motion.rate
    lap = editing.with_poses(subject, *closed, frames.round(6))
    way = travel - subject.ground.velocity if subject.body.legs else travel
    if turn := 0.0 if options.keep_heading else _to_forward(lap, way):
        lap = editing.with_poses(lap, *editing.turned(lap, closed, np.array([turn]), closed[0][:1, top]))
        travel = quaternion.rotate(quaternion.from_rotation_vector(turn * UP), travel)
    clip = editing.planted(lap, Cycle(len(frames) - 1, quaternion.IDENTITY, travel), SLIDE_CM)
    (travel, offset), _ = motion.to_clip_space(np.array([travel, offset]), quaternion.IDENTITY)
    return Loop(clip, own, travel, offset, turn, _written_up(subject, lap, own, found, turn))


def _to_forward(lap: Subject, way: Floats) -> float:
    """Returns the radians that face a lap as the rest pose does, and put the (3,) way that it goes on an axis."""
    if (forward := facing.forward(lap)) is not None:
        axis, at_rest = float(np.angle(planar(forward))), 0.0
    elif _rest_is_upright(lap):  # as in a BVH, which shows the line of its forward but not which end that is
        axis, at_rest = 0.0, _off_axis(heading.sideways(lap))
    else:
        return 0.0
    turn = -float(np.angle(np.exp(1j * heading.turns(lap)[:-1]).mean())) - at_rest
    if lap.profile.is_keyframed and abs(turn) < np.pi / 2:  # a stance, or hips that lead a strafe
        turn = 0.0
    if way.any() and abs(askew := _off_axis(float(np.angle(planar(way))) + turn - axis)) < np.radians(ASKEW_DEG):
        turn -= askew
    return turn if abs(np.degrees(turn)) > FACED_DEG else 0.0


def _off_axis(angle: float) -> float:
    return (angle + np.pi / 4) % (np.pi / 2) - np.pi / 4


def _rest_is_upright(subject: Subject) -> bool:
    legs, joints = subject.body.legs, posed_at_rest(subject.clip, subject.motion).positions[0]
    is_upright = all(unit(joints[leg.hip] - joints[leg.foot])[2] > facing.UPRIGHT_COSINE for leg in legs)
    return len(legs) == 2 and is_upright and subject.clip.skeleton.shows_twist


def with_margins(subject: Subject, own: Range) -> tuple[slice, Range]:
    """The range's samples with those beside it that show its speed, and the range among these."""
    motion = subject.motion
    rows = spans.clipped(spans.widened(slice(own.start, own.end + 1), motion.samples(SLOPE_S)), len(motion))
    inner = Range(own.start - rows.start, own.end - rows.start, own.added)
    return slice(rows.start, own.end + 1) if own.added else rows, inner


def _straightened(subject: Subject, own: Range, rows: slice, is_moving: np.ndarray) -> Poses:
    """The poses with the range's turn taken out evenly, so that each lap goes the same way."""
    motion, turn = subject.motion, float(ranges.gaps_of(subject, own).turn[0])
    positions, rotations = motion.positions[rows].copy(), motion.rotations[rows].copy()
    at = np.arange(rows.start, rows.stop) - own.start
    back = quaternion.from_rotation_vector(np.outer(-turn * at / (own.end - own.start), UP))
    hips = flat(positions[:, subject.body.tree.members[0]])
    steps = quaternion.rotate(unit(back[:-1] + back[1:]), np.diff(hips, axis=0))
    path = hips[0] + np.cumsum(np.pad(steps, ((1, 0), (0, 0))), axis=0)
    positions[:, is_moving] = path[:, None] + quaternion.rotate(back[:, None], positions[:, is_moving] - hips[:, None])
    rotations[:, is_moving] = quaternion.multiply(back[:, None], rotations[:, is_moving])
    return positions, rotations


def _closed(subject: Subject, poses: Poses, own: Range, travels: Floats) -> Poses:
    """Closes each bone against the one that it hangs from. `travels` (B, 3) is how far each is to get in the world."""
    (positions, rotations), parents, motion = poses, subject.effective_parents, subject.motion
    count = own.end - own.start + own.added + 1
    places, turns = np.empty((count, len(parents), 3)), np.empty((count, len(parents), 4))
    for bone in kinematics.parents_first(parents):
        position, rotation, travel = positions[:, bone], rotations[:, bone], travels[bone]
        if (parent := parents[bone]) >= 0:
            back = quaternion.inverse(rotations[:, parent])
            position = quaternion.rotate(back, position - positions[:, parent])
            rotation = quaternion.multiply(back, rotation)
            travel = quaternion.rotate(back[own.start], travel - travels[parent])
        values = np.concatenate([position, quaternion.continuous(rotation)], axis=1)
        values = closed_channel(values, own, np.append(travel, whole_turn(values[:, 3:], own)), motion.rate)
        places[:, bone], turns[:, bone] = values[:, :3], unit(values[:, 3:])
        if parent >= 0:
            places[:, bone] = places[:, parent] + quaternion.rotate(turns[:, parent], places[:, bone])
            turns[:, bone] = quaternion.multiply(turns[:, parent], turns[:, bone])
    return places, turns


def whole_turn(rotations: Floats, own: Range) -> Floats:
    """(4,) what a quaternion changes by in a lap: nothing, or its sign if the bone spins once."""
    return -2 * rotations[own.start] * (dot(rotations[own.start], rotations[own.end]) < 0)


def closed_channel(values: Floats, own: Range, travel: Floats, rate: float) -> Floats:
    """The range of (N, K) values, made to end on its first values plus the travel, and at their speed."""
    reach = max(round(SLOPE_S * rate), 1)

    def slope(at: int) -> Floats:
        low, high = max(at - reach, 0), min(at + reach, len(values) - 1)
        return (values[high] - values[low]) / (high - low)

    lap = values[own.start : own.end + 1]
    if own.added:
        return periodic.bridged(lap, lap[0] + travel, slope(own.start), own.added)
    kink = slope(own.end) - slope(own.start)
    if own.start == 0 and own.end == len(values) - 1:
        # Both slopes are then taken inward, and a heel may strike between them as hard as anywhere else.
        kink -= np.clip(kink, *np.outer([-reach, reach], np.abs(np.diff(lap, 2, axis=0)).max(axis=0)))
    return periodic.closed(lap, travel, kink, round(KINK_S * rate))


def _written_up(subject: Subject, lap: Subject, own: Range, found: list[Range], turn: float) -> Conversion:
    taken, hips = ranges.described(subject, own), lap.motion.positions[:, subject.body.tree.members[0]]
    distance = editing.meters(subject, float(length(flat(hips[-1] - hips[0]))))
    speed = distance * lap.motion.rate / (len(hips) - 1)
    if subject.body.legs and subject.ground.velocity.any():
        speed = editing.meters(subject, float(length(subject.ground.velocity)))
    added = f" and {taken.added_frames:g} new ones" if own.added else ""
    way = "travels" if round(distance, 3) else "stays in place"
    message = (
        f"Looped frames {taken.frame_start:g} to {taken.frame_end:g}{added}, whose seam error was "
        f"{taken.seam_cm:.1f} cm; it {way}" + (f" at {speed:.2f} m/s" if round(speed, 2) else "")
    )
    if abs(degrees := round(float(np.degrees(turn)), 1)) >= 1:
        message += f", and was turned by {abs(degrees):.0f}° to face forward"
    return Conversion(
        turn_deg=degrees,
        kind="loop",
        source=subject.clip.action,
        message=message,
        speed=round(speed, 3),
        distance=round(distance, 3),
        range=taken,
        ranges=tuple(ranges.described(subject, each) for each in found),
    )
