"""Faults that come of a wrong rest pose or calibration."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..anatomy import humanoid as builds
from ..anatomy import pose_bias
from ..math import quaternion
from ..math.arrays import TINY, dot, unit
from ..measures.visibility import frame_stride
from ..subject import Subject
from .base import Check, Hit, need_person

LONGEST_STRAY_S = 0.25  # of calibration pose at an end of the clip
STRAY_TIMES = 4.0  # the jump from it, against the largest of the next few steps
STEPS_COMPARED = 6
JUMP_SHARE = 0.6  # of the way from that pose to the motion, which the jump makes within a frame of playback
RINGING_FRAMES = 3  # of playback, for which a filter may ring after the jump
SETTLED_TIMES = 3.0  # the calmest steps in that time; larger ones still ring
T_POSE_COSINE = 0.85  # between the segments of its straight arms, and between one arm and the other's opposite
A_POSE_DEG = 5.0  # from the rest pose, on every main joint but a few
UNEVEN_SHARE = 0.08  # by which two limbs may differ in length; people's differ by under 0.02


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    need_person(subject)
    motion, body, whole = subject.motion, subject.body, slice(0, len(subject.motion))
    yield from _stray_frames(subject, limit)
    for bias in subject.cached(pose_bias.find):
        if bias.degrees > limit:  # it explains odd angles, but no distance, such as that of a pop
            yield Hit(bias.bone, whole, whole.stop // 2, bias.degrees, bias.message, (bias.bone,), TINY, kind="bias")
    build, rest = subject.cached(builds.find), builds.rest_of(subject)
    if build and rest and not build.rest and builds.stands(motion).any():
        bones = [bone for bone in body.main_bones if body.tree.parents[bone] >= 0]
        size = float(np.degrees(quaternion.angle_between(rest.own_rotations[0], build.neutral)[bones].max()))
        message = f"The rest pose is no standing body: joints lie up to {size:.0f}° from it, which spoils a retarget"
        if size > pose_bias.OFF_REST_DEG + limit:  # a convention of the file, which playback does not show
            yield Hit(None, whole, 0, size, message, (), 0, is_note=True, kind="rest")
    for pair in (body.limbs[:2], body.arms) if len(body.arms) == 2 else (body.limbs[:2],):
        short, long = sorted(pair, key=lambda limb: limb.length)
        # Feet that stand level on uneven legs tilt the hips, which is the angle given.
        size = float(np.degrees(np.arctan((long.length - short.length) * body.scale / 20)))
        if short.length < (1 - UNEVEN_SHARE) * long.length and size > limit:
            message = f"This limb is {(long.length - short.length) * body.scale:.1f} cm shorter than its twin"
            yield Hit(short.root, whole, 0, size, message, (short.root,), 0, kind="rest")


def _stray_frames(subject: Subject, limit: float) -> Iterator[Hit]:
    motion, bones = subject.motion, list(subject.body.main_bones)
    longest = motion.samples(LONGEST_STRAY_S)
    frame = frame_stride(motion.rate)
    ringing = RINGING_FRAMES * (frame - 1)
    studied = np.arange(longest + ringing + STEPS_COMPARED + 1)
    if len(motion) < longest + len(studied) or subject.blocking.any():
        return
    for rows in (studied, len(motion) - 1 - studied):
        own = motion.own_rotations[rows][:, bones]
        steps = np.degrees(quaternion.angle_between(own[1:], own[:-1])).max(axis=1)
        jump = int(np.argmax(steps[:longest]))
        # Capture that was filtered afterwards slides out of the pose, and rings for a few samples.
        ends = np.arange(jump + 1, jump + 2 + ringing)
        following = np.array([steps[end : end + STEPS_COMPARED].max() for end in ends])
        count = int(ends[np.argmax(following <= SETTLED_TIMES * following.min())])
        size = float(np.degrees(quaternion.angle_between(own[0], own[count])).max())
        is_jump = steps[jump] > STRAY_TIMES * following.min() and steps[jump] * frame > JUMP_SHARE * size
        if size > 2 * limit and is_jump and _is_calibration(subject, int(rows[0])):
            span = slice(int(rows[:count].min()), int(rows[:count].max()) + 1)
            frames = f"{'first' if rows[0] == 0 else 'last'} {'frame is' if count == 1 else f'{count} frames are'}"
            message = f"The {frames} a calibration pose, {size:.0f}° from the motion"
            yield Hit(None, span, int(rows[0]), size, message, tuple(subject.local_motion.bones), kind="stray")


def _is_calibration(subject: Subject, sample: int) -> bool:
    """The rest pose, or a T."""
    body, at, rest = subject.body, subject.motion.positions[sample], builds.rest_of(subject)
    if rest:
        bones = [bone for bone in body.main_bones if body.tree.parents[bone] >= 0]
        angles = quaternion.angle_between(rest.own_rotations[0, bones], subject.motion.own_rotations[sample, bones])
        if np.percentile(np.degrees(angles), 85) < A_POSE_DEG:
            return True
    if len(body.arms) != 2:
        return False
    arms = unit(np.diff([at[[arm.root, arm.chain[arm.middle], arm.end_bone]] for arm in body.arms], axis=1))
    return bool(dot(arms[:, 0], arms[:, 1]).min() > T_POSE_COSINE and -arms[0, 0] @ arms[1, 0] > T_POSE_COSINE)


def measure(subject: Subject, hit: Hit) -> float:
    if hit.kind == "stray":
        return max((each.value for each in _stray_frames(subject, 0) if each.span == hit.span), default=0.0)
    return max((bias.degrees for bias in subject.cached(pose_bias.find) if bias.bone in hit.bones), default=0.0)


CHECK = Check(
    id="rest_pose",
    label="Rest Pose",
    group="Pose",
    color=(0.58, 0.4, 0.6),
    finds=(
        "A constant bias of knees, feet or shoulders, a rest pose that does not fit the motion, a stray calibration "
        "frame"
    ),
    method=(
        "A bias shows in four of five poses: straight knees that bend to the side, planted feet that are tilted "
        "against the rest pose (30 degrees more may be on tiptoe), or one shoulder above the other. The rest pose "
        "does not fit if it is no standing body, if a joint of the spine, a wrist or an ankle never comes within 60 "
        "degrees of it, or if two limbs differ by 8 % in length. A calibration frame is a T or the rest pose at an "
        "end of the clip, from which the body jumps."
    ),
    false_alarms="Bow legs, a limp, ballet, and a load on one shoulder.",
    advice="Remove the bias or the frame. A rest pose that is no body has to be set anew before a retarget.",
    unit="°",
    limit=10.0,
    limit_reason="People's knees and feet stand up to about 8 degrees off true.",
    error_at=float("inf"),
    detect=detect,
    measure=measure,
    describes_recording=True,
    is_local_in_time=False,
)
