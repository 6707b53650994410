"""One take of an FBX file: the poses that its layers give, and fixes written into their curves."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product

import numpy as np

from ...core.data.curves import invalid
from ...core.data.curves.model import Curves
from ...core.math import euler, kinematics, quaternion, rigid, signals
from ...core.math.arrays import TINY, Floats, length
from ..animated import Move, rounded_slopes
from .curve import Curve
from .layers import Layer
from .objects import ROTATION, SCALING, TRANSLATION, Objects, properties
from .records import Record

CHANNELS = {TRANSLATION: "location", ROTATION: "rotation_euler", SCALING: "scale"}
_ORDERS = ("XYZ", "XZY", "YZX", "YXZ", "ZXY", "ZYX", "XYZ")
# How a node inherits scale. The last is Maya's Segment Scale Compensate.
_BY_AXIS, PLAIN_INHERITANCE, _COMPENSATED = 0, 1, 2
_PIVOTS = ("RotationPivot", "RotationOffset", "ScalingPivot", "ScalingOffset")
UNSHIFTED = 1e-5  # in the file's units; less is the rounding of a turn about a pivot
UNSCALED = 1e-3  # a scale this near to another is the same: a millimeter on a leg
KEY_TOLERANCE_DEG = 0.03  # of each angle; half a millimeter at the end of a leg
KEY_TOLERANCE_LEGS = 0.0005
MAIN_WEIGHT = 0.5  # a layer that shows more than what lies below it takes the fix


class Take:
    def __init__(self, objects: Objects, stack: Record) -> None:
        self._objects, self.stack = objects, stack
        records = objects.linked(stack, "AnimationLayer")
        self.layers = [Layer(objects, record, is_base=not at) for at, record in enumerate(records)]
        unmuted = [layer for layer in self.layers if not layer.is_muted]
        has_solo = any(layer.is_solo for layer in unmuted)
        self.playing = [layer for layer in unmuted if layer.is_solo or not has_solo or layer is self.layers[0]]

    @property
    def span(self) -> tuple[float, float]:
        """The seconds that the take plays."""
        stated = properties(self.stack)
        start, stop = (stated.get(name, [0])[0] / self._objects.timing.ticks for name in ("LocalStart", "LocalStop"))
        return start, stop

    def sets(self, node: int) -> bool:
        """Whether a layer gives the node a value, with or without a curve."""
        return any(layer.group(node, channel) for layer, channel in product(self.playing, CHANNELS))

    def keyed(self, node: int) -> Iterator[tuple[Layer, str, int, Curve]]:
        """The curves that move a node, each with its layer, channel and axis."""
        for layer, channel in product(self.playing, CHANNELS):
            yield from (
                (layer, channel, axis, curve) for axis, curve in enumerate(layer.curves(node, channel)) if curve
            )

    def vector(self, node: int, name: str) -> Floats:
        """(3,) a property of the model itself."""
        return np.array(self._objects.properties[node].get(name, [float(name == SCALING)] * 3), float)

    def values(self, node: int, channel: str, times: Floats, below: Layer | None = None) -> Floats:
        """(N, 3) a channel with all layers blended, or only those below one."""
        result = np.tile(self.vector(node, channel), (len(times), 1))
        for layer in self.playing[: self.playing.index(below)] if below else self.playing:
            if layer.group(node, channel):
                layer_values = layer.values(node, channel, times)
                result = layer.blended(channel, self._turning(node)[0], result, layer_values, layer.weights(times))
        return result

    def _turning(self, node: int) -> tuple[tuple[int, ...], Floats, Floats]:
        """Returns the node's Euler order, its pre-rotation and its inverted post-rotation."""
        stated = self._objects.properties[node]
        if not stated.get("RotationActive", [0])[0]:
            return (0, 1, 2), quaternion.IDENTITY, quaternion.IDENTITY
        angles = np.radians([self.vector(node, "PreRotation"), self.vector(node, "PostRotation")])
        pre, post = euler.to_quaternion(angles, (0, 1, 2))
        return tuple(map("XYZ".index, _ORDERS[stated.get("RotationOrder", [0])[0]])), pre, quaternion.inverse(post)

    def _turns(self, node: int, degrees: Floats) -> Floats:
        order, pre, post = self._turning(node)
        return quaternion.multiply(pre, quaternion.multiply(euler.to_quaternion(np.radians(degrees), order), post))

    def _pivoting(self, node: int, turns: Floats, scales: Floats) -> Floats:
        """(N, 3) how far the node's pivots and offsets move its origin from its translation."""
        if not any(any(self._objects.properties[node].get(name, ())) for name in _PIVOTS):
            return np.zeros(3)  # so that an invalid rotation does not spoil the translation
        pivot = self.vector(node, "RotationPivot")
        scaled = self.vector(node, "ScalingOffset") + self.vector(node, "ScalingPivot") * (1 - scales)
        return self.vector(node, "RotationOffset") + pivot + quaternion.rotate(turns, scaled - pivot)

    def _inheritance(self, node: int) -> int:
        """Returns the node's InheritType. A root joint whose skin was bound with its parent's scale inherits that."""
        objects, parent = self._objects, self._objects.parents[node]
        stated = int(objects.properties[node].get("InheritType", [PLAIN_INHERITANCE])[0])
        if stated != _COMPENSATED or parent < 0 or objects.is_joint(parent) or node not in objects.bound_sizes:
            return stated
        sizes = [abs(self.vector(link, SCALING)[0]) for link in kinematics.lineage(objects.parents, node)]
        bound, inheriting = abs(objects.bound_sizes[node]), float(np.prod(sizes))
        return PLAIN_INHERITANCE if abs(bound - inheriting) < abs(bound - inheriting / max(sizes[1], TINY)) else stated

    @cached_property
    def compensated(self) -> set[int]:
        """All nodes of the trees whose scale inheritance differs from plain matrix multiplication."""
        parents, roots = self._objects.parents, set()
        for node, parent in enumerate(parents):
            if parent >= 0 and (inheritance := self._inheritance(node)) != PLAIN_INHERITANCE:
                times = np.concatenate([[0], *(c.times for _, name, _, c in self.keyed(parent) if name == SCALING)])
                sizes = np.abs(self.values(parent, SCALING, np.unique(times)))
                if (np.abs(sizes - (1 if inheritance == _COMPENSATED else sizes[:, :1])) > UNSCALED).any():
                    roots.add(kinematics.lineage(parents, node)[-1])
        return {node for node in range(len(parents)) if roots and kinematics.lineage(parents, node)[-1] in roots}

    def _scaling(self, node: int, times: Floats) -> tuple[Floats, Floats]:
        """Splits a node's world scale, along its own axes, into an (N, 1) uniform part and an (N, 3, 3) rest."""
        shear = np.tile(np.eye(3), (len(times), 1, 1))
        sizes = inherited = np.ones((len(times), 3))
        for link in kinematics.lineage(self._objects.parents, node)[::-1] if node >= 0 else ():
            if (inheritance := self._inheritance(link)) == PLAIN_INHERITANCE:
                shear, inherited = shear * sizes[:, None], np.ones((len(times), 3))
            elif inheritance == _BY_AXIS:
                inherited = sizes
            turns = quaternion.to_matrix(self._turns(link, np.nan_to_num(self.values(link, ROTATION, times))))
            shear = turns.swapaxes(1, 2) @ shear @ turns
            sizes = inherited * np.maximum(np.abs(np.nan_to_num(self.values(link, SCALING, times), nan=1)), TINY)
        mean = np.cbrt(np.linalg.det(scaling := shear * sizes[:, None]))[:, None]
        return mean, scaling / mean[..., None]

    def plain(self, node: int, times: Floats, sizes: Floats | None = None) -> dict[str, Floats]:
        """Returns the node's (N, 3) channels for a reader that multiplies matrices, as Blender's importers do.

        Scale compensation cannot be had that way, so scales are made even and the children's places take the rest.
        With `sizes`, each node's scale in the world is divided by its entry there, and all origins stay in place.
        """
        translation, rotation, scale = (self.values(node, channel, times) for channel in CHANNELS)
        parent, turns = self._objects.parents[node], self._turns(node, rotation)
        origin = translation + self._pivoting(node, turns, scale)
        if node in self.compensated:
            above, stretch = self._scaling(parent, times)
            origin = np.einsum("nij,nj->ni", stretch, origin)
            scale = np.sign(scale) * self._scaling(node, times)[0] / above
        if sizes is not None:
            origin, scale = origin * sizes[parent], scale * sizes[parent] / sizes[node]
        return {TRANSLATION: origin - self._pivoting(node, turns, scale), ROTATION: rotation, SCALING: scale}

    def transforms(self, nodes: Sequence[int], times: Floats) -> Floats:
        return np.array([self.local(node, times) for node in nodes])

    def local(self, node: int, times: Floats) -> Floats:
        translation, rotation, scale = self.plain(node, times).values()
        turns = self._turns(node, rotation)
        return rigid.matrices(translation + self._pivoting(node, turns, scale), turns, scale)

    def move(self, node: int, move: Move) -> None:
        (shifts, turns, _), (order, pre, _) = move.at(move.times), self._turning(node)
        places, old, scales = (self.values(node, channel, move.times) for channel in CHANNELS)
        local_turns = quaternion.multiply(quaternion.inverse(pre), quaternion.multiply(turns, pre))
        turned = quaternion.multiply(local_turns, euler.to_quaternion(np.radians(old), order))
        new = np.degrees(euler.following(turned, order, np.radians(old)))
        if node in self.compensated:
            stretch = self._scaling(self._objects.parents[node], move.times)[1]
            shifts = np.linalg.solve(stretch, shifts[..., None])[..., 0]
        # A turn about a pivot moves the origin, which the translation makes up for.
        pivoting = [self._pivoting(node, self._turns(node, angles), scales) for angles in (old, new)]
        if length(shifts := shifts + pivoting[0] - pivoting[1]).max() > UNSHIFTED:
            self._bring(node, TRANSLATION, places + shifts, move, KEY_TOLERANCE_LEGS * move.leg_length)
        if move.turns is not None:
            self._bring(node, ROTATION, new, move, KEY_TOLERANCE_DEG)

    def _bring(self, node: int, channel: str, wanted: Floats, move: Move, tolerance: float) -> None:
        """Keys a channel so that it plays `wanted`. The keys go into the topmost layer that is not additive."""
        order, times, target = self._turning(node)[0], move.times, self.layers[0]
        for layer in (layer for layer in self.playing[::-1] if layer.group(node, channel)):
            weights = layer.weights(times)
            if layer.overrides or (not layer.is_additive and (weights[move.is_moved] >= MAIN_WEIGHT).all()):
                below, target = self.values(node, channel, times, below=layer), layer
                wanted = layer.blended(channel, order, below, wanted, 1 / np.maximum(weights, MAIN_WEIGHT))
                break
            wanted = layer.unblended(channel, order, wanted, layer.values(node, channel, times), weights)
        old = target.values(node, channel, times)
        if channel == ROTATION and len(self.playing) > 1:
            wanted = np.degrees(euler.following(euler.to_quaternion(np.radians(wanted), order), order, np.radians(old)))
        changes = np.where(move.is_moved[:, None], wanted - old, 0)
        for axis, curve in enumerate(target.curves(node, channel)):
            if np.abs(changes[:, axis]).max() > UNSHIFTED:
                curve = curve or Curve.linear(times[:1], old[:1, axis])
                target.put(node, channel, axis, curve.moved(move, changes[:, axis], tolerance))

    def _sizeless_times(self, node: int) -> Floats:
        curves = [curve for _, channel, _, curve in self.keyed(node) if channel == SCALING] if node >= 0 else []
        return np.concatenate([[], *(curve.times[np.abs(curve.values) <= invalid.ZERO_SCALE] for curve in curves)])

    def bridge_invalid(self, node: int) -> None:
        # An exporter cannot tell the rotation of a bone that has no size, nor the places of its children.
        unknown = {ROTATION: self._sizeless_times(node), TRANSLATION: self._sizeless_times(self._objects.parents[node])}
        for layer, channel, axis, curve in list(self.keyed(node)):
            values = np.where(np.isin(curve.times, unknown.get(channel, [])), np.nan, curve.values)
            unit, order = (np.radians(1), (0, 1, 2)) if channel == ROTATION else (1.0, ())
            curves = Curves(CHANNELS[channel], curve.times, values[:, None] * unit, 1, order)
            if (is_bad := np.any(list(invalid.masks(curves).values()), axis=0)).any():
                resting = np.nan_to_num(self.vector(node, channel)[[axis]]) if channel != SCALING else np.ones(1)
                values = np.where(is_bad, invalid.bridged(curves, resting * unit)[:, 0] / unit, values)
                layer.put(node, channel, axis, curve.straightened(curve.times, values, is_bad))

    def round_off(self, node: int, step: float, fps: float) -> None:
        """Keys every frame, since importers such as Blender's read cubic keys as linear ones."""
        for layer, channel, axis, curve in list(self.keyed(node)):
            times, values, chords = curve.times, curve.values, curve.chords[:, None]
            if len(times) < 3 or not np.ptp(values):
                continue
            leaving, arriving, bends = rounded_slopes(times, chords, chords, step)
            bends &= ~(curve.is_cubic | curve.is_stepped)[:-1]
            counts = np.where(bends, np.maximum(np.round(np.diff(times) * fps), 1), 1).astype(int)
            if counts.max() == 1:
                continue
            low = np.repeat(np.arange(len(counts)), counts)
            along, gaps = np.concatenate([np.arange(count) / count for count in counts]), np.diff(times)[low]
            new = signals.hermite(values[low], values[low + 1], leaving[low, 0] * gaps, arriving[low, 0] * gaps, along)
            keys = np.append(times[low] + along * gaps, times[-1]), np.append(new, values[-1])
            layer.put(node, channel, axis, curve.straightened(*keys, np.append(along > 0, False)))
