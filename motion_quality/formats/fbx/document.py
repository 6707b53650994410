"""An FBX 7 file as a fix reads and writes it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from hashlib import blake2b
from pathlib import Path

import numpy as np

from ...core.math.arrays import Floats
from ..animated import CurveName
from ..companions import Destination
from ..playing import Reading
from . import baking, records
from .curve import Curve
from .objects import Objects, set_property
from .records import Record
from .take import PLAIN_INHERITANCE, Take


class File:
    def __init__(self, path: Path) -> None:
        self._folder, self.objects = path.parent, Objects(records.parse(path.read_bytes()))
        self.parents = self.objects.parents

    def animations(self) -> list[Take]:
        return [Take(self.objects, stack) for stack in self.objects.all("AnimationStack")]

    def cut(self, animation: int, old: Floats, new: Floats) -> None:
        objects, take = self.objects, self.animations()[animation]
        for group in (group for layer in take.layers for group in layer.groups):
            for axis in objects.axes(group):
                if curve := objects.curve(group, axis):
                    objects.put_curve(group, axis, Curve.linear(new, curve.at(old)))
        # Players take a take's length from these, and not from its keys.
        start, stop = (np.int64(round(time * objects.timing.ticks)) for time in new[[0, -1]])
        times = {
            f"{kind}{end}": at for kind in ("Local", "Reference") for end, at in (("Start", start), ("Stop", stop))
        }
        for name, ticks in times.items():
            set_property(take.stack, name, "KTime", "Time", "", ticks)
        for listed in objects.document.root.first("Takes").all("Take"):
            if listed.values == [objects.document.name_of(take.stack)]:
                listed.put("LocalTime", start, stop)
                listed.put("ReferenceTime", start, stop)

    def names(self) -> list[str]:
        return [self.objects.document.name_of(model) for model in self.objects.models]

    def add_root(self, nodes: Sequence[int], name: str) -> None:
        objects, parent = self.objects, self.parents[nodes[0]]
        above = objects.models[parent] if parent >= 0 else Record("Model", [0])  # the scene has the id 0
        root = objects.add("Model", objects.document.label(name, "Model"), [Record("Version", [232])], (above, ""))
        objects.declare_joint(root)
        set_property(root, "InheritType", "enum", "", "", PLAIN_INHERITANCE)
        set_property(root, "DefaultAttributeIndex", "int", "Integer", "", 0)
        children = {objects.models[node].values[0] for node in nodes}
        for link in objects.document.root.first("Connections").all("C"):
            if link.values[1] in children and link.values[2] == above.values[0]:
                link.values, link.raw = ["OO", np.int64(link.values[1]), root.values[0]], None
        matrix = objects.bind_poses.get(parent, np.eye(4)).T.ravel()
        for pose in objects.all("Pose"):  # a bind pose is valid only if it lists the parents of its joints
            if any(entry.first("Node").values[0] in children for entry in pose.all("PoseNode")):
                fields = [Record("Node", [root.values[0]]), Record("Matrix", [matrix])]
                pose.children.append(Record("PoseNode", [], fields, b""))
                pose.put("NbPoseNodes", len(pose.all("PoseNode")))
        self.objects = Objects(objects.document)
        self.parents = self.objects.parents

    def digests(self) -> dict[CurveName, bytes]:
        objects, digests = self.objects, {}
        nodes = {
            group: at
            for at, model in enumerate(objects.models)
            for group in objects.linked(model, "AnimationCurveNode")
        }
        for at, take in enumerate(self.animations()):
            for group in (group for layer in take.layers for group in layer.groups):
                node = nodes.get(group, -1)
                owner = objects.document.name_of(objects.models[node] if node >= 0 else group)
                label = f"the curve node {group.values[0]} of '{owner}' in '{objects.document.name_of(take.stack)}'"
                fields = (field for curve in objects.linked(group, "AnimationCurve") for field in curve.descendants())
                digests[CurveName(at, node, label)] = blake2b(b"".join(field.raw or b"" for field in fields)).digest()
        return digests

    def _textures(self) -> list[tuple[Record, str]]:
        """The textures and videos that name a file, each with its relative path."""
        users = (record for record in self.objects.by_id.values() if record.name in ("Texture", "Video"))
        return [
            (user, str(name).replace("\\", "/"))
            for user in users
            for name in user.first("RelativeFilename").values
            if name
        ]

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
        path.write_bytes(self.objects.document.to_bytes())

    def write_for_import(self, path: Path, only: Collection[int] | None = None) -> list[Reading]:
        readings = baking.bake(self.objects, self.animations(), only)
        for user, name in self._textures():
            if (texture := self._folder / name).is_file():
                user.put("FileName" if user.name == "Texture" else "Filename", str(texture.absolute()))
        self.write(path)
        return readings
