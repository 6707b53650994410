"""Poses of SMPL, SMPL-H and SMPL-X: each joint's rotation on its parent, and the body's translation."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, replace

import numpy as np

from ...core.data import array_clip
from ...core.data.clip import POSES_STUDIED, Clip
from ...core.data.errors import InputError
from ...core.math import quaternion
from ...core.math.arrays import Floats, Mask, length, unit
from . import proportions, skeletons
from .joints import BODY_JOINTS
from .reading import VIDEO_HZ, Entry, Reading, Take, as_array, named, numbers, rate_of, single
from .skeletons import BODY, SMPL, SMPL_H, SMPL_X, Joints
from .stored import Array

WHOLE_KEYS = ("poses", "smpl_poses", "pose_world", "pose", "fullpose", "pose_aa", "bodyPose")
TRAVEL_KEYS = ("trans_world", "trans", "transl", "smpl_trans", "bodyTranslation", "root_trans", "trans_orig")
JOINT_KEYS = ("joints", "joints3d", "joints_3d", "Jtr", "jointPositions", "joint_positions", "smpl_joints")
SHAPE_KEYS = ("betas", "shapeParameters", "smpl_betas", "beta")
_FACE, _HANDS = SMPL_X.names[22:25], SMPL_X.names[25:]
# The keys that hold some of the joints, with the sets of joints that each may hold.
PART_KEYS = {
    ("root_orient", "global_orient"): [BODY.names[:1]],
    ("pose_body", "body_pose"): [BODY.names[1:], SMPL.names[1:]],
    ("pose_hand",): [_HANDS],
    ("left_hand_pose", "leftHandPose"): [_HANDS[:15]],
    ("right_hand_pose", "rightHandPose"): [_HANDS[15:]],
    ("headPose",): [_FACE],
    ("pose_jaw", "jaw_pose"): [_FACE[:1]],
    ("pose_eye",): [_FACE[1:]],
    ("leye_pose",): [_FACE[1:2]],
    ("reye_pose",): [_FACE[2:]],
}
POSE_KEYS = (*WHOLE_KEYS, *TRAVEL_KEYS, *JOINT_KEYS, *(key for keys in PART_KEYS for key in keys))
CODEC_FAMILIES: dict[object, Joints] = {0: SMPL, 1: SMPL_H}  # the later models with these joints are built like SMPL-X
MODEL_KEYS = ("surface_model_type", "model_type", "smpl_type")
MODEL_NAMES = {"smpl": SMPL, "smplh": SMPL_H, "smplx": SMPL_X}
FACE_KEYS = ("expression", "expr", "expressionParameters", "jaw_pose", "pose_jaw")  # only SMPL-X has a face
SAME_JOINT_M = 0.25  # a stored joint stays this near to one of ours: a fingertip, on a body of another size
UNMOVED_M = 1e-6
SAME_VALUE = 2e-3  # radians or meters by which two keys that repeat each other may differ; a half float's rounding
CODEC_GENDERS: dict[object, str] = {1: "male", 2: "female"}
GVHMR_KEY = "smpl_params_global"
AIST_HZ = 60.0
MOTION_X_WIDTH = 322
MOTION_X = {"root_orient": (0, 3), "pose_body": (3, 66), "pose_hand": (66, 156), "pose_jaw": (156, 159)}
MOTION_X |= {"trans": (309, 312), "betas": (312, 322)}
SHAPED = 0.5  # the length of a body's shape coefficients, under which it is the average one
UPRIGHT_COSINE = 0.7
LYING_M = (-0.15, 0.7)  # all joints of a body that lies on the floor are between these heights
LYING_PELVIS_M = 0.06  # and its pelvis is above this one


@dataclass(frozen=True, eq=False)
class _Part:
    """An array with the rotations of some joints, as axis times angle or as matrices."""

    array: Array
    names: tuple[str, ...]
    is_matrix: bool

    def columns(self, joints: Joints) -> list[int]:
        return [joints.names.index(name) for name in self.names]

    def read(self) -> Floats:
        """(N, joints, 3)"""
        values = numbers(self.array)
        if self.is_matrix:
            return quaternion.to_rotation_vector(quaternion.from_matrix(values.reshape(len(values), -1, 3, 3)))
        return values.reshape(len(values), -1, 3)

    def store(self, turns: Floats, where: Mask) -> None:
        if self.is_matrix:
            self.array.store(quaternion.to_matrix(turns), where[..., None, None])
            return
        # Of the vectors that give one rotation, the one nearest to the old keeps the curves continuous.
        short, old = quaternion.to_rotation_vector(turns), np.nan_to_num(self.read())
        laps = np.round((np.sum(old * unit(short), axis=-1) - length(short)) / math.tau)
        self.array.store(short + unit(short) * (laps * math.tau)[..., None], where[..., None])


def motion_x(reading: Reading, entry: Entry, name: str, array: Array) -> list[Take]:
    """Motion-X keeps the parts of SMPL-X side by side in one array."""
    if len(array.shape) != 2 or array.shape[1] != MOTION_X_WIDTH:
        return []
    return takes(reading, Entry(name, {key: array[:, slice(*columns)] for key, columns in MOTION_X.items()}, entry))


def takes(reading: Reading, entry: Entry) -> list[Take]:
    if not (parts := _parts(reading, entry)):
        if entry.key("smplVersion") and entry.key("bodyPose") and not reading.has_single_pose:
            raise InputError("The file is for a model such as SKEL or SMPL++, whose joints are not those of SMPL")
        return []
    count = parts[0].array.shape[0]
    # SMPL has no fingers, and the others lack its hand joints. The key that counts first decides.
    has_hands = any(SMPL.names[-1] in part.names for part in parts) and _HANDS[0] not in parts[0].names
    parts = [part for part in parts if set(part.names) <= set((SMPL if has_hands else SMPL_X).names)]
    held = {name for part in parts for name in part.names}
    layout = next((joints for joints in (BODY, SMPL, SMPL_H) if held <= set(joints.names)), SMPL_X)
    is_from_video = entry.name.endswith(GVHMR_KEY) or entry.key("trans_world") is not None  # the second is WHAM's
    reading.reserve((joints := skeletons.subset(layout, held)).parents, count)
    vectors = np.empty((count, len(joints.names), 3))
    for part in reversed(parts):
        vectors[:, part.columns(joints)] = part.read()
    moving, scaling = _travel(entry, count)
    travel = numbers(moving).reshape(count, 3) / scaling if moving else np.zeros((count, 3))

    is_aist = entry.key("smpl_scaling") is not None
    rate, notes = rate_of(reading, entry, *((AIST_HZ, "AIST++") if is_aist else (VIDEO_HZ, "video")))
    gender, betas = _gender(entry), _betas(entry)
    family = _family(entry, layout, parts[0])
    if reading.settings.body_model:
        body = proportions.of_model(reading, joints, family or layout, gender, betas)
    else:
        if entry.name not in reading.known:
            # Generators use the average body, and there a stride that does not fit it is a true defect.
            size = proportions.size_shown(gender, vectors, travel, rate) if np.linalg.norm(betas) > SHAPED else 1.0
            reading.known[entry.name] = size, family or proportions.family_shown(gender, size, vectors, travel)
        size, guessed_family = reading.known[entry.name]
        body = proportions.guessed(joints, guessed_family, gender, size)
        if not family and guessed_family is SMPL_X:
            notes += ("The file does not name its model; it stands on the floor as SMPL-X, so that is guessed",)
    if not moving:
        notes += ("The file holds no translation, so the body stays in one place",)

    turns, pelvis = quaternion.from_rotation_vector(vectors), body.offsets[0]
    clip = array_clip.from_arrays(joints.parents, rate, body.offsets, turns, travel + pelvis, joints.names)
    clip = array_clip.rigid_below(clip, 1 if moving else 0)
    skeleton = replace(clip.skeleton, tips=body.tips[array_clip.order_of(joints.parents)])
    clip = replace(clip, skeleton=skeleton, usual_up=_usual_up(entry, clip), drifts=is_from_video)

    def store(fixed: Clip) -> None:
        changes = array_clip.changes(joints.parents, clip, fixed)
        assert changes.rotations is not None
        # A key takes the fix only where it repeated the pose. WHAM's `pose` has the camera's view of the root.
        for part in parts:
            columns = part.columns(joints)
            repeats = _is_same(quaternion.from_rotation_vector(part.read()), turns[:, columns]).all(axis=0)
            part.store(changes.rotations[:, columns], changes.is_turned[:, columns] & repeats)
        for array in _arrays(entry, TRAVEL_KEYS) if moving else ():
            if array.size == travel.size and np.allclose(
                numbers(array).reshape(count, 3) / scaling, travel, SAME_VALUE, SAME_VALUE, equal_nan=True
            ):
                array.store((changes.positions - pelvis) * scaling, changes.is_moved[:, None])
        for array in _arrays(entry, JOINT_KEYS):
            _carry_joints(array, clip, fixed)

    return [Take(named(clip, entry.name, (*notes, body.note)), store)]


def _carry_joints(array: Array, original: Clip, fixed: Clip) -> None:
    """Moves stored joint positions along with the bones nearest to them, if they repeat the pose in the same space."""
    count = len(original.frames)
    if array.shape[:1] != (count,) or array.size % (3 * count) or not 0 < array.size <= 3 * count * BODY_JOINTS.stop:
        return
    points = numbers(array).reshape(count, -1, 3)
    rows = slice(None, None, count // POSES_STUDIED + 1)
    distances = np.nan_to_num(length(points[rows, :, None] - original.positions[rows, None]), nan=np.inf)
    distances = np.median(distances, axis=0)  # (points, bones)
    if distances.min(axis=1).max() < SAME_JOINT_M:
        nearest = distances.argmin(axis=1)
        local = quaternion.unrotate(original.rotations[:, nearest], points - original.positions[:, nearest])
        carried = fixed.positions[:, nearest] + quaternion.rotate(fixed.rotations[:, nearest], local)
        array.store(carried, (length(carried - points) > UNMOVED_M)[..., None])


def _is_same(first: Floats, second: Floats) -> Mask:
    """Which rotations are the same. Two that are not numbers count as the same."""
    return ~(quaternion.angle_between(first, second) > 2 * SAME_VALUE)


def _family(entry: Entry, layout: Joints, main: _Part) -> Joints | None:
    """The model that the motion is for, which sets the height of the pelvis. None if the file does not tell."""
    if (version := single(entry.get("smplVersion"))) is not None:
        return CODEC_FAMILIES.get(version, SMPL_X)
    if stated := MODEL_NAMES.get(re.sub(r"[\W_]", "", str(single(entry.inherited(*MODEL_KEYS))).lower())[:5]):
        return stated
    if entry.name.endswith(GVHMR_KEY) or (layout is not SMPL and entry.key(*FACE_KEYS)):
        return SMPL_X
    # SMPL-X is often saved without its face, or with the body alone.
    return layout if layout in (SMPL, SMPL_X) or main.names == SMPL_H.names else None


def _arrays(entry: Entry, keys: tuple[str, ...]) -> list[Array]:
    return [array for key in keys if (array := entry.array(key))]


def _part(array: Array, choices: list[tuple[str, ...]]) -> _Part | None:
    """The array as the rotations of whichever of these sets of joints its shape fits. It may be a batch of one."""
    for frames in (array, array[0]) if len(array.shape) > 2 and array.shape[0] == 1 else (array,):
        for names in choices:
            count, shape = len(names), frames.shape[1:]
            is_matrix = shape == (count, 3, 3) or (count == 1 and shape == (3, 3))
            if is_matrix or shape in ((3 * count,), (count, 3)):
                return _Part(frames, names, is_matrix)
    return None


def _parts(reading: Reading, entry: Entry) -> list[_Part]:
    """Returns all arrays of rotations, in order of precedence, or [] unless they cover a body over time."""
    table = {WHOLE_KEYS: [joints.names for joints in skeletons.BY_COUNT.values()], **PART_KEYS}
    found = (_part(array, choices) for keys, choices in table.items() for array in _arrays(entry, keys))
    parts = [part for part in found if part]
    if not {name for part in parts for name in part.names} >= set(BODY.names):
        key = entry.key(*WHOLE_KEYS, "pose_body", "body_pose")
        if key and (array := entry.array(key)) and entry.key(*TRAVEL_KEYS, "smplVersion"):
            if len(array.shape) < 2 or math.prod(array.shape[:-1]) == 1 or array.shape == (len(BODY.names), 3):
                reading.has_single_pose = True
            else:
                reading.doubts.append(f"'{key}' has the shape {array.shape}, which is not SMPL's")
        return []
    count = parts[0].array.shape[0]
    if count < 2:
        reading.has_single_pose = True
        return []
    parts = [part for part in parts if part.array.shape[0] == count]  # a hand may have one pose for the whole take
    if not {name for part in parts for name in part.names} >= set(BODY.names):
        raise InputError("The rotations of the root and of the body differ in their number of frames")
    return parts


def _travel(entry: Entry, count: int) -> tuple[Array | None, float]:
    """The array of translations, and what it is divided by for meters."""
    if entry.get(*TRAVEL_KEYS) is None:
        return None, 1.0
    array = entry.array(*TRAVEL_KEYS)
    if not array or [size for size in array.shape if size != 1] != [count, 3]:
        found = f"has the shape {array.shape}" if array else "holds no numbers"
        raise InputError(f"'{entry.key(*TRAVEL_KEYS)}' {found}, and the poses need ({count}, 3)")
    scaling = single(entry.get("smpl_scaling")) if entry.key("smpl_scaling") else 1.0
    if not isinstance(scaling, int | float) or not 1e-6 < scaling < 1e6:
        raise InputError("'smpl_scaling' must be one number above zero")
    return array, scaling


def _gender(entry: Entry) -> str:
    value = single(entry.inherited("gender"))
    if not isinstance(value, str):
        return CODEC_GENDERS.get(value, "neutral") if entry.key("smplVersion") else "neutral"
    # Some converters saved the text of bytes, as "b'male'".
    return {"m": "male", "f": "female"}.get(value.strip().lower().removeprefix("b'")[:1], "neutral")


def _betas(entry: Entry) -> Floats:
    if not (array := as_array(entry.inherited(*SHAPE_KEYS))) or not array.shape or not array.size:
        return np.zeros(0)
    return np.median(np.nan_to_num(numbers(array)).reshape(-1, array.shape[-1]), axis=0)


def _usual_up(entry: Entry, clip: Clip) -> str:
    """Returns the likely up axis. AMASS has Z up and the others Y, but many write Y up under AMASS's keys."""
    if not entry.key("poses", "pose_aa", "pose_body") or not entry.key("trans", "trans_orig"):
        return "Y"
    is_along_y = quaternion.rotate(clip.rotations[:, 0], np.array([0.0, 1.0, 0.0]))[:, 1].mean() > UPRIGHT_COSINE
    low, high = np.percentile(clip.positions[..., 2], (1, 99))
    lies = LYING_M[0] < low and high < LYING_M[1] and clip.positions[:, 0, 2].min() > LYING_PELVIS_M
    return "Y" if is_along_y and not lies else "Z"
