"""The pairing of a rig with the skeletons that were retargeted onto it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import bpy

from ...core.body.signature import skeleton_of
from ...core.data.clip import Skeleton
from . import stored


def corrections(rig: bpy.types.Object, source: Skeleton) -> dict[str, str]:
    """Returns the source bones that the user chose for this skeleton, by the rig's bones."""
    assert rig.pose
    label, sources = skeleton_of(source), {name.rpartition(":")[2]: name for name in source.names}
    return {
        pair.name: pair.source
        if pair.source in source.names
        else sources.get(pair.source.rpartition(":")[2], pair.source)
        for pair in stored.of(rig).pairs
        if pair.skeleton == label and pair.source != pair.found and pair.name in rig.pose.bones
    }


def listed(rig: bpy.types.Object) -> list[Any]:
    """Returns the pairs of the skeleton that was paired last."""
    pairs = stored.of(rig).pairs
    return [pair for pair in pairs if pair.skeleton == pairs[-1].skeleton]


def store(rig: bpy.types.Object, source: Skeleton, found: Mapping[str, str], chosen: Mapping[str, str]) -> None:
    """Lists this skeleton's pairs. Of other skeletons, only the corrections are kept."""
    saved, label = stored.of(rig), skeleton_of(source)
    for at, pair in reversed(list(enumerate(saved.pairs))):
        if pair.skeleton == label or pair.source == pair.found:
            saved.pairs.remove(at)
    for bone, name in found.items():
        pair = saved.pairs.add()
        pair.name, pair.skeleton, pair.found, pair.source = bone, label, name, chosen.get(bone, name)
