"""Makes the end of a clip lead into its start."""

from __future__ import annotations

import numpy as np

from ..math import periodic, quaternion, signals, spans
from ..math.arrays import TINY, Floats, dot, flat, length, unit
from ..measures import route
from ..measures import seam as seams
from ..measures.seam import Seam
from ..posing import limb_ik, planting
from ..posing.pose import Pose
from ..subject import Subject
from .base import CannotFix, Fix, Request

SPREAD_S = 2.0  # at most; the longer a gap is spread, the less it shows
KINK_S = 0.25  # on each side of the seam, at most: where the two speeds are led to one
LEAST_SWING_S = 0.1  # a foot that is off the ground for less takes its gap evenly


def plan(subject: Subject, request: Request) -> Pose:
    lap, rows = subject.cached(route.lap_of)
    if len(lap.motion) < seams.FEWEST_SAMPLES:
        raise CannotFix("The clip is too short to loop")
    seam = lap.cached(seams.find)
    closed = (
        _unhitched(lap, seam) if request.hit.kind == "hitch" else _unheld(lap, seam) if seam.held else _led(lap, seam)
    )
    if lap is subject:
        return closed
    pose, changes = Pose(subject, rows), closed.changes(1)
    turns = route.carrier_poses(subject)[1][rows]
    for bone in (bone for bone in changes if subject.effective_parents[bone] < 0):
        changes[bone][:, 3:] = quaternion.rotate(
            quaternion.multiply(turns, quaternion.inverse(turns[0])), changes[bone][:, 3:]
        )
    pose.apply(changes)
    pose.exact, pose.remark = closed.exact, closed.remark
    return pose


def _unheld(subject: Subject, seam: Seam) -> Pose:
    assert seam.held
    pose, count = Pose(subject, slice(0, len(subject.motion))), spans.size(seam.held)
    for bone in subject.local_motion.bones:
        kept = np.delete(pose.path(bone), seam.held, axis=0)
        pose.set_path(bone, signals.splined(kept, np.linspace(0, len(kept) - 1, len(pose))))
    pose.remark = f"slowed the clip by the doubled {'frame' if count == 1 else 'frames'}"
    return pose


def _unhitched(subject: Subject, seam: Seam) -> Pose:
    """Replaces the last samples by a curve into the next lap."""
    pose, top = Pose(subject, slice(0, len(subject.motion))), subject.body.tree.members[0]
    sound = len(pose) - seams.hitch_samples(subject) - 1
    for bone in subject.body.tree.members:
        position, rotation = pose.world(bone) if bone == top else pose.local(bone)
        turn, shift = (seam.turn, seam.shift) if bone == top else (quaternion.IDENTITY, np.zeros(3))
        rotation = quaternion.continuous(rotation)
        following = quaternion.multiply(turn, rotation[:2])
        following *= np.sign(dot(following[0], rotation[sound - 1]) + TINY)
        first, second = np.concatenate([quaternion.rotate(turn, position[:2]) + shift, following], axis=1)
        path = np.concatenate([position, rotation], axis=1)[:sound]
        path = periodic.bridged(path, first, second - first, len(pose) - sound + seam.lag)[: len(pose)]
        (pose.set_world if bone == top else pose.set_local)(bone, path[:, :3], unit(path[:, 3:]))
    pose.remark = "bridged its last frames"
    return pose


def _led(subject: Subject, seam: Seam) -> Pose:
    motion, tree = subject.motion, subject.body.tree
    pose, at = Pose(subject, slice(0, len(motion))), np.arange(len(motion))
    ankles = [limb_ik.end_of(pose, leg.limb) for leg in subject.body.legs]
    last = at[-1] + seam.lag
    share = signals.ease(at, max(last - motion.samples(SPREAD_S), 0), last, is_gentle=True)
    reach = max(min(motion.samples(KINK_S), len(at) // 3), 2)
    for bone in tree.members:
        position, rotation = pose.world(bone) if bone == tree.members[0] else pose.local(bone)
        turn, shift = (seam.turn, seam.shift) if bone == tree.members[0] else (quaternion.IDENTITY, np.zeros(3))
        rotation = quaternion.continuous(rotation)
        following = quaternion.multiply(turn, rotation[:2])
        following *= np.sign(dot(following[0], rotation[-1]) + TINY)
        position = _closed(position, quaternion.rotate(turn, position[:2]) + shift, seam.lag, share, reach, turn)
        rotation = _closed(rotation, following, seam.lag, share, reach, turn)
        (pose.set_world if bone == tree.members[0] else pose.set_local)(bone, position, unit(rotation))
    _keep_feet(pose, {foot: _ankle(pose, seam, foot, ankle, share, reach) for foot, ankle in enumerate(ankles)})
    pose.remark = "kept the travel, and the planted feet"
    return pose


def _closed(
    values: Floats, following: Floats, lag: int, share: Floats, reach: int, turn: Floats, at_start: float = 0.5
) -> Floats:
    """Returns (N, K) values that lead into `following`, the next lap's first two, which `turn` has turned.

    The start of the clip takes `at_start` of the change of speed, and its end the rest.
    """
    leaving, arriving = values[-1] - values[-2], following[1] - following[0]
    gap = following[0] - values[-1] - lag * (leaving + arriving) / 2
    doubt = length(np.diff(values, 3, axis=0)).max() / 2 * lag
    closed = values + np.outer(share, gap * signals.ease(length(gap), doubt, 2 * doubt))
    kink = arriving - (closed[-1] - closed[-2])
    # A heel may strike at the seam as hard as anywhere else.
    usual = (1 + lag) * float(length(np.diff(values, 2, axis=0)).max())
    kink *= signals.ease(length(kink), usual, seams.USUAL_TIMES * usual)
    away = np.arange(len(values)) + lag / 2
    bump = away * np.maximum(1 - away / reach, 0) ** 2
    bump /= max(float(bump[1] - bump[0]), 0.5)
    back = quaternion.unrotate(turn, kink) if len(kink) == 3 else quaternion.multiply(quaternion.inverse(turn), kink)
    if len(kink) == 4 and dot(following[0], quaternion.multiply(turn, values[0])) < 0:
        back = -back
    return closed - np.outer(bump, back * at_start) - np.outer(bump[::-1], kink * (1 - at_start))


def _ankle(pose: Pose, seam: Seam, foot: int, ankle: Floats, share: Floats, reach: int) -> Floats:
    """Returns the ankle's closed path. Its gap along the ground is made up while the foot swings."""
    motion, planted = pose.subject.motion, limb_ik.planted(pose, foot)
    swinging = motion.smooth((planted < 0.5).astype(float), limb_ik.PLANTED_EDGE_S / 2)
    swinging *= np.arange(len(ankle)) >= len(ankle) - 2 * motion.samples(SPREAD_S)
    free = 1 - planted[:reach].mean() + TINY, 1 - planted[-reach:].mean() + TINY
    following = quaternion.rotate(seam.turn, ankle[:2]) + seam.shift

    def closed(shares: Floats) -> Floats:
        return _closed(ankle, following, seam.lag, shares, reach, seam.turn, float(free[0] / sum(free)))

    if swinging.sum() < motion.samples(LEAST_SWING_S):
        return closed(share)
    in_swing = (np.cumsum(swinging) - swinging[0]) / (swinging.sum() - swinging[0])
    return closed(share) + flat(closed(in_swing) - closed(share))


def _keep_feet(pose: Pose, goals: dict[int, Floats]) -> None:
    """Places the feet, and closes the small gap that the solver's smoothing opens between the clip's ends."""
    top, lag = pose.subject.body.tree.members[0], pose.subject.cached(seams.find).lag
    chains = (leg.limb.chain[leg.limb.upper : leg.limb.end + 1] for leg in pose.subject.body.legs)
    before = {bone: pose.path(bone) for chain in chains for bone in chain if bone != top}
    planting.place_feet(pose, goals, {foot: limb_ik.planted(pose, foot) for foot in goals}, np.ones(len(pose)))
    for bone, was in before.items():
        path = pose.path(bone)
        path[:, :4] *= np.sign(dot(path[0, :4], was[0, :4]))
        if lag == 0:
            change = path - was
            path = path - np.outer(np.linspace(-0.5, 0.5, len(path)), change[-1] - change[0])
        pose.set_path(bone, path)


FIX = Fix(
    id="close_loop",
    label="Close Loop",
    does="Lead the end of the clip into its start",
    method=(
        "Spreads each bone's gap over the last 2 s, and leads the two speeds at the seam to one within a quarter "
        "of a second on each side. The body keeps its travel, and a foot makes up its gap while it swings. A "
        "doubled frame is taken out, and the rest slowed to fill the time. A hitch is bridged. A walk that was cut "
        "a few frames short is better served by Make Loop, which adds them. In a hand-keyed action, it first tries "
        "giving each channel's last key the first value."
    ),
    checks=("loop_seam",),
    plan=plan,
    due_cm=lambda _subject, hit: hit.value,  # the jump across the seam lies between the last sample and the first
    is_local=False,
    takes_range=False,
)
