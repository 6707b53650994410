"""Keys a rig's controls so that its body takes the wanted poses."""

from __future__ import annotations

from collections.abc import Collection

import bpy
import numpy as np

from ...core.data.clip import Clip
from ...core.math import rigid
from ...core.repair.steps import Steps
from ...core.retarget import build
from ...core.subject import Subject
from ..animation.actions import Track
from ..keys import baking
from ..rig import channels, probe_rig
from ..rig.dependencies import Dependencies
from ..sampling import stage
from .controls import Control, finding
from .poser import Poser
from .resting import Resting

MOST_ROUNDS = 8  # a mechanism between two controls costs a round; Rigify has two of them in a row
SETTLED_CM = 0.2  # a round that moves no control further is the last
POSES_READ = 200  # spread over the clip, to see which bones move


def controls_for(
    scene: bpy.types.Scene, rig: bpy.types.Object, track: Track, resting: Resting, bones: Collection[int]
) -> Steps[list[Control]]:
    """Keys the empty track with the rest pose, and returns the controls of these bones and of all that have a role.

    Bones that another take may move need keys too, or this one would keep that one's pose.
    """
    rest = resting.subject
    posed = frozenset({*build.of(rest).bones, *bones}).intersection(rest.body.tree.members)
    resting.key(rig, track)
    if posed not in resting.controls:
        with stage.staged(scene, rig, track) as staged, probe_rig.of(staged, [track], _order(rig, rest)) as probe:
            resting.controls[posed] = yield from finding(rig, probe, resting.dependencies, rest, posed)
    return resting.controls[posed]


def keyed(
    scene: bpy.types.Scene, rig: bpy.types.Object, track: Track, resting: Resting, controls: list[Control], wanted: Clip
) -> Steps[None]:
    """Keys the track, which so far holds the rest pose."""
    rest, count, order = resting.subject, len(wanted.frames), _order(rig, resting.subject)
    controls = [*controls, *_of_free_bones(rig, rest, wanted, resting.dependencies, controls)]
    with stage.staged(scene, rig, track) as staged:
        at_rest = stage.world_matrices(staged.evaluated(1.0))[order]
        poser = Poser(rig, rest, wanted, controls, at_rest)
        watched, matrices = poser.watched, np.repeat(at_rest[poser.watched, None], count, axis=1)
        for done in range(1, MOST_ROUNDS + 1):
            moved = poser.step(dict(zip(watched, matrices, strict=True)))
            baking.write(track, rig, wanted.frames, poser.channels())
            if moved < SETTLED_CM or done == MOST_ROUNDS:
                break
            for row, frame in enumerate(wanted.frames):
                yield 1 - 0.6 ** (done - 1 + row / count)
                matrices[:, row] = stage.world_matrices(staged.evaluated(frame))[order][watched]


def _order(rig: bpy.types.Object, rest: Subject) -> list[int]:
    assert rig.pose
    return [rig.pose.bones.find(name) for name in rest.clip.skeleton.names]


def _changed(rest: Subject, wanted: Clip) -> dict[int, tuple[bool, bool]]:
    """Tells for each bone that leaves its rest on its parent whether it turns, and whether it shifts."""
    some, heads = wanted.part(slice(None, None, len(wanted.frames) // POSES_READ + 1)), rest.clip.positions[:1]
    changes = rigid.own_changes(
        wanted.skeleton.parents, (heads, rest.clip.rotations[:1]), (some.positions, some.rotations)
    )
    return rigid.changed(changes, heads, rest.body.leg_length)


def _of_free_bones(
    rig: bpy.types.Object, rest: Subject, wanted: Clip, dependencies: Dependencies, controls: Collection[Control]
) -> list[Control]:
    """Returns the channels of bones that their parents do not take along, such as a root or an exported IK foot."""
    assert rig.pose
    tree, found, taken = rest.body.tree, [], {control.channel for control in controls}
    for index, (turns, shifts) in _changed(rest, wanted).items():
        bone = rig.pose.bones[wanted.skeleton.names[index]]
        if dependencies.is_free(bone.name) and (dependencies.is_plain or index in (*tree.members, *tree.carriers)):
            if turns:
                found.append(Control(channels.rotation_of(index, bone), index))
            if shifts:
                found.append(Control(channels.location_of(index, bone), index, np.zeros(3)))
    return [control for control in found if control.channel not in taken and not all(control.channel.locks)]
