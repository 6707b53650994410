"""The example's walk in the layouts of research files, and writers for containers whose libraries we do not need."""

import io
import pickle
import struct
import sys
import types
import zipfile
from collections import OrderedDict
from contextlib import contextmanager
from unittest import mock

import numpy as np

from example import defects, gait
from motion_quality import api
from motion_quality.batch import native
from motion_quality.core.math import quaternion
from motion_quality.formats.research import skeletons

PARENTS = (-1, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 9, 12, 13, 14, 16, 17, 18, 19)
NAMES = skeletons.BODY.names
OFFSETS = skeletons.average_offsets(skeletons.BODY)
PELVIS = np.array([0, -0.22, 0.03])
TO_Y_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
LEGS_SHARE = 0.92  # of the example's
_DRIVEN = {0: "Hips", 1: "Thigh.L", 2: "Thigh.R", 3: "Spine", 4: "Shin.L", 5: "Shin.R", 7: "Foot.L", 8: "Foot.R"}
_DRIVEN |= {9: "Chest", 10: "Toe.L", 11: "Toe.R", 12: "Neck", 15: "Head"}


def smpl_walk(rate=30, seconds=3, slide=0.0, size=1.0):
    """The (N, 22, 3) poses and (N, 3) translation of a walk with Y up. The left foot slides so many meters once."""
    walk = gait.walk(rate, seconds, {"L": defects.slide("L", 1, slide)} if slide else None)
    poses = np.zeros((len(walk.root), 22, 3))
    for joint, name in _DRIVEN.items():
        poses[:, joint] = quaternion.to_rotation_vector(walk.turns[:, gait.NAMES.index(name)]) @ TO_Y_UP.T
    swing = 0.2 * np.sin(2 * np.pi * walk.times / gait.CYCLE_S)
    poses[:, 16, 2], poses[:, 17, 2], poses[:, 18, 1], poses[:, 19, 1] = -1.2, 1.2, -0.5 - swing, 0.5 - swing
    return poses, size * (LEGS_SHARE * walk.root @ TO_Y_UP.T + [0, 0.05, 0]) - PELVIS


def matrices(poses):
    """Rodrigues' formula."""
    angles = np.linalg.norm(poses, axis=-1)[..., None, None]
    cross = np.cross(np.eye(3), poses[..., None, :]) / np.maximum(angles, 1e-12)
    return np.eye(3) + np.sin(angles) * cross + (1 - np.cos(angles)) * cross @ cross


def joints_of(poses, trans, offsets=OFFSETS, pelvis=PELVIS):
    local = matrices(np.reshape(poses, (len(poses), -1, 3)))
    world, joints = [local[:, 0]], [trans + pelvis]
    for joint, parent in list(enumerate(PARENTS))[1:]:
        joints.append(joints[parent] + world[parent] @ offsets[joint])
        world.append(world[parent] @ local[:, joint])
    return np.stack(joints, axis=1)


def padded(poses, joints):
    return np.pad(poses, ((0, 0), (0, joints - 22), (0, 0))).reshape(len(poses), -1)


def vectors_of(joints):
    """HumanML3D's columns for a root that turns steadily. Those that hold no position are zero."""
    rows, turn = np.zeros((len(joints), 263)), 0.01
    headings = matrices(np.outer(2 * turn * np.arange(len(joints)), [0, 1, 0]))
    rows[:, 0], rows[:, 3] = turn, joints[:, 0, 1]
    rows[:-1, 1:3] = np.einsum("nij,nj->ni", headings[1:], np.diff(joints[:, 0], axis=0))[:, [0, 2]]
    seen = np.einsum("nij,nkj->nki", headings, joints[:, 1:] - joints[:, :1] * [1, 0, 1])
    rows[:, 4:67] = seen.reshape(len(rows), -1)
    return rows


def clips_in(path, **settings):
    return native.read(path, api.Settings(**settings)).clips


def joints_in(clip):
    return clip.positions[:, [clip.skeleton.names.index(name) for name in NAMES]]


def slide_cm(joints, rate):
    """How far the left ankle moves while the foot lies flat in its second stance."""
    start = gait.strike("L", 1)
    first, last = (round((start + share * gait.CYCLE_S) * rate) for share in (gait.FLAT + 0.02, gait.HEEL_OFF - 0.02))
    return 100 * np.linalg.norm(np.ptp(joints[first : last + 1, 7, ::2], axis=0))


@contextmanager
def library(path):
    """A class that pickles under the name of one that is not installed."""
    module, _, name = path.rpartition(".")
    kind, parts = type(name, (), {"__module__": module}), module.split(".")
    stubs = {own: types.ModuleType(own) for own in (".".join(parts[: at + 1]) for at in range(len(parts)))}
    with mock.patch.dict(sys.modules, {own: stub for own, stub in stubs.items() if own not in sys.modules}):
        setattr(sys.modules[module], name, kind)
        yield kind


def torch_bytes(content, is_zip=True):
    """As `torch.save` writes float32 tensors, of which every array becomes one. Each is stored transposed."""
    storages = []
    with library("torch._utils._rebuild_tensor_v2") as rebuild, library("torch.FloatStorage") as storage:

        class Pickler(pickle.Pickler):
            def persistent_id(self, value):
                if isinstance(value, bytearray):
                    storages.append(bytes(value))
                    return "storage", storage, str(len(storages) - 1), "cuda:0", len(value) // 4
                return None

            def reducer_override(self, value):
                if not isinstance(value, np.ndarray):
                    return NotImplemented
                own = np.asfortranarray(value, "<f4")
                steps = tuple(step // 4 for step in own.strides)
                return rebuild, (bytearray(4) + own.tobytes("F"), 1, own.shape, steps, False, OrderedDict())

        Pickler(main := io.BytesIO(), 2).dump(content)
    if not is_zip:
        head = b"".join(pickle.dumps(each, 2) for each in (0x1950A86A20F9469CFC6C, 1001, {}))
        keys = pickle.dumps([str(at) for at in range(len(storages))], 2)
        return head + main.getvalue() + keys + b"".join(struct.pack("<Q", len(each) // 4) + each for each in storages)
    with zipfile.ZipFile(result := io.BytesIO(), "w") as archive:
        archive.writestr("results/data.pkl", main.getvalue())
        for at, each in enumerate(storages):
            archive.writestr(f"results/data/{at}", each)
    return result.getvalue()


def joblib_bytes(content):
    """As `joblib.dump` writes arrays: each after the record of it, in the midst of the pickle."""
    with library("joblib.numpy_pickle.NumpyArrayWrapper") as wrapper:

        class Pickler(pickle._Pickler):
            def save(self, value, *_):
                if not isinstance(value, np.ndarray):
                    return super().save(value)
                record = wrapper()
                vars(record).update(shape=value.shape, order="C", dtype=value.dtype, numpy_array_alignment_bytes=16)
                super().save(record)
                return self.write(b"\x02\xff\xff" + value.tobytes())

        Pickler(result := io.BytesIO(), 3).dump(content)
    return result.getvalue()
