"""One animation of a glTF file: the poses that it gives, and fixes written into its curves."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...core.data.curves import invalid
from ...core.data.curves.model import Curves
from ...core.math import quaternion, rigid, signals
from ...core.math.arrays import TINY, Floats, Ints, length, unit
from ..animated import SAME_TIME_S, SLOPE_S, Move, rounded_slopes
from ..playing import Interpolation
from .container import Container

DEFAULTS = {"translation": [0, 0, 0], "rotation": [0, 0, 0, 1], "scale": [1, 1, 1]}
_CHANNELS = {"translation": "location", "rotation": "rotation_quaternion", "scale": "scale"}
_POINTER = re.compile(r"/nodes/(\d+)/(translation|rotation|scale)")
CUBIC: Interpolation = "CUBICSPLINE"
LATE_STEP_S = 1e-3  # a step this soon after a sample belongs to it, as some exporters round times to milliseconds
KEY_TOLERANCE = 4e-4  # of a quaternion, and in leg lengths; about half a millimeter at the end of a leg


def target_of(channel: dict[str, Any]) -> tuple[int, str]:
    """The node that a channel moves, and its property. For anything but a node, -1 and the channel's pointer."""
    target = channel["target"]
    pointer = target.get("extensions", {}).get("KHR_animation_pointer", {}).get("pointer", "")
    if match := _POINTER.fullmatch(pointer):
        return int(match[1]), match[2]
    return target.get("node", -1), pointer or target["path"]


@dataclass(frozen=True, eq=False)
class Curve:
    """The keys of one channel. Quaternions are xyzw, as in the file."""

    times: Floats
    values: Floats  # (keys, 3, width): the slope in, the value, and the slope out
    interpolation: Interpolation

    @classmethod
    def linear(cls, times: Floats, values: Floats) -> Curve:
        keys = np.zeros((len(values), 3, values.shape[1]))
        keys[:, 1] = values
        return cls(times, keys, "LINEAR")

    @cached_property
    def is_moving(self) -> bool:
        return bool(np.count_nonzero(self.values[:, 1] != self.values[0, 1]))

    def at(self, times: Floats) -> Floats:
        if self.interpolation != CUBIC and not self.is_moving:  # as most of an exported clip's curves
            return self.values[:1, 1].repeat(len(times), axis=0)
        slack = np.spacing(np.abs(times).astype(np.float32)) + (
            LATE_STEP_S if self.interpolation == "STEP" else SAME_TIME_S
        )
        keys = np.maximum(np.searchsorted(self.times, times + slack, "right") - 1, 0)
        values = self.values[keys, 1]
        # On a key, its value is taken as it is, so that an invalid neighbor does not spoil it.
        is_between = (times - self.times[keys] > slack) & (keys < len(self.times) - 1)
        if self.interpolation != "STEP" and is_between.any():
            with np.errstate(invalid="ignore"):
                values[is_between] = self._interpolated(keys[is_between], times[is_between])
        return values

    def _interpolated(self, keys: Ints, times: Floats) -> Floats:
        """The values at these times, each within the segment that starts at its key."""
        gaps = (self.times[keys + 1] - self.times[keys])[:, None]
        along = (times - self.times[keys])[:, None] / gaps
        start, end = self.values[keys, 1], self.values[keys + 1, 1]
        if self.interpolation == CUBIC:
            return signals.hermite(start, end, self.values[keys, 2] * gaps, self.values[keys + 1, 0] * gaps, along)
        if start.shape[1] == 3:
            return start + along * (end - start)
        turns = quaternion.mixed(unit(np.roll(start, 1, axis=1)), unit(np.roll(end, 1, axis=1)), along)
        return np.where((start == end).all(axis=1, keepdims=True), start, np.roll(turns, -1, axis=1))


class Animation:
    def __init__(self, container: Container, data: dict[str, Any]) -> None:
        self._container, self.data = container, data

    @cached_property
    def channels(self) -> dict[Any, dict[str, Any]]:
        return {target_of(channel): channel for channel in self.data["channels"]}

    def rest(self, node: int) -> dict[str, Any]:
        stated = self._container.json["nodes"][node]
        if "matrix" not in stated:
            return {path: stated.get(path, default) for path, default in DEFAULTS.items()}
        matrix = np.reshape(stated["matrix"], (4, 4)).T.astype(float)
        scale = length(matrix[:3, :3].T) * [1, 1, np.sign(np.linalg.det(matrix[:3, :3]))]
        rotation = np.roll(quaternion.from_matrix(matrix[:3, :3]), -1)
        return {"translation": matrix[:3, 3].tolist(), "rotation": rotation.tolist(), "scale": scale.tolist()}

    def curve(self, node: int, path: str) -> Curve:
        if channel := self.channels.get((node, path)):
            sampler = self.data["samplers"][channel["sampler"]]
            times, values = self._container.read(sampler["input"])[:, 0], self._container.read(sampler["output"])
            interpolation = sampler.get("interpolation", "LINEAR")
        else:
            times, values, interpolation = np.zeros(1), np.array([self.rest(node)[path]], float), "LINEAR"
        if interpolation == CUBIC:
            return Curve(times, values.reshape(len(times), 3, -1), interpolation)
        curve = Curve.linear(times, values)
        return replace(curve, interpolation=interpolation) if interpolation != "LINEAR" and curve.is_moving else curve

    def transforms(self, nodes: Sequence[int], times: Floats) -> Floats:
        place, turn, scale = (np.array([self.curve(node, path).at(times) for node in nodes]) for path in DEFAULTS)
        return rigid.matrices(place, unit(turn[..., [3, 0, 1, 2]]), scale)

    def move(self, node: int, move: Move) -> None:
        stated = self._container.json["nodes"][node]
        if "matrix" in stated:  # such a node cannot be animated
            stated |= self.rest(node)
            del stated["matrix"]
        for path, change in (("translation", move.shifts), ("rotation", move.turns)):
            if change is not None:
                self.store(node, path, self._moved(node, path, move))

    def hold(self, node: int, channel: str, times: Floats) -> None:
        """Keys the node's "location", "rotation" or "scale" at these times as it plays, if that has no curve."""
        path = next(path for path, name in _CHANNELS.items() if name.startswith(channel))
        if (node, path) not in self.channels:
            times = np.unique(times)
            self.store(node, path, Curve.linear(times, self.curve(node, path).at(times)))

    def bridge_invalid(self, node: int) -> None:
        for path, channel in _CHANNELS.items():
            if (node, path) in self.channels:
                curve = self.curve(node, path)
                # The order of a quaternion's components makes no difference here.
                curves = Curves(channel, curve.times, curve.values[:, 1], fps=1)
                if invalid.find(None, curves) or not np.isfinite(curve.values).all():
                    values = np.nan_to_num(curve.values, posinf=0, neginf=0)
                    values[:, 1] = invalid.bridged(curves, np.array(DEFAULTS[path], float))
                    self.store(node, path, Curve(curve.times, values, curve.interpolation))

    def cut(self, old: Floats, new: Floats) -> None:
        samplers: list[dict[str, Any]] = []
        for (node, path), channel in self.channels.items():
            sampler = self.data["samplers"][channel["sampler"]]
            kind = sampler.get("interpolation", "LINEAR")
            if node >= 0 and path in DEFAULTS:
                values = self.curve(node, path).at(old)
                values = quaternion.continuous(unit(values)) if path == "rotation" else values
            else:  # morph weights, or a property of a material
                times, stored = (self._container.read(sampler[part]) for part in ("input", "output"))
                keyed = stored.reshape(len(times), 3 if kind == CUBIC else 1, -1)[:, int(kind == CUBIC)]
                values = signals.interpolated(old, times[:, 0], keyed).reshape(-1, stored.shape[1])
            is_stepped = kind == "STEP" and path not in DEFAULTS
            made = {"input": samplers[0]["input"] if samplers else self._container.add(new[:, None])}
            samplers.append(
                made | {"output": self._container.add(values), "interpolation": "STEP" if is_stepped else "LINEAR"}
            )
        for at, channel in enumerate(self.channels.values()):
            channel["sampler"] = at
        self.data |= {"samplers": samplers, "channels": list(self.channels.values())}

    def round_off(self, node: int, step: float, fps: float) -> None:
        for path in (path for path in DEFAULTS if (node, path) in self.channels):
            curve = self.curve(node, path)
            key_values, gaps = curve.values[:, 1], np.maximum(np.diff(curve.times), TINY)[:, None]
            if curve.interpolation != "LINEAR" or len(key_values) < 3 or (key_values == key_values[0]).all():
                continue
            leaving = arriving = np.diff(key_values, axis=0) / gaps
            if path == "rotation":  # whose straight lines are arcs
                key_values = quaternion.continuous(unit(key_values))
                cosines = np.minimum((key_values[:-1] * key_values[1:]).sum(axis=1, keepdims=True), 1)
                speeds = 1 / np.sinc(np.arccos(cosines) / np.pi) / gaps
                leaving = (key_values[1:] - cosines * key_values[:-1]) * speeds
                arriving = (cosines * key_values[1:] - key_values[:-1]) * speeds
            leaving, arriving, bends = rounded_slopes(curve.times, leaving, arriving, step)
            if bends.any():
                values = np.stack(
                    [np.vstack([leaving[:1], arriving]), key_values, np.vstack([leaving, arriving[-1:]])], axis=1
                )
                self.store(node, path, Curve(curve.times, values, CUBIC))

    def _moved(self, node: int, path: str, move: Move) -> Curve:
        """Returns the channel's curve with the move applied. A cubic one stays cubic, and gets few new keys."""
        curve = self.curve(node, path)
        keys = curve.times if (node, path) in self.channels else np.zeros(0)

        def change_at(times: Floats, old: Floats) -> Floats:
            shifts, turns, is_moved = move.at(times)
            turned = np.roll(quaternion.multiply(turns, np.roll(old, 1, 1)), -1, 1) if path == "rotation" else old
            return np.where(is_moved[:, None], shifts if path == "translation" else turned - old, 0)

        sampled = curve.at(move.times)
        change = change_at(move.times, sampled)

        def keyed(times: Floats) -> Curve:
            times = np.unique(times.astype(np.float32)).astype(float)
            slopes = (curve.at(times + SLOPE_S) - curve.at(times - SLOPE_S)) / (2 * SLOPE_S)
            values = np.stack([slopes, curve.at(times), slopes], axis=1)
            if len(keys):
                values[np.searchsorted(times, keys)] = curve.values
                # The curve holds still beyond its ends, whatever slopes they have there.
                values[times == keys[0], 0] = values[times == keys[-1], 2] = 0
            values[:, 1] += change_at(times, values[:, 1])
            values[:, ::2] += move.slopes(change, times)[:, None]
            if path == "rotation":  # the format wants keys of unit length; between keys a spline has another
                is_new = ~np.isin(times, keys)
                values[is_new] /= np.maximum(length(values[is_new, 1]), TINY)[:, None, None]
            return Curve(times, values, curve.interpolation)

        def misfit(times: Floats) -> Floats:
            if path == "rotation":
                return length(unit(keyed(times).at(move.times)) - unit(sampled + change)) / KEY_TOLERANCE
            return length(keyed(times).at(move.times) - sampled - change) / (KEY_TOLERANCE * move.leg_length)

        if curve.interpolation != CUBIC:
            return keyed(move.key_times(keys))
        return keyed(move.few_key_times(keys, np.zeros(len(move.times), bool), misfit))

    def store(self, node: int, path: str, curve: Curve) -> None:
        values = curve.values if curve.interpolation == CUBIC else curve.values[:, 1]
        sampler = {
            "input": self._container.add(curve.times[:, None]),
            "output": self._container.add(values.reshape(-1, values.shape[-1])),
            "interpolation": curve.interpolation,
        }
        if (node, path) not in self.channels:
            self.channels[node, path] = {"target": {"node": node, "path": path}}
            self.data["channels"].append(self.channels[node, path])
        channel, samplers = self.channels[node, path], self.data["samplers"]
        if "sampler" in channel and sum(other["sampler"] == channel["sampler"] for other in self.data["channels"]) == 1:
            samplers[channel["sampler"]] = sampler
        else:
            channel["sampler"] = len(samplers)
            samplers.append(sampler)
