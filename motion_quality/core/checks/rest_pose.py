"""Faults that come of a wrong rest pose or calibration."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..anatomy import humanoid, pose_bias
from ..math import quaternion
from ..math.arrays import TINY, dot, unit
from ..measures.visibility import frame_stride
from ..subject import Subject
from .base import Check, Hit

LONGEST_STRAY_S = 0.25  # of calibration pose at an end of the clip
STRAY_TIMES = 2.5  # the jump from it, against the largest of the next few steps; both are means over the joints
STEPS_COMPARED = 6
JUMP_SHARE = 0.6  # of the way from that pose to the motion, which the jump makes within a frame of playback
RINGING_FRAMES = 3  # of playback, for which a filter may ring after the jump
SETTLED_TIMES = 3.0  # the calmest steps in that time; larger ones still ring
T_POSE_COSINE = 0.85  # between the segments of its straight arms, and between one arm and the other's opposite
A_POSE_DEG = 5.0  # from the rest pose, on every main joint but a few
UNEVEN_SHARE = 0.08  # by which two limbs may differ in length; people's differ by under 0.02
HIPS_APART_CM = 20.0
SLIGHT_LIMITS = 1.4  # a smaller bias is a note, as some people stand so


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    if subject.body.up.startswith("-") and subject.settings.up is None:
        axis = subject.body.up[-1]
        message = f"The take is upside down: its legs point along +{axis}. It is judged as if it were turned over"
        yield Hit(None, slice(0, len(subject.motion)), 0, 180.0, message, (), 0, is_fixable=False, kind="inverted")
    strays = list(_stray_frames(subject, limit))
    # An animator who eases into the rest pose at the other end uses it as the character's stance.
    is_stance = subject.profile.is_keyframed and len(strays) == 1
    if not (is_stance and _is_calibration(subject, len(subject.motion) - 1 - strays[0].worst)):
        yield from strays
    if not subject.profile.is_keyframed:  # an animator may hold a joint off on purpose
        yield from _biases(subject, limit)
    character = subject.clip.skeleton.character
    if subject.body.is_humanoid and (character is None or subject.clip.action == character.main_action):
        yield from _conventions(subject, limit)


def _biases(subject: Subject, limit: float) -> Iterator[Hit]:
    whole = slice(0, len(subject.motion))
    for bias in subject.cached(pose_bias.find):
        if bias.degrees > limit:
            is_note = bias.degrees < SLIGHT_LIMITS * limit
            # It explains odd angles, but no distance, such as that of a pop.
            hit = Hit(bias.bone, whole, whole.stop // 2, bias.degrees, bias.message, (bias.bone,), TINY, kind="bias")
            yield replace(hit, is_note=is_note)


def _conventions(subject: Subject, limit: float) -> Iterator[Hit]:
    """Notes on the skeleton itself, which playback does not show and a retarget does. One clip of a rig has them."""
    motion, body, whole = subject.motion, subject.body, slice(0, len(subject.motion))
    person, rest = subject.cached(humanoid.find), humanoid.rest_of(subject)
    if person and rest and not humanoid.stands(rest)[0] and humanoid.stands(motion).any():
        bones = [bone for bone in body.main_bones if body.tree.parents[bone] >= 0]
        size = float(np.degrees(quaternion.angle_between(rest.own_rotations[0], person.neutral)[bones].max()))
        message = f"The rest pose is no standing body: joints lie up to {size:.0f}° from it, which spoils a retarget"
        if size > pose_bias.OFF_REST_DEG + limit:
            yield Hit(None, whole, 0, size, message, (), 0, is_note=True, kind="rest")
    for pair in (body.limbs[:2], body.arms) if len(body.arms) == 2 else (body.limbs[:2],):
        if any(limb.end == len(limb.chain) for limb in pair):  # a tip's length is that of whatever the hand holds
            continue
        short, long = sorted(pair, key=lambda limb: limb.length)
        missing = (long.length - short.length) * body.scale
        # Feet that stand level on uneven legs tilt the hips, which is the angle given.
        size = float(np.degrees(np.arctan(missing / HIPS_APART_CM)))
        if short.length < (1 - UNEVEN_SHARE) * long.length and size > limit:
            message = f"This limb is {missing:.1f} cm shorter than its twin"
            yield Hit(short.root, whole, 0, size, message, (short.root,), 0, is_note=True, kind="rest")


def _stray_frames(subject: Subject, limit: float) -> Iterator[Hit]:
    motion, bones = subject.motion, _joints(subject)
    frame = frame_stride(motion.rate)
    ringing = RINGING_FRAMES * (frame - 1)
    # In stepped blocking any pose is held and left by a jump, so there the pose has to be a single frame.
    longest = min(1 if subject.blocking.any() else motion.samples(LONGEST_STRAY_S), len(motion) // 4)
    if not bones or not longest:
        return
    studied = np.arange(min(longest + ringing + STEPS_COMPARED + 1, len(motion) - longest))
    for rows in (studied, len(motion) - 1 - studied):
        own = motion.own_rotations[rows][:, bones]
        steps = np.degrees(quaternion.angle_between(own[1:], own[:-1])).mean(axis=1)
        jump = int(np.argmax(steps[:longest]))
        # Capture that was filtered afterwards slides out of the pose, and rings for a few samples.
        ends = np.arange(jump + 1, min(jump + 2 + ringing, len(steps)))
        following = np.array([steps[end : end + STEPS_COMPARED].max() for end in ends])
        count = int(ends[np.argmax(following <= SETTLED_TIMES * following.min())])
        angles = np.degrees(quaternion.angle_between(own[0], own[count]))
        size = float(angles.max())
        is_jump = steps[jump] > STRAY_TIMES * following.min() and steps[jump] * frame > JUMP_SHARE * angles.mean()
        if size > 2 * limit and is_jump and _is_calibration(subject, int(rows[0])):
            span = slice(int(rows[:count].min()), int(rows[:count].max()) + 1)
            frames = f"{'first' if rows[0] == 0 else 'last'} {'frame is' if count == 1 else f'{count} frames are'}"
            message = f"The {frames} a calibration pose, {size:.0f}° from the motion"
            yield Hit(None, span, int(rows[0]), size, message, tuple(subject.local_motion.bones), kind="stray")


def _joints(subject: Subject) -> list[int]:
    """The bones whose rotations make a pose: the spine and the limbs, or the whole body if it has no limbs."""
    body = subject.body
    bones = body.main_bones if body.arms else body.tree.members
    return [bone for bone in bones if body.tree.parents[bone] >= 0]


def _is_calibration(subject: Subject, sample: int) -> bool:
    """Whether this sample shows the rest pose or a T pose."""
    body, at, rest = subject.body, subject.motion.positions[sample], humanoid.rest_of(subject)
    if rest:
        bones = _joints(subject)
        angles = quaternion.angle_between(rest.own_rotations[0, bones], subject.motion.own_rotations[sample, bones])
        if np.percentile(np.degrees(angles), 85) < A_POSE_DEG:
            return True
    if not body.is_humanoid or len(body.arms) != 2:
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
    traits=("glitch", "customary"),
    color=(0.58, 0.4, 0.6),
    finds=(
        "A constant bias of knees, feet or shoulders, a rest pose that does not fit the motion, a stray calibration "
        "frame, a take that is upside down"
    ),
    method=(
        "A bias shows in four of five poses: straight knees that bend to the side, planted feet that are tilted "
        "against the rest pose (30 degrees more may be on tiptoe), one shoulder above the other, arms that hang "
        "inside the trunk, or a joint of the spine or an ankle that never comes within 60 degrees of its rest pose "
        "(a wrist, 85). All but the arms are notes under 1.4 times the limit, and are taken as meant in hand-made "
        "motion. A rest pose that is no standing body, and two limbs that differ by 8 % in length, are notes on one "
        "action of the rig. Those need a body that is built like a person's. On any body, a calibration frame is a T "
        "or the rest pose at an end of the clip, from which the body jumps, unless an animator eases into that pose at "
        "the other end. A take whose legs point up throughout is upside down."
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
