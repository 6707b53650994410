"""The objects of an FBX 7 file, their properties, and the connections between them."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from ...core.data.errors import InputError
from ...core.math.arrays import Floats
from ..animated import require_tree
from ..playing import size_of
from .curve import Curve, Timing
from .records import Document, Record

TRANSLATION, ROTATION, SCALING = "Lcl Translation", "Lcl Rotation", "Lcl Scaling"
AXES = ("d|X", "d|Y", "d|Z")

_TICKS_A_SECOND = {127: 46186158000, 0: 141120000}  # by the header's TCDefinition
_KEY_VERSION = 4008
_INTEGER_ATTRIBUTES_VERSION = 7200
# By TimeMode. Mode 14 means the custom rate.
_RATES = (30, 120, 100, 60, 50, 48, 30, 30, 29.97, 29.97, 25, 24, 1000, 23.976, None, 96, 72, 59.94, 119.88)


def properties(record: Record) -> dict[str, list[Any]]:
    return {entry.values[0]: entry.values[4:] for entry in record.first("Properties70").all("P")}


def set_property(record: Record, name: str, *fields: Any) -> None:
    """`fields` are the property's type, label and flags, and then its values."""
    if not record.all("Properties70"):
        record.children.append(Record("Properties70", [], raw=b""))
    table = record.first("Properties70")
    table.children = [entry for entry in table.children if entry.values[0] != name] + [Record("P", [name, *fields])]


def matrix_of(record: Record) -> Floats:
    """(4, 4) for column vectors; the identity if the record is empty."""
    return values.reshape(4, 4).T.astype(float) if len(values := record.array()) else np.eye(4)


class Objects:
    def __init__(self, document: Document) -> None:
        self.document, root = document, document.root
        header = root.first("FBXHeaderExtension")
        if (version := (header.first("FBXVersion").values or [0])[0]) < 7000:
            raise InputError("Only FBX 7 (2011) and later can be written; export the file again")
        ticks = _TICKS_A_SECOND[(header.first("OtherFlags").first("TCDefinition").values or [127])[0]]
        self.timing = Timing(ticks, document.is_binary or version < _INTEGER_ATTRIBUTES_VERSION)
        self.by_id = {record.values[0]: record for record in root.first("Objects").children if record.values}
        self._links: dict[int, list[tuple[int, str]]] = {}
        for link in root.first("Connections").all("C"):
            self._links.setdefault(link.values[2], []).append((link.values[1], (*link.values, "")[3]))
        self.models = self.all("Model")
        above = {child: at for at, model in enumerate(self.models) for child in self.linked(model, "Model", "")}
        self.parents = [above.get(model, -1) for model in self.models]
        require_tree(self.parents)
        kinds = (kind for kind in root.first("Definitions").all("ObjectType") if kind.values == ["Model"])
        template = next((properties(kind.first("PropertyTemplate")) for kind in kinds), {})
        self.properties = [template | properties(model) for model in self.models]
        self._curves: dict[Record, Curve] = {}
        self._next_id = max(self.by_id, default=0) + 1

    @property
    def fps(self) -> float:
        settings = properties(self.document.root.first("GlobalSettings"))
        rate = dict(enumerate(_RATES)).get(settings.get("TimeMode", [0])[0]) or settings.get("CustomFrameRate", [0])[0]
        return float(rate if rate > 0 else _RATES[0])

    @cached_property
    def _nodes(self) -> dict[int, int]:
        """The index of each model, by its id."""
        return {model.values[0]: node for node, model in enumerate(self.models)}

    @cached_property
    def clusters(self) -> list[tuple[int, Record]]:
        """The parts of all skins, each with the node that it is bound to."""
        clusters = (deformer for deformer in self.all("Deformer") if deformer.all("TransformLink"))
        return [(self._nodes[model.values[0]], c) for c in clusters for model in self.linked(c, "Model")]

    @cached_property
    def bind_poses(self) -> dict[int, Floats]:
        """By node, its (4, 4) matrix in the world that a bind pose states."""
        entries = (entry for pose in self.all("Pose") if pose.values[2] == "BindPose" for entry in pose.all("PoseNode"))
        matrices = {entry.first("Node").values[0]: matrix_of(entry.first("Matrix")) for entry in entries}
        return {self._nodes[uid]: matrix for uid, matrix in matrices.items() if uid in self._nodes}

    @cached_property
    def bound_sizes(self) -> dict[int, float]:
        """By node, its scale in the world when a skin was bound to it."""
        return {node: size_of(matrix_of(c.first("TransformLink"))[None]) for node, c in self.clusters}

    def is_joint(self, node: int) -> bool:
        return node >= 0 and self.models[node].values[2] in ("LimbNode", "Limb", "Root")

    def all(self, kind: str) -> list[Record]:
        return self.document.root.first("Objects").all(kind)

    def linked(self, owner: Record, kind: str, to: str | None = None) -> list[Record]:
        """Returns the owner's connected children of this kind; with `to`, only those on that property."""
        found = (self.by_id.get(child) for child, name in self._links.get(owner.values[0], ()) if to in (None, name))
        return [record for record in found if record and record.name == kind]

    def add(self, kind: str, label: str, children: list[Record], *owners: tuple[Record, str]) -> Record:
        """Adds an object, and connects it to each (owner, property). The property "" means the owner itself."""
        root, uid = self.document.root, np.int64(self._next_id)
        self._next_id += 1
        self.by_id[uid] = record = Record(kind, [uid, label, ""], children)
        root.first("Objects").children.append(record)
        for owner, name in owners:
            self._links.setdefault(owner.values[0], []).append((int(uid), name))
            link = ["OP", uid, np.int64(owner.values[0]), name] if name else ["OO", uid, np.int64(owner.values[0])]
            root.first("Connections").children.append(Record("C", link))
        definitions = root.first("Definitions")
        for counter in (definitions, *(entry for entry in definitions.all("ObjectType") if entry.values == [kind])):
            counter.put("Count", (counter.first("Count").values or [0])[0] + 1)
        return record

    def declare_joint(self, model: Record) -> None:
        """One importer goes by the model's type, and the other by its attribute's."""
        flags = [Record("TypeFlags", ["Skeleton"])]
        attribute = self.add("NodeAttribute", self.document.label("", "NodeAttribute"), flags, (model, ""))
        for record in (model, attribute):
            record.values, record.raw = [np.int64(record.values[0]), record.values[1], "LimbNode"], None

    def remove(self, records: set[Record]) -> None:
        gone, root = {record.values[0] for record in records}, self.document.root
        self.by_id = {uid: record for uid, record in self.by_id.items() if uid not in gone}
        root.first("Objects").children = [record for record in root.first("Objects").children if record not in records]
        links = root.first("Connections")
        links.children = [link for link in links.children if gone.isdisjoint(link.values[1:3])]

    def axes(self, group: Record) -> list[str]:
        """Returns the names of a curve node's properties that have a connection."""
        return [name for _, name in self._links.get(group.values[0], ())]

    def curve(self, group: Record, axis: str) -> Curve | None:
        """The keys of one axis of a curve node; None if it has none."""
        for record in self.linked(group, "AnimationCurve", axis)[:1]:
            if record not in self._curves:
                self._curves[record] = Curve.read(record, self.timing)
            if len(self._curves[record].times):
                return self._curves[record]
        return None

    def put_curve(self, group: Record, axis: str, curve: Curve) -> None:
        if not (record := next(iter(self.linked(group, "AnimationCurve", axis)), None)):
            fields = [Record("Default", [float(curve.values[0])]), Record("KeyVer", [_KEY_VERSION])]
            record = self.add("AnimationCurve", self.document.label("", "AnimCurve"), fields, (group, axis))
        curve.write(record, self.timing)
        self._curves.pop(record, None)

    def add_group(self, layer: Record, node: int, channel: str, held: list[float]) -> Record:
        """A new curve node for a channel of a model, whose axes hold these values while they have no curves."""
        defaults = [Record("P", [axis, "Number", "", "A", value]) for axis, value in zip(AXES, held, strict=True)]
        label, fields = self.document.label(channel[4], "AnimCurveNode"), [Record("Properties70", [], defaults, b"")]
        return self.add("AnimationCurveNode", label, fields, (layer, ""), (self.models[node], channel))
