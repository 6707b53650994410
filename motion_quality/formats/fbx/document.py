"""The models and takes of an FBX 7 file. Curves are read as straight between keys, as Blender imports them."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from ...core.data.curves import invalid
from ...core.data.curves.model import Curves
from ...core.data.errors import InputError
from ...core.math import euler, quaternion, rigid, signals
from ...core.math.arrays import Floats, Mask, length
from ..companions import Destination
from ..transfer import Move
from . import records as fbx_records
from .records import Record

TICKS_A_SECOND = {127: 46186158000, 0: 141120000}  # by the header's TCDefinition
_ORDERS = ("XYZ", "XZY", "YZX", "YXZ", "ZXY", "ZYX", "XYZ")
_TRANSLATION, _ROTATION, _SCALING = "Lcl Translation", "Lcl Rotation", "Lcl Scaling"
_CHANNELS = {_TRANSLATION: "location", _ROTATION: "rotation_euler", _SCALING: "scale"}
_AXES = ("d|X", "d|Y", "d|Z")
_LINEAR_KEY = 0x104  # the flags of a key from which the curve runs straight
_KEY_VERSION = 4008
UNSHIFTED = 1e-5  # in the file's units; less is the rounding of a turn about a pivot


def _properties(record: Record) -> dict[str, list[Any]]:
    return {each.values[0]: each.values[4:] for each in record.first("Properties70").all("P")}


class File:
    def __init__(self, path: Path) -> None:
        self.document = fbx_records.parse(path.read_bytes())
        self._folder, root = path.parent, self.document.root
        header = root.first("FBXHeaderExtension")
        if (header.first("FBXVersion").values or [0])[0] < 7000:
            raise InputError("Only FBX 7 (2011) and later can be written; export the file again")
        self.ticks = TICKS_A_SECOND[(header.first("OtherFlags").first("TCDefinition").values or [127])[0]]
        self.objects = {each.values[0]: each for each in root.first("Objects").children if each.values}
        self._links: dict[int, list[tuple[int, str]]] = {}
        for link in root.first("Connections").all("C"):
            self._links.setdefault(link.values[2], []).append((link.values[1], (*link.values, "")[3]))
        self.models = root.first("Objects").all("Model")
        self.names = [self.document.name_of(model) for model in self.models]
        above = {child: at for at, model in enumerate(self.models) for child in self.linked(model, "Model", "")}
        self.parents = [above.get(model, -1) for model in self.models]
        kinds = (each for each in root.first("Definitions").all("ObjectType") if each.values == ["Model"])
        template = next((_properties(each.first("PropertyTemplate")) for each in kinds), {})
        self.properties = [template | _properties(model) for model in self.models]

    def linked(self, owner: Record, kind: str, to: str | None = None) -> list[Record]:
        """The objects of this kind that hang from the owner, or from one of its properties."""
        found = (self.objects.get(child) for child, name in self._links.get(owner.values[0], ()) if to in (None, name))
        return [each for each in found if each and each.name == kind]

    def add(self, kind: str, label: str, children: list[Record], *owners: tuple[Record, str]) -> Record:
        root, uid = self.document.root, np.int64(max(self.objects) + 1)
        self.objects[uid] = record = Record(kind, [uid, label, ""], children)
        root.first("Objects").children.append(record)
        for owner, name in owners:
            self._links.setdefault(owner.values[0], []).append((int(uid), name))
            link = ["OP" if name else "OO", uid, np.int64(owner.values[0]), *filter(None, [name])]
            root.first("Connections").children.append(Record("C", link))
        definitions = root.first("Definitions")
        for counter in (definitions, *(each for each in definitions.all("ObjectType") if each.values == [kind])):
            counter.put("Count", (counter.first("Count").values or [0])[0] + 1)
        return record

    def animations(self) -> list[Animation]:
        stacks = self.document.root.first("Objects").all("AnimationStack")
        layers = ((stack, layer) for stack in stacks for layer in self.linked(stack, "AnimationLayer"))
        return [Animation(self, self.document.name_of(stack), layer) for stack, layer in layers]

    def _textures(self) -> list[tuple[Record, str]]:
        """The textures and videos that name a file, each with its relative path."""
        users = (each for each in self.objects.values() if each.name in ("Texture", "Video"))
        return [(e, str(name).replace("\\", "/")) for e in users for name in e.first("RelativeFilename").values if name]

    def companions(self) -> list[Path]:
        return [self._folder / name for _, name in self._textures()]

    def carry_companions(self, destination: Destination) -> bool:
        is_renamed = False
        for user, old in self._textures():
            if (name := destination.carry(self._folder, old)) != old:
                user.put("RelativeFilename", name)
                is_renamed = True
        return is_renamed

    def write(self, path: Path) -> None:
        path.write_bytes(self.document.to_bytes())


class Animation:
    """One layer of a take; Blender makes an action of each."""

    def __init__(self, file: File, name: str, layer: Record) -> None:
        self._file, self.name, self._layer = file, name, layer
        self._groups = set(file.linked(layer, "AnimationCurveNode"))

    def span(self) -> tuple[float, float]:
        curves = (curve for group in self._groups for curve in self._file.linked(group, "AnimationCurve"))
        ends = [tick for curve in curves if len(ticks := curve.first("KeyTime").array()) for tick in ticks[[0, -1]]]
        return min(ends, default=0) / self._file.ticks, max(ends, default=0) / self._file.ticks

    def _group(self, node: int, name: str) -> Record | None:
        groups = self._file.linked(self._file.models[node], "AnimationCurveNode", name)
        return next((group for group in groups if group in self._groups), None)

    def _curve(self, node: int, name: str, axis: int) -> Record:
        group = self._group(node, name)
        return next(iter(self._file.linked(group, "AnimationCurve", _AXES[axis]) if group else ()), Record("", []))

    def _keys(self, curve: Record) -> tuple[Floats, Floats]:
        return curve.first("KeyTime").array() / self._file.ticks, curve.first("KeyValueFloat").array().astype(float)

    def _vector(self, node: int, name: str) -> Floats:
        return np.array(self._file.properties[node].get(name, [float(name == _SCALING)] * 3), float)

    def _values(self, node: int, name: str, times: Floats) -> Floats:
        keys = [self._keys(self._curve(node, name, axis)) for axis in range(3)]
        columns = zip(keys, self._vector(node, name), strict=True)
        return np.stack([np.interp(times, *own) if len(own[0]) else times * 0 + held for own, held in columns], axis=1)

    def _turning(self, node: int) -> tuple[tuple[int, ...], Floats, Floats]:
        """The order of the axes, and the turns before and after the node's own."""
        own = self._file.properties[node]
        is_active = bool(own.get("RotationActive", [0])[0])
        order = tuple(map("XYZ".index, _ORDERS[own.get("RotationOrder", [0])[0] * is_active]))
        angles = np.radians([self._vector(node, "PreRotation"), self._vector(node, "PostRotation")]) * is_active
        pre, post = euler.to_quaternion(angles, (0, 1, 2))
        return order, pre, quaternion.inverse(post)

    def _composed(self, node: int, times: Floats, degrees: Floats) -> Floats:
        order, pre, post = self._turning(node)
        turns = quaternion.multiply(pre, quaternion.multiply(euler.to_quaternion(np.radians(degrees), order), post))
        scales, pivot = self._values(node, _SCALING, times), self._vector(node, "RotationPivot")
        scaled = self._vector(node, "ScalingOffset") + self._vector(node, "ScalingPivot") * (1 - scales)
        places = self._values(node, _TRANSLATION, times) + self._vector(node, "RotationOffset") + pivot
        return rigid.matrices(places + quaternion.rotate(turns, scaled - pivot), turns, scales)

    def local(self, node: int, times: Floats) -> Floats:
        return self._composed(node, times, self._values(node, _ROTATION, times))

    def _turned(self, node: int, times: Floats, turns: Floats) -> Floats:
        (order, pre, _), old = self._turning(node), np.radians(self._values(node, _ROTATION, times))
        own = quaternion.multiply(quaternion.inverse(pre), quaternion.multiply(turns, pre))
        return np.degrees(euler.following(quaternion.multiply(own, euler.to_quaternion(old, order)), order, old))

    def move(self, node: int, move: Move) -> None:
        shifts, turns, _ = move.at(move.times)
        # A turn about a pivot moves the origin, which the translation makes up for.
        turned = self._composed(node, move.times, self._turned(node, move.times, turns))
        shifts = shifts + self.local(node, move.times)[:, :3, 3] - turned[:, :3, 3]
        move = Move(move.times, shifts if length(shifts).max() > UNSHIFTED else None, move.turns, move.is_moved)
        for name, change in ((_TRANSLATION, move.shifts), (_ROTATION, move.turns)):
            keyed = []
            for axis in range(3) if change is not None else ():
                times = move.key_times(self._keys(self._curve(node, name, axis))[0])
                shifts, turns, is_moved = move.at(times)
                old = self._values(node, name, times)
                new = self._turned(node, times, turns) if name == _ROTATION else old + shifts
                keyed.append((times, np.where(is_moved, new[:, axis], old[:, axis]), is_moved))
            for axis, keys in enumerate(keyed):
                self._store(self._made(node, name, axis), *keys)

    def _keyed(self, node: int) -> Iterator[tuple[str, int, Record, Floats, Floats]]:
        for name, axis in product(_CHANNELS, range(3)):
            if len((keys := self._keys(curve := self._curve(node, name, axis)))[0]):
                yield name, axis, curve, *keys

    def bridge_invalid(self, node: int) -> None:
        keyed = list(self._keyed(node))
        # An exporter cannot tell the rotation of a bone that has no size.
        sizeless = [times[np.abs(own) <= invalid.ZERO_SCALE] for name, _, _, times, own in keyed if name == _SCALING]
        for name, axis, curve, times, own in keyed:
            values = np.where(np.isin(times, np.concatenate([[], *sizeless])) & (name == _ROTATION), np.nan, own)
            unit = np.radians(1) if name == _ROTATION else 1
            curves = Curves(_CHANNELS[name], times, values[:, None] * unit, 1, (0, 1, 2) * (name == _ROTATION))
            if (is_bad := np.any(list(invalid.masks(curves).values()), axis=0)).any():
                resting = np.nan_to_num(self._vector(node, name)[[axis]]) if name != _SCALING else np.ones(1)
                bridged = invalid.bridged(curves, resting * unit)[:, 0] / unit
                self._store(curve, times, np.where(is_bad, bridged, values), is_bad)

    def round_off(self, fps: float) -> None:
        for node in range(len(self._file.models)):
            for _, _, curve, times, values in self._keyed(node):
                if len(times) > 2 and np.ptp(values):
                    counts = np.maximum(np.round(np.diff(times) * fps), 1).astype(int)
                    places = np.concatenate([*(at + np.arange(n) / n for at, n in enumerate(counts)), [len(counts)]])
                    low, slopes = np.minimum(places.astype(int), len(counts) - 1), np.gradient(values, times)
                    gaps = np.diff(times)[low]
                    new = signals.hermite(
                        values[low], values[low + 1], slopes[low] * gaps, slopes[low + 1] * gaps, places - low
                    )
                    self._store(curve, np.interp(places, np.arange(len(times)), times), new, places % 1 > 0)

    def _made(self, node: int, name: str, axis: int) -> Record:
        if (curve := self._curve(node, name, axis)).values:
            return curve
        file, held = self._file, self._vector(node, name).tolist()
        if (group := self._group(node, name)) is None:
            defaults = [Record("P", [each, "Number", "", "A", value]) for each, value in zip(_AXES, held, strict=True)]
            label, owners = (
                file.document.label(name[4], "AnimCurveNode"),
                [(self._layer, ""), (file.models[node], name)],
            )
            group = file.add("AnimationCurveNode", label, [Record("Properties70", [], defaults, b"")], *owners)
            self._groups.add(group)
        fields = [Record("Default", [held[axis]]), Record("KeyVer", [_KEY_VERSION])]
        return file.add("AnimationCurve", file.document.label("", "AnimCurve"), fields, (group, _AXES[axis]))

    def _store(self, curve: Record, times: Floats, values: Floats, is_moved: Mask) -> None:
        """Keys that did not move keep their time, value and tangents."""
        own = np.searchsorted(times, self._keys(curve)[0])
        ticks = np.round(times * self._file.ticks).astype("<i8")
        ticks[own] = curve.first("KeyTime").array()
        flags, data = np.full(len(times), _LINEAR_KEY, "<i4"), np.zeros((len(times), 4))
        counts = curve.first("KeyAttrRefCount").array().astype(int)
        if counts.sum() == len(own):
            flags[own] = np.repeat(curve.first("KeyAttrFlags").array(), counts)
            data[own] = np.repeat(curve.first("KeyAttrDataFloat").array().reshape(-1, 4), counts, axis=0)
        is_straight = is_moved | np.append(is_moved[1:], False)
        flags[is_straight], data[is_straight] = _LINEAR_KEY, 0
        is_new = np.concatenate([[True], (np.diff(flags) != 0) | (data[1:] != data[:-1]).any(axis=1)])
        # ASCII writes the weights as whole numbers that a float32 cannot hold.
        kind = "<f4" if self._file.document.version else "<f8"
        curve.put("KeyTime", ticks)
        curve.put("KeyValueFloat", values.astype("<f4"))
        curve.put("KeyAttrFlags", flags[is_new])
        curve.put("KeyAttrDataFloat", data[is_new].astype(kind).ravel())
        curve.put("KeyAttrRefCount", np.diff(np.flatnonzero(is_new), append=len(times)).astype("<i4"))
