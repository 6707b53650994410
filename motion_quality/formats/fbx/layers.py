"""An FBX animation layer, and how it blends with those below it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...core.math import euler, quaternion
from ...core.math.arrays import Floats
from .curve import Curve
from .objects import AXES, ROTATION, SCALING, Objects, properties
from .records import Record

_ADDITIVE, _PASSTHROUGH = 0, 2  # any other blend mode overrides, whatever its weight
LEAST_SHARE = 0.01  # of what lies below a layer; less would need keys a hundred times as far off as the fault


class Layer:
    def __init__(self, objects: Objects, record: Record, is_base: bool) -> None:
        self._objects, self.record, self._own = objects, record, properties(record)
        self.groups = set(objects.linked(record, "AnimationCurveNode"))
        self.is_additive = not is_base and self._option("BlendMode") == _ADDITIVE
        self.overrides = is_base or self._option("BlendMode") not in (_ADDITIVE, _PASSTHROUGH)
        self.is_muted = any(map(self._option, ("Mute", "MutedForSolo", "MutedByParent")))
        self.is_solo = bool(self._option("Solo"))

    def _option(self, name: str) -> int:
        return int((self._own.get(name) or [0])[0])

    def group(self, node: int, channel: str) -> Record | None:
        """The curve node that the layer has for a channel of a model."""
        groups = self._objects.linked(self._objects.models[node], "AnimationCurveNode", channel)
        return next((group for group in groups if group in self.groups), None)

    def curves(self, node: int, channel: str) -> list[Curve | None]:
        group = self.group(node, channel)
        return [self._objects.curve(group, axis) if group else None for axis in AXES]

    def held(self, node: int, channel: str) -> Floats:
        """(3,) the values of the axes that have no curve. Those on the curve node come before the model's."""
        static = self._objects.properties[node].get(channel, [float(channel == SCALING)] * 3)
        stated = properties(group) if (group := self.group(node, channel)) else {}
        return np.array([(stated.get(axis) or [value])[0] for axis, value in zip(AXES, static, strict=True)], float)

    def values(self, node: int, channel: str, times: Floats) -> Floats:
        columns = zip(self.curves(node, channel), self.held(node, channel), strict=True)
        return np.stack([curve.at(times) if curve else np.full(len(times), held) for curve, held in columns], axis=1)

    def put(self, node: int, channel: str, axis: int, curve: Curve) -> None:
        if (group := self.group(node, channel)) is None:
            self.groups.add(
                group := self._objects.add_group(self.record, node, channel, self.held(node, channel).tolist())
            )
        self._objects.put_curve(group, AXES[axis], curve)

    @property
    def weight_curve(self) -> Curve | None:
        groups = self._objects.linked(self.record, "AnimationCurveNode", "Weight")
        return self._objects.curve(groups[0], "d|Weight") if groups else None

    def weights(self, times: Floats) -> Floats:
        """(N, 1) from 0 to 1."""
        percent = (
            curve.at(times) if (curve := self.weight_curve) else np.full(len(times), self._own.get("Weight", [100])[0])
        )
        return np.clip(percent / 100, 0, 1)[:, None]

    def blended(self, channel: str, order: Sequence[int], below: Floats, values: Floats, weights: Floats) -> Floats:
        """Returns the (N, 3) result of blending the layer's `values` onto those `below` it."""
        if self.overrides:
            return values
        if channel == ROTATION and not self._option("RotationAccumulationMode"):
            start, end = (euler.to_quaternion(np.radians(angles), order) for angles in (below, values))
            turns = quaternion.mixed(start, quaternion.multiply(start, end) if self.is_additive else end, weights)
            return np.degrees(euler.from_quaternion(turns, order, np.radians(below)))
        kept = 1 if self.is_additive else 1 - weights
        if channel == SCALING and not self._option("ScaleAccumulationMode"):
            return _power(below, kept) * _power(values, weights)
        return below * kept + values * weights

    def unblended(self, channel: str, order: Sequence[int], result: Floats, values: Floats, weights: Floats) -> Floats:
        """The inverse of `blended`: returns the (N, 3) values that must lie below the layer for it to give `result`."""
        if self.is_additive:
            return self.blended(channel, order, result, values, -weights)
        return self.blended(channel, order, values, result, 1 / np.maximum(1 - weights, LEAST_SHARE))


def _power(values: Floats, exponents: Floats | int) -> Floats:
    return np.where(np.greater(exponents, 0), np.sign(values), 1) * np.abs(values) ** exponents
