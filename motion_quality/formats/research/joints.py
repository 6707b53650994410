"""Joint positions without rotations, as HumanML3D has them and generators write them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ...core.data import array_clip
from ...core.data.clip import Clip
from ...core.data.errors import InputError
from ...core.math.arrays import TINY, Floats, length
from . import containers, skeletons, vectors
from .reading import MOST_WORDS, VIDEO_HZ, Entry, Reading, Take, as_array, named, numbers, rate_of, single
from .skeletons import Joints
from .stored import Array

BY_COUNT = {**skeletons.BY_COUNT, len(skeletons.KIT.names): skeletons.KIT}
USUAL_RATES = {skeletons.BODY: (20.0, "HumanML3D"), skeletons.KIT: (12.5, "KIT-ML")}
MDM_HZ = 20.0  # also of its models for actions, which have 24 joints
BODY_JOINTS = range(10, 200)  # fewer points are no body, and more are a mesh
LENGTH_KEYS = ("lengths", "length", "m_lengths", "m_length")
# An array of the right shape is a body if its legs are built like one, however badly it was generated.
RIGID_SHARE = 0.15  # by which a thigh or shin usually strays from its length; in random numbers that is 0.28
ALIKE_TIMES = 1.5  # between the longest and the shortest of them
HIP_SHARE = 0.8  # of a thigh; the hips are nearer to each other
STATISTICS_LEVELS = 3  # Mean.npy and Std.npy are looked for in the file's folder and in those above

Store = Callable[[Floats, np.ndarray], None]  # takes the joints, and which of them moved


def takes(reading: Reading, entry: Entry, name: str, array: Array, is_mdm: bool = False) -> list[Take]:
    """The motions in an array of any of the usual shapes. Unless the file `is_mdm`'s, they must look like a body."""
    found = []
    for index, sample in _samples(reading, entry, array):
        own_name = name if index is None else f"{name}/{index}".lstrip("/")
        if take := _take(reading, entry, own_name, sample, is_mdm):
            found.append(replace(take, clip=replace(take.clip, notes=(*_prompt(entry, index), *take.clip.notes))))
        elif not found:
            break
        else:
            raise InputError(f"The sample '{own_name}' is no body, unlike those before it: {reading.doubts[-1]}")
    return found


def _samples(reading: Reading, entry: Entry, array: Array) -> Iterator[tuple[int | None, Array]]:
    """Each motion as (frames, joints, 3) or (frames, features), with its place in a batch."""

    def is_motion(shape: tuple[int, ...]) -> bool:
        is_joints = len(shape) == 3 and shape[1] in BY_COUNT and shape[2] == 3
        return is_joints or (len(shape) == 2 and shape[1] in vectors.BY_WIDTH)

    shape = array.shape
    if len(shape) == 4 and shape[1] in vectors.BY_WIDTH and shape[2] == 1:
        array = array[:, :, 0].transposed(0, 2, 1)
    elif len(shape) in (3, 4) and not is_motion(shape[-3:]) and is_motion((0, *shape[-3:-1])):  # MDM has time last
        array = array.transposed(*range(len(shape) - 3), -1, -3, -2)
    is_batch = not is_motion(array.shape)
    if is_batch and not is_motion(array.shape[1:]):
        if len(shape) in (3, 4) and shape[-3] > 1 and shape[-2] in BODY_JOINTS and shape[-1] == 3:
            reading.doubts.append(f"the skeleton of its array of the shape {shape} is unknown; see the plain layout")
        return
    count, frames = array.shape[:2] if is_batch else (1, array.shape[0])
    stated = entry.array(*LENGTH_KEYS)
    lengths = stated.read().ravel() if stated and stated.size == count else None
    for at in range(count):
        if lengths is not None and not 1 <= lengths[at] < np.inf:
            raise InputError(f"The length of sample {at} is given as {lengths[at]:g}")
        sample = array[at] if is_batch else array
        yield at if is_batch else None, sample[: frames if lengths is None else int(lengths[at])]


def _prompt(entry: Entry, index: int | None) -> list[str]:
    texts = entry.get("text", "texts")
    if index is not None and (isinstance(texts, list) or (isinstance(texts, Array) and texts.shape)):
        texts = texts[index : index + 1]
    return [f"Its text is '{text[:MOST_WORDS]}'"] if isinstance(text := single(texts), str) and text else []


def _take(reading: Reading, entry: Entry, name: str, array: Array, is_mdm: bool) -> Take | None:
    features = vectors.BY_WIDTH[array.shape[1]] if len(array.shape) == 2 else None
    joints = features.joints if features else BY_COUNT[array.shape[1]]
    reading.reserve(joints.parents, array.shape[0])
    values = numbers(array)
    # Batches are padded with zeros.
    count = int(np.flatnonzero(values.any(axis=tuple(range(1, values.ndim)))).max(initial=-1)) + 1
    if count < 2:
        reading.has_single_pose = True
        return None
    array, values = array[:count], values[:count]
    usual_rate = USUAL_RATES.get(joints, (MDM_HZ, "MDM") if is_mdm else (VIDEO_HZ, "video"))
    rate, notes = rate_of(reading, entry, *usual_rate)
    if features:
        if not (found := _of_vectors(reading, name, array, values, features)):
            return None
        positions, write, more = found
    elif is_mdm or _is_body(joints, values):
        positions, write, more = values, lambda new, is_moved: array.store(new, is_moved[..., None]), ()
    else:
        reading.doubts.append(f"its array of the shape {array.shape} does not move as the joints of {joints.name} do")
        return None
    clip = array_clip.from_arrays(joints.parents, rate, None, None, positions, joints.names)

    def store(fixed: Clip) -> None:
        changes = array_clip.changes(joints.parents, clip, fixed)
        write(changes.positions, changes.is_moved)

    return Take(named(clip, name, (*notes, *more)), store)


def _of_vectors(
    reading: Reading, name: str, array: Array, rows: Floats, features: vectors.Features
) -> tuple[Floats, Store, tuple[str, ...]] | None:
    """The joints of feature vectors, which may be normalized."""
    ways = _normalizations(reading, features.width)
    fitting = (way for way in ways if _is_body(features.joints, vectors.decoded(features, rows * way[1] + way[0])))
    if not (found := next(fitting, None)):
        reading.doubts.append(
            f"its {features.width} columns give no body; if they are normalized, put Mean.npy and Std.npy beside it"
        )
        return None
    mean, spread, notes = found
    true = rows * spread + mean

    def store(joints: Floats, is_moved: np.ndarray) -> None:
        new, changes = vectors.encoded(features, true, joints, is_moved.any(axis=1))
        array.store((new - mean) / np.maximum(spread, TINY), changes[:, None])
        reading.known[name] = joints[0, 0] * [1, 0, 1]  # vectors do not say where the body starts

    return vectors.decoded(features, true) + reading.known.get(name, 0), store, notes


def _normalizations(reading: Reading, width: int) -> Iterator[tuple[Floats, Floats, tuple[str, ...]]]:
    yield np.zeros(width), np.ones(width), ()
    for folder in reading.path.absolute().parents[:STATISTICS_LEVELS]:
        for names in (("Mean.npy", "Std.npy"), ("mean.npy", "std.npy")):
            paths = [folder / name for name in names]
            if all(path.is_file() for path in paths):
                reading.needs.update(paths)
                mean, spread = (as_array(containers.opened(containers.bytes_of(path)).content) for path in paths)
                if mean and spread and mean.size == spread.size == width:
                    note = f"The vectors are normalized, and are read with {' and '.join(names)} of '{folder.name}'"
                    yield numbers(mean).ravel(), numbers(spread).ravel(), (note,)


def _is_body(joints: Joints, positions: Floats) -> bool:
    def distances(first: str, second: str) -> Floats:
        return length(positions[:, joints.names.index(first)] - positions[:, joints.names.index(second)])

    links = [(f"{side}_knee", f"{side}_{end}") for side in ("left", "right") for end in ("hip", "ankle")]
    sizes = np.stack([distances(*link) for link in (*links, ("left_hip", "right_hip"))], axis=1)
    if not len(sizes := sizes[np.isfinite(sizes).all(axis=1)]):
        return False
    *legs, hips = usual = np.median(sizes, axis=0)
    is_rigid = (np.median(np.abs(sizes - usual), axis=0) < RIGID_SHARE * usual)[:-1].all()
    return bool(is_rigid and max(legs) < ALIKE_TIMES * min(legs) and hips < HIP_SHARE * min(legs))
