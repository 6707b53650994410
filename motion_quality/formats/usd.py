"""Turns a USD stage into the copy that Blender imports; see `formats.playing`. It needs Blender's `pxr` package."""

from __future__ import annotations

import os
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Sdf, Tf, Usd, UsdGeom, UsdSkel, UsdUtils, Vt

from ..core.data.errors import InputError
from ..core.math import quaternion, rigid
from ..core.math.arrays import Floats, length
from . import playing
from .companions import Destination
from .output import relative

SUFFIXES = (".usd", ".usda", ".usdc", ".usdz")


def layers(path: Path) -> tuple[list[str], list[str]]:
    """The files of the other layers that the stage is composed of: those that were found, and those that were not."""
    found, _, missing = UsdUtils.ComputeAllDependencies(str(path.absolute()))
    files = (layer.realPath.partition("[")[0] for layer in found[1:])  # a bracket leads into a package
    return list(dict.fromkeys(files)), [name for name in missing if name.lower().endswith(SUFFIXES)]


def write_for_import(path: Path, copy: Path) -> tuple[float, tuple[str, ...]]:
    """Writes a layer that lies over the file. Returns the stage's time codes a second, and notes."""
    try:
        source = Sdf.Layer.OpenAsAnonymous(str(path.absolute()), metadataOnly=True)
        if not source:
            raise InputError("The file cannot be read as USD")
        layer = Sdf.Layer.CreateAnonymous()
        UsdUtils.CopyLayerMetadata(source, layer, skipSublayers=True)
        layer.subLayerPaths = [path.absolute().as_posix()]
        stage = Usd.Stage.Open(layer)
        skeletons = _editable_skeletons(stage)
        if not skeletons and _has_moving_hierarchy(stage):
            raise InputError("The stage animates nested transforms and has no UsdSkel skeleton; export it with one")
        notes = [note for skeleton in skeletons for note in _bake(stage, skeleton)]
        layer.Export(str(copy))
    except Tf.ErrorException as error:
        raise InputError(f"The file cannot be read as USD: {error.args[0].commentary.strip()[:200]}") from error
    return stage.GetTimeCodesPerSecond(), tuple(dict.fromkeys(notes))


def _has_moving_hierarchy(stage: Any) -> bool:
    """Whether plain transforms move as a skeleton does."""
    prims = (prim for prim in stage.Traverse() if prim.IsA(UsdGeom.Xformable))
    moving = {prim.GetPath() for prim in prims if UsdGeom.Xformable(prim).TransformMightBeTimeVarying()}
    return any(len(moving.intersection(path.GetPrefixes())) >= playing.LEAST_NESTED for path in moving)


def _editable_skeletons(stage: Any) -> list[Any]:
    """The stage's skeletons. Nothing within an instance can be edited, so those around one are dissolved."""
    paths = [prim.GetPath() for prim in stage.Traverse(Usd.TraverseInstanceProxies()) if prim.IsA(UsdSkel.Skeleton)]
    for prefix in (prefix for path in paths for prefix in path.GetPrefixes()):
        if (prim := stage.GetPrimAtPath(prefix)).IsInstance():
            prim.SetInstanceable(False)
    return [UsdSkel.Skeleton(stage.GetPrimAtPath(path)) for path in paths]


def _bake(stage: Any, skeleton: Any) -> tuple[str, ...]:
    """Takes the scale out of the skeleton's bind pose, and binds a sampled animation that makes up for it."""
    names = list(skeleton.GetJointsAttr().Get() or ())
    parents = list(UsdSkel.Topology(names).GetParentIndices())
    rest = _matrices(skeleton.GetRestTransformsAttr().Get(), len(names))
    source = UsdSkel.BindingAPI(skeleton.GetPrim()).GetInheritedAnimationSource()
    if not names or not source or not (animation := UsdSkel.Cache().GetAnimQuery(source)):
        return ()
    rate, start, end = stage.GetTimeCodesPerSecond(), stage.GetStartTimeCode(), stage.GetEndTimeCode()
    keys = np.array(animation.GetJointTransformTimeSamples()) / rate
    seconds, notes = playing.sample_times([keys], rate, (start / rate, end / rate))
    if not len(codes := np.round(seconds * rate, 6)):
        return ()
    places, turns, scales = _played(animation, names, rest, codes)

    bind = _matrices(skeleton.GetBindTransformsAttr().Get(), len(names))
    if bind is None:  # only a skin needs them
        bind = rigid.matrices(places[0], turns[0], scales[0]) if rest is None else rest.copy()
        for joint, parent in enumerate(parents):
            if parent >= 0:
                bind[joint] = bind[parent] @ bind[joint]
    sizes = np.array([playing.size_of(matrix[None]) for matrix in bind])
    parent_sizes = np.append(sizes, 1)[parents]
    bind = np.array([playing.unscaled(matrix) for matrix in bind])
    rest = np.linalg.inv(np.append(bind, [np.eye(4)], axis=0)[parents]) @ bind
    for attribute, matrices in (
        (skeleton.CreateBindTransformsAttr(), bind),
        (skeleton.CreateRestTransformsAttr(), rest),
    ):
        attribute.Set(Vt.Matrix4dArray.FromNumpy(np.ascontiguousarray(matrices.swapaxes(1, 2))))

    # Blender names the action after the animation's prim.
    sampled = UsdSkel.Animation.Define(stage, skeleton.GetPath().AppendPath(f"MotionQuality/{source.GetName()}"))
    UsdSkel.BindingAPI.Apply(skeleton.GetPrim()).CreateAnimationSourceRel().SetTargets([sampled.GetPath()])
    sampled.CreateJointsAttr(names)
    for attribute, array_type, values in (
        (sampled.CreateTranslationsAttr(), Vt.Vec3fArray, places * parent_sizes[:, None]),
        (sampled.CreateRotationsAttr(), Vt.QuatfArray, np.roll(turns, -1, axis=2)),
        (sampled.CreateScalesAttr(), Vt.Vec3hArray, scales * (parent_sizes / sizes)[:, None]),
    ):
        for code, row in zip(codes.tolist(), values, strict=True):
            attribute.Set(array_type.FromNumpy(np.ascontiguousarray(row, np.float32)), code)
    return notes


def _matrices(stored: Any, count: int) -> Floats | None:
    """(count, 4, 4) for column vectors; None unless the attribute has one for each joint."""
    return np.array(stored).swapaxes(1, 2) if stored and len(stored) == count else None


def _played(animation: Any, names: list[str], rest: Floats | None, codes: Floats) -> tuple[Floats, Floats, Floats]:
    """Returns (N, joints, K) translations, wxyz rotations and scales. A joint that is not animated is at rest."""
    rest = np.tile(np.eye(4), (len(names), 1, 1)) if rest is None else rest
    mirrored = np.sign(np.linalg.det(rest[:, :3, :3]))[:, None]
    resting = (
        rest[:, :3, 3],
        np.roll(quaternion.from_matrix(rest[:, :3, :3] * mirrored[..., None]), -1, axis=1),
        length(rest[:, :3, :3].swapaxes(1, 2)) * mirrored,
    )
    places, turns, scales = (np.tile(part, (len(codes), 1, 1)) for part in resting)
    order = list(animation.GetJointOrder())
    columns = [at for at, name in enumerate(order) if name in names]
    joints = [names.index(order[at]) for at in columns]
    for row, code in enumerate(codes.tolist()):
        stored = animation.ComputeJointLocalTransformComponents(code)
        for values, part in zip((places, turns, scales), stored, strict=True):
            if len(part) not in (0, len(order)):
                raise InputError(f"The animation '{animation.GetPrim().GetName()}' has not one value for each joint")
            if len(part):
                values[row, joints] = np.array(part)[columns]
    return places, np.roll(turns, 1, axis=2), scales


def write_copy(path: Path, draft: Path, destination: Destination) -> None:
    """Writes a stage unchanged. Its layers and textures go along if all can keep their names; else it links to them."""
    found, assets, _ = UsdUtils.ComputeAllDependencies(str(path.absolute()))
    files = {name.partition("[")[0] for name in (*(layer.realPath for layer in found), *assets)}
    names = [relative(Path(file), path.parent) for file in files if not os.path.samefile(file, path)]
    if path.suffix.lower() == ".usdz" or all(destination.keeps_name(path.parent, name) for name in names):
        for name in names:
            destination.carry(path.parent, name)
        shutil.copyfile(path, draft)
        return

    def relinked(asset: str) -> str:
        file = Sdf.ComputeAssetPathRelativeToLayer(found[0], asset)
        is_relative = os.path.isabs(file) and not os.path.isabs(asset)
        return relative(Path(file), Path(os.path.realpath(destination.path.parent))) if is_relative else asset

    layer = Sdf.Layer.OpenAsAnonymous(str(path.absolute()))
    UsdUtils.ModifyAssetPaths(layer, relinked)
    if not layer.Export(str(draft)):
        raise InputError(f"The result cannot be written to {destination.path}")
