"""A glTF, VRM or VRMA file as a fix reads and writes it."""

from __future__ import annotations

from hashlib import blake2b
from pathlib import Path

from ...core.math.arrays import Floats
from ..animated import CurveName, require_tree
from ..companions import Destination
from ..playing import Reading
from . import baking
from .animation import Animation, target_of
from .container import Container


class File:
    def __init__(self, path: Path) -> None:
        self._container = Container(path)
        nodes = self._container.json.get("nodes", [])
        self.parents = [-1] * len(nodes)
        for at, node in enumerate(nodes):
            for child in node.get("children", ()):
                self.parents[child] = at
        require_tree(self.parents)

    def animations(self) -> list[Animation]:
        return [Animation(self._container, data) for data in self._container.json.get("animations", ())]

    def cut(self, animation: int, old: Floats, new: Floats) -> None:
        self.animations()[animation].cut(old, new)

    def digests(self) -> dict[CurveName, bytes]:
        container, digests = self._container, {}
        for at, animation in enumerate(container.json.get("animations", ())):
            for channel in animation["channels"]:
                (node, path), sampler = target_of(channel), animation["samplers"][channel["sampler"]]
                owner = container.json["nodes"][node].get("name", node) if node >= 0 else "the file"
                keys = b"".join(container.read(sampler[part]).tobytes() for part in ("input", "output"))
                label = f"the {path} of '{owner}' in '{animation.get('name', at)}'"
                digests[CurveName(at, node, label)] = blake2b(keys + sampler.get("interpolation", "").encode()).digest()
        return digests

    def companions(self) -> list[Path]:
        return self._container.companions()

    def carry_companions(self, destination: Destination) -> bool:
        return self._container.carry_companions(destination)

    def write(self, path: Path) -> None:
        self._container.write(path)

    def write_for_import(self, path: Path) -> list[Reading]:
        readings = baking.bake(self._container, self.parents, self.animations())
        self._container.name_companions_in_full()
        self.write(path)
        return readings
