"""The rest joints of a body, from the user's own SMPL, SMPL-H or SMPL-X model."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ...core.data.errors import InputError
from ...core.math.arrays import Floats
from . import containers, skeletons, stored
from .pickles import Record, resolved
from .reading import as_array
from .skeletons import Joints

PARTS = ("v_template", "shapedirs", "J_regressor")
MOST_SHAPES = 300  # SMPL-X has its expressions after these
SHAPES_OF_SMALL_X = 10  # and after these in its first release


@dataclass(frozen=True, eq=False)
class BodyModel:
    family: Joints
    mean: Floats  # (J, 3)
    shapes: Floats  # (J, 3, S) how each shape coefficient moves the joints

    def joints(self, betas: Floats) -> dict[str, Floats]:
        count = min(len(betas), self.shapes.shape[2])
        return dict(zip(self.family.names, self.mean + self.shapes[..., :count] @ betas[:count], strict=True))


def chosen(given: Path, family: Joints, gender: str) -> Path:
    """Returns the model's file. In a folder, it is the one whose path names this family and gender."""
    if not given.is_dir():
        return given
    # SMPL and SMPL-H are one body, and where no more than that is known of a motion, either serves.
    kin = {skeletons.SMPL_X: ["x"], skeletons.SMPL_H: ["h", ""]}.get(family, ["", "h"])
    found = []
    for path in sorted(file for suffix in ("npz", "pkl") for file in given.rglob(f"*.{suffix}")):
        words = "/".join((given.name, *path.relative_to(given).parts)).lower()
        kinds = re.findall(r"(?<![a-z])smpl[-_+]?([hx](?![a-z]))?", words) or kin[:1]
        genders = re.findall(r"female|male|neutral|(?<=model_)[fm](?=_)", words)
        if kinds[-1] in kin and genders and genders[-1][0] == gender[0] and "dmpl" not in words:
            found.append((kin.index(kinds[-1]), path))
    if not found:
        raise InputError(f"The folder {given} has no {gender} {family.name} model; name the file with --body-model")
    return min(found, key=lambda candidate: candidate[0])[1]


def load(path: Path) -> BodyModel:
    try:
        status = path.stat()
        return _load(path, status.st_mtime_ns, status.st_size)
    except OSError as error:
        raise InputError(f"The body model {path} cannot be read: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"The body model {path.name}: {error}") from error


@lru_cache(maxsize=8)
def _load(path: Path, *_version: int) -> BodyModel:
    content = resolved(containers.opened(containers.bytes_of(path)).content)
    with containers.reading():
        if missing := [key for key in PARTS if not hasattr(content, "keys") or key not in content]:
            raise InputError(f"It has no '{missing[0]}', so it is no SMPL, SMPL-H or SMPL-X model")
        template, directions, regressor = (_dense(content[key]) for key in PARTS)
        family = skeletons.BY_COUNT.get(len(regressor))
        if not family or template.shape != (regressor.shape[1], 3) or directions.shape[:-1] != template.shape:
            raise InputError("Its arrays are not shaped as those of SMPL, SMPL-H or SMPL-X")
        is_small_x = family is skeletons.SMPL_X and directions.shape[2] < MOST_SHAPES
        directions = directions[..., : SHAPES_OF_SMALL_X if is_small_x else MOST_SHAPES]
        return BodyModel(family, regressor @ template, np.tensordot(regressor, directions, 1))


def _dense(value: Any) -> Floats:
    """Reads an array, a chumpy array or a scipy sparse matrix as a dense array."""
    if array := as_array(value := resolved(value)):
        return array.read()
    if not isinstance(value, Record):
        raise InputError("One of its parts is no array")
    state = value.state
    if value.name == "chumpy.ch.Ch":
        return _dense(state["x"])
    if value.name == "chumpy.reordering.Select":
        return _dense(state["a"]).ravel()[_dense(state["idxs"]).astype(int)].reshape(state["preferred_shape"])
    rows, columns = (int(_dense(size)) if as_array(resolved(size)) else int(size) for size in state["_shape"])
    stored.refuse_beyond(8 * rows * columns)
    data, result = _dense(state["data"]), np.zeros((rows, columns))
    if ".coo_" in value.name:
        index = [_dense(axis).astype(int) for axis in state.get("coords") or (state["row"], state["col"])]
    else:
        outer = np.searchsorted(_dense(state["indptr"]), np.arange(len(data)), side="right") - 1
        index = [outer, _dense(state["indices"]).astype(int)][:: 1 if ".csr_" in value.name else -1]
    np.add.at(result, tuple(index), data)
    return result
