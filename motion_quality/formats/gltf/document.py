"""A glTF, VRM or VRMA file as a fix reads and writes it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from hashlib import blake2b
from pathlib import Path

import numpy as np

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

    def names(self) -> list[str]:
        return [str(node.get("name", "")) for node in self._container.json["nodes"]]

    def add_root(self, nodes: Sequence[int], name: str) -> None:
        container, parent, root = self._container, self.parents[nodes[0]], len(self.parents)
        document = container.json
        lists = [scene.get("nodes", []) for scene in document.get("scenes", ())]
        for siblings in lists if parent < 0 else [document["nodes"][parent]["children"]]:
            if nodes[0] in siblings:
                siblings[:] = [*(node for node in siblings if node not in nodes), root]
        document["nodes"].append({"name": name, "children": list(nodes)})
        self.parents = [*(root if node in nodes else above for node, above in enumerate(self.parents)), parent]
        for skin in document.get("skins", ()):
            if (joint := next((node for node in nodes if node in skin["joints"]), None)) is None:
                continue
            if "inverseBindMatrices" in skin:
                binds = container.read(skin["inverseBindMatrices"])[: len(skin["joints"])]
                rest = Animation(container, {"channels": []}).transforms([joint], np.zeros(1))[0, 0]
                bind = binds[skin["joints"].index(joint)].reshape(4, 4) @ rest.T  # stored column by column
                skin["inverseBindMatrices"] = container.add(np.vstack([binds, bind.ravel()]))
            skin["joints"].append(root)
            if skin.get("skeleton") in nodes:
                skin["skeleton"] = root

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

    def write_for_import(self, path: Path, only: Collection[int] | None = None) -> list[Reading]:
        readings = baking.bake(self._container, self.parents, self.animations(), only)
        self._container.name_companions_in_full()
        self.write(path)
        return readings
