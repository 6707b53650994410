"""Small FBX and glTF files of the example's walk, short ways to change their curves, and jobs in this process."""

import bpy
import numpy as np

from blank import empty_scene
from example import character
from motion_quality import api
from motion_quality.batch.jobs import Job
from motion_quality.blender import inspection
from motion_quality.blender.io import clips, importers
from motion_quality.core.config.selection import Selection
from motion_quality.core.repair.options import FixOptions
from motion_quality.formats.gltf.animation import Animation, Curve
from motion_quality.formats.gltf.container import Container


def export(path, *walks):
    """A skinned character for each walk, all in one clip."""
    empty_scene()
    for at, walk in enumerate(walks):
        character.skin(character.rig(walk, f"Rig{at}"), rings=6)
    if path.suffix == ".fbx":
        options = {"bake_anim_use_all_actions": False, "bake_anim_use_nla_strips": False, "add_leaf_bones": False}
        bpy.ops.export_scene.fbx(filepath=str(path), bake_anim_simplify_factor=0, **options)
    else:
        bpy.ops.export_scene.gltf(filepath=str(path), export_animation_mode="ACTIVE_ACTIONS")
    return path


def checked(path, **settings):
    """In this process, which saves starting a second Blender."""
    report = Job(str(path), Selection(), api.Settings(**settings)).run().report
    assert report.error is None
    return report.clips


def fixed(path, *only):
    """The written file, and the report on it."""
    target = path.with_stem("fixed")
    report = Job(str(path), Selection(), api.Settings(only=only), FixOptions(output=str(target))).run().report
    assert report.error is None
    return target, report.clips


def sampled(path):
    """Each clip, as a check samples it."""
    takes = clips.takes_in(opened := importers.load(path), Selection())
    return [inspection.sampled(opened.scene, take, api.Settings()) for take in takes]


def joints_cm(path):
    """For each clip, (frames, bones, 3)."""
    return [100 * clip.positions for clip in sampled(path)]


class Gltf:
    def __init__(self, path):
        self.container = Container(path)
        self.json = self.container.json

    def node(self, name):
        return [node.get("name") for node in self.json["nodes"]].index(name)

    def curves(self, clip=0):
        """By node and property."""
        animation = Animation(self.container, self.json["animations"][clip])
        return {target: animation.curve(*target) for target in animation.channels}

    def write(self, path, *clips):
        """Each clip is a name with its curves."""
        self.json["animations"] = [{"name": name, "channels": [], "samplers": []} for name, _ in clips]
        for data, (_, curves) in zip(self.json["animations"], clips, strict=True):
            animation = Animation(self.container, data)
            for target, curve in curves.items():
                animation.store(*target, curve)
        self.container.write(path)
        return path


def linear(times, values):
    return Curve.linear(np.array(times, float), np.array(values, float))
