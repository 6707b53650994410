"""Compares a clip that Blender imported with the nodes of the file itself, and carries a fix over to them."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from ..core.data.clip import Clip
from ..core.data.curves.model import INVALID
from ..core.data.errors import InputError
from ..core.math import kinematics, rigid, spans
from ..core.math.arrays import TINY, Floats, length
from .animated import Animation, File, Move
from .gltf.animation import Animation as GltfAnimation

POSES_COMPARED = 16  # spread over the clip
SAME_POSE_SHARE = 0.005  # of the skeleton's size; the file's joints and Blender's agree this well


@dataclass(frozen=True)
class Origin:
    """Where in its file an imported clip comes from."""

    animation: int
    nodes: Mapping[str, int]  # by bone name; a bone that the importer made up has none
    first_frame: float  # the frame that the importer gives to the time zero

    def times(self, clip: Clip) -> Floats:
        """The file's seconds at the clip's samples."""
        return (clip.frames - self.first_frame) / clip.fps

    def bone_nodes(self, clip: Clip) -> dict[int, int]:
        return {bone: self.nodes[name] for bone, name in enumerate(clip.skeleton.names) if name in self.nodes}


def require_same_poses(file: File, origin: Origin, clip: Clip) -> None:
    """Raises InputError unless the imported clip has its joints where the file's own curves put them."""
    if origin.nodes:
        _to_blender(file, origin, clip)


def transfer(file: File, origin: Origin, before: Clip, after: Clip, leg_length: float) -> set[int]:
    """Returns the nodes whose curves it changed. Raises InputError, after which the file may be half changed."""
    was, now = ((clip.positions, clip.rotations) for clip in (before, after))
    shifts, turns = rigid.own_changes(before.skeleton.parents, was, now)
    changed = rigid.changed((shifts, turns), before.positions, leg_length)
    animation, times, nodes = file.animations()[origin.animation], origin.times(before), origin.bone_nodes(before)
    to_blender = _to_blender(file, origin, before)
    mended = set(before.faults) - set(after.faults)
    invalid = {fault.bone for fault in mended if fault.kind in INVALID}
    bridged = {origin.nodes[name] for name in invalid if name and name in origin.nodes}
    if None in invalid:  # the armature object itself
        bridged.update(kinematics.lineage(file.parents, next(iter(nodes.values())))[1:])
    # Children first, since a writer may look at what was invalid in the parent.
    for node in sorted(bridged, key=lambda node: -len(kinematics.lineage(file.parents, node))):
        animation.bridge_invalid(node)
    worlds, moves = _Worlds(file, animation, times), {}
    for bone, (is_turned, is_shifted) in changed.items():
        if bone not in nodes:
            raise InputError(f"The file has no node for the bone '{before.skeleton.names[bone]}'")
        node, above = nodes[bone], worlds.of([file.parents[nodes[bone]]])[:, 0]
        in_file = np.linalg.inv(to_blender) @ rigid.matrices(shifts[:, bone], turns[:, bone]) @ to_blender
        shift, turn = rigid.seen_in(above, in_file, animation.transforms([node], times)[0, :, :3, 3])
        sizes = np.maximum(length(turns[:, bone, 1:]), length(shifts[:, bone]) / leg_length)
        own_length = leg_length / max(float(np.median(length((to_blender @ above)[:, :3, 0]))), TINY)
        moves[node] = Move(
            times, shift if is_shifted else None, turn if is_turned else None, sizes > rigid.UNCHANGED / 100, own_length
        )
    for node, move in moves.items():
        animation.move(node, move)
    rounded = set(nodes.values()) if any(fault.kind == "straight" for fault in mended) else set()
    for node in sorted(rounded):
        animation.round_off(node, 1 / before.sample_rate, before.fps)
    keyed = [found for found in before.unkeyed if found not in after.unkeyed and found.bone in origin.nodes]
    for found in keyed:
        assert isinstance(animation, GltfAnimation)  # an FBX take is read with a value for every channel
        animation.hold(origin.nodes[found.bone], found.channel.partition("_")[0], times[[0, -1]])
    return bridged | set(moves) | rounded | {origin.nodes[found.bone] for found in keyed}


class _Worlds:
    def __init__(self, file: File, animation: Animation, times: Floats) -> None:
        self._file, self._animation, self._times = file, animation, times
        self._known = {-1: np.tile(np.eye(4), (len(times), 1, 1))}

    def of(self, nodes: Collection[int]) -> Floats:
        """(N, nodes, 4, 4) their transforms in the file's own space."""
        parents = self._file.parents
        links = dict.fromkeys(link for node in nodes for link in kinematics.lineage(parents, node)[::-1])
        if missing := [link for link in links if link not in self._known]:
            for link, transform in zip(missing, self._animation.transforms(missing, self._times), strict=True):
                self._known[link] = self._known[parents[link]] @ transform
        return np.stack([self._known[node] for node in nodes], axis=1)


def _to_blender(file: File, origin: Origin, clip: Clip) -> Floats:
    """(4, 4) the change of axes and unit that the importer made, measured on the joints. Raises InputError."""
    invalid = (spans.widened(clip.span_of(fault), 1) for fault in clip.faults if fault.kind in INVALID)
    valid = np.flatnonzero(~spans.to_mask(invalid, len(clip.frames)))
    valid = valid if len(valid) else np.arange(len(clip.frames))
    rows = valid[np.unique(np.linspace(0, len(valid) - 1, POSES_COMPARED).astype(int))]
    nodes = origin.bone_nodes(clip)
    worlds = _Worlds(file, file.animations()[origin.animation], origin.times(clip)[rows])
    stored = worlds.of(nodes.values())[..., :3, 3]
    imported, is_placed = clip.positions[rows][:, list(nodes)], np.isfinite(stored).all(axis=2)
    if not is_placed.any():
        return np.eye(4)
    change = _similarity(stored[is_placed], imported[is_placed])
    errors = length(stored[is_placed] @ change[:3, :3].T - imported[is_placed])
    size = max(length(np.ptp(imported, axis=1)).max(), length(clip.skeleton.tips).max())
    if np.percentile(errors, 90) > SAME_POSE_SHARE * size:
        raise InputError(f"Blender imports other poses for '{clip.action}' than the curves in the file give")
    return change


def _similarity(start: Floats, end: Floats) -> Floats:
    """(4, 4) the turn or mirroring and the scale that best bring one set of points to the other."""
    left, sizes, right = np.linalg.svd(end.T @ start)
    if np.linalg.det(left @ right) < 0 and sizes[2] < 1e-6 * sizes[0]:  # flat points cannot show a mirroring
        left[:, 2] *= -1
    result = np.eye(4)
    result[:3, :3] = left @ right * (sizes.sum() / max(float((start**2).sum()), 1e-30) or 1)
    return result
