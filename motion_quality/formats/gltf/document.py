"""The nodes and animations of a glTF or VRM file."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...core.data.curves import invalid
from ...core.data.curves.model import Curves
from ...core.math import quaternion, rigid, signals
from ...core.math.arrays import TINY, Floats, length, unit
from ..companions import Destination
from ..transfer import Move
from .container import Container

_DEFAULTS = {"translation": [0, 0, 0], "rotation": [0, 0, 0, 1], "scale": [1, 1, 1]}
_CHANNELS = {"translation": "location", "rotation": "rotation_quaternion", "scale": "scale"}
SLOPE_S = 1e-4  # the step over which a spline's slope is measured


class File:
    def __init__(self, path: Path) -> None:
        self._container = Container(path)
        nodes = self._container.json.get("nodes", [])
        self.names = [node.get("name") or f"Node_{at}" for at, node in enumerate(nodes)]
        self.parents = [-1] * len(nodes)
        for at, node in enumerate(nodes):
            for child in node.get("children", ()):
                self.parents[child] = at

    def animations(self) -> list[Animation]:
        return [Animation(self._container, each) for each in self._container.json.get("animations", ())]

    def companions(self) -> list[Path]:
        return self._container.companions()

    def carry_companions(self, destination: Destination) -> bool:
        return self._container.carry_companions(destination)

    def write(self, path: Path) -> None:
        self._container.write(path)


@dataclass(frozen=True, eq=False)
class _Curve:
    """Quaternions are xyzw, as in the file."""

    times: Floats
    values: Floats  # (keys, 3, width): the slope in, the value, and the slope out
    interpolation: str

    def at(self, times: Floats) -> Floats:
        places = np.interp(times, self.times, np.arange(len(self.times)))
        low = (places + 1e-3).astype(int)  # float32 times may lie a hair after their frame
        high, along = np.minimum(low + 1, len(self.times) - 1), np.maximum(places - low, 0)[:, None]
        start, end = self.values[low, 1], self.values[high, 1]
        if self.interpolation == "STEP":
            return start
        if self.interpolation == "CUBICSPLINE":
            gap = (self.times[high] - self.times[low])[:, None]
            return signals.hermite(start, end, self.values[low, 2] * gap, self.values[high, 0] * gap, along)
        if start.shape[1] == 3:
            return start + along * (end - start)
        return np.roll(
            quaternion.mixed(unit(np.roll(start, 1, axis=1)), unit(np.roll(end, 1, axis=1)), along), -1, axis=1
        )


class Animation:
    def __init__(self, container: Container, data: dict[str, Any]) -> None:
        self._container, self._data, self.name = container, data, str(data.get("name", ""))
        self._channels = {(each["target"].get("node"), each["target"]["path"]): each for each in data["channels"]}

    def span(self) -> tuple[float, float]:
        inputs = {sampler["input"] for sampler in self._data["samplers"]}
        times = np.concatenate([self._container.read(each)[:, 0] for each in inputs])
        return float(times.min()), float(times.max())

    def _rest(self, node: int) -> dict[str, Any]:
        own = self._container.json["nodes"][node]
        if "matrix" not in own:
            return {path: own.get(path, default) for path, default in _DEFAULTS.items()}
        matrix = np.reshape(own["matrix"], (4, 4)).T.astype(float)
        scale = length(matrix[:3, :3].T) * [1, 1, np.sign(np.linalg.det(matrix[:3, :3]))]
        rotation = np.roll(quaternion.from_matrix(matrix[:3, :3]), -1)
        return {"translation": matrix[:3, 3].tolist(), "rotation": rotation.tolist(), "scale": scale.tolist()}

    def _curve(self, node: int, path: str) -> _Curve:
        if channel := self._channels.get((node, path)):
            sampler = self._data["samplers"][channel["sampler"]]
            times, values = self._container.read(sampler["input"])[:, 0], self._container.read(sampler["output"])
            interpolation = sampler.get("interpolation", "LINEAR")
        else:
            times, values, interpolation = np.zeros(1), np.array([self._rest(node)[path]], float), "LINEAR"
        if interpolation == "CUBICSPLINE":
            return _Curve(times, values.reshape(len(times), 3, -1), interpolation)
        is_constant = not np.ptp(values, axis=0).any()
        return _Curve(
            times, np.pad(values[:, None], ((0, 0), (1, 1), (0, 0))), "LINEAR" if is_constant else interpolation
        )

    def local(self, node: int, times: Floats) -> Floats:
        place, turn, scale = (self._curve(node, path).at(times) for path in _DEFAULTS)
        return rigid.matrices(place, unit(np.roll(turn, 1, axis=1)), scale)

    def move(self, node: int, move: Move) -> None:
        own = self._container.json["nodes"][node]
        if "matrix" in own:  # such a node cannot be animated
            own |= self._rest(node)
            del own["matrix"]
        for path, change in (("translation", move.shifts), ("rotation", move.turns)):
            if change is not None:
                self._store(node, path, self._moved(node, path, move))

    def bridge_invalid(self, node: int) -> None:
        for path, channel in _CHANNELS.items():
            if (node, path) in self._channels:
                curve = self._curve(node, path)
                # The order of a quaternion's components makes no difference here.
                curves = Curves(channel, curve.times, curve.values[:, 1], fps=1)
                if invalid.find(None, curves) or not np.isfinite(curve.values).all():
                    values = np.nan_to_num(curve.values, posinf=0, neginf=0)
                    values[:, 1] = invalid.bridged(curves, np.array(_DEFAULTS[path], float))
                    self._store(node, path, _Curve(curve.times, values, curve.interpolation))

    def round_off(self, fps: float) -> None:
        for node, path in (key for key in list(self._channels) if key[1] in _DEFAULTS):
            curve = self._curve(node, path)
            if curve.interpolation == "LINEAR" and len(curve.times) > 2:
                own = quaternion.continuous(curve.values[:, 1]) if path == "rotation" else curve.values[:, 1]
                slopes = np.gradient(own, curve.times, axis=0)
                self._store(node, path, _Curve(curve.times, np.stack([slopes, own, slopes], axis=1), "CUBICSPLINE"))

    def _moved(self, node: int, path: str, move: Move) -> _Curve:
        curve = self._curve(node, path)
        own = curve.times if (node, path) in self._channels else np.zeros(0)
        times = np.unique(move.key_times(own).astype(np.float32)).astype(float)
        old = curve.at(times)
        slopes = (curve.at(times + SLOPE_S) - curve.at(times - SLOPE_S)) / (2 * SLOPE_S)
        values = np.stack([slopes, old, slopes], axis=1)
        if len(own):
            values[np.searchsorted(times, own)] = curve.values
        old = values[:, 1]
        shifts, turns, is_moved = move.at(times)
        new = (
            old + shifts
            if path == "translation"
            else np.roll(unit(quaternion.multiply(turns, np.roll(old, 1, 1))), -1, 1)
        )
        change = (new - old) * is_moved[:, None]
        values[:, 1] += change
        if len(times) > 1:
            gaps = np.maximum(np.gradient(times), TINY)[:, None]
            values[:, ::2] += (np.gradient(change, axis=0) / gaps * is_moved[:, None])[:, None]
        return _Curve(times, values, curve.interpolation)

    def _store(self, node: int, path: str, curve: _Curve) -> None:
        values = curve.values if curve.interpolation == "CUBICSPLINE" else curve.values[:, 1]
        sampler = {
            "input": self._container.add(curve.times[:, None]),
            "output": self._container.add(values.reshape(-1, values.shape[-1])),
            "interpolation": curve.interpolation,
        }
        if (node, path) not in self._channels:
            self._channels[node, path] = {"target": {"node": node, "path": path}}
            self._data["channels"].append(self._channels[node, path])
        channel, samplers = self._channels[node, path], self._data["samplers"]
        if sum(each.get("sampler") == channel.get("sampler", -1) for each in self._data["channels"]) == 1:
            samplers[channel["sampler"]] = sampler
        else:
            channel["sampler"] = len(samplers)
            samplers.append(sampler)
