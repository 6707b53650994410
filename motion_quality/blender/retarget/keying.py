"""Keys a rig's controls so that its body takes the wanted poses."""

from __future__ import annotations

from collections.abc import Collection

import bpy
import numpy as np

from ...core.data.clip import Clip
from ...core.math import rigid
from ...core.repair.steps import Steps, within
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

MOST_ROUNDS = 4  # a mechanism between two controls costs a round; Rigify has two of them in a row
SETTLED_CM = 0.1  # a round that moves no control further is the last
POSES_READ = 200  # spread over the clip, to see which bones move


def keyed(scene: bpy.types.Scene, rig: bpy.types.Object, track: Track, resting: Resting, wanted: Clip) -> Steps[None]:
    """Keys the empty track."""
    assert rig.pose
    rest, count, dependencies = resting.subject, len(wanted.frames), Dependencies(rig, ())
    dependencies.keyed, dependencies.keyed_bones = set(resting.keyed), {name for name, _ in resting.keyed}
    order = [rig.pose.bones.find(name) for name in wanted.skeleton.names]
    # Bones that another take may move get keys too, or this one would keep that one's pose.
    posed = frozenset({*build.of(rest).bones, *_changed(rest, wanted, rest.effective_parents)})
    posed = posed.intersection(rest.body.tree.members)
    resting.key(rig, track)
    with stage.staged(scene, rig, track) as staged:
        if posed not in resting.controls:
            with probe_rig.of(staged, [track], order) as probe:
                resting.controls[posed] = yield from within(finding(rig, probe, dependencies, rest, posed), 0, 0.2)
        controls = resting.controls[posed]
        controls = [*controls, *_of_free_bones(rig, rest, wanted, dependencies, controls)]
        at_rest = stage.world_matrices(staged.evaluated(1.0))[order]
        poser = Poser(rig, rest, wanted, controls, at_rest)
        watched, matrices = poser.watched, np.repeat(at_rest[poser.watched, None], count, axis=1)
        for done in range(1, MOST_ROUNDS + 1):
            moved = poser.step(dict(zip(watched, matrices, strict=True)))
            baking.write(track, rig, wanted.frames, poser.channels())
            if moved < SETTLED_CM or done == MOST_ROUNDS:
                break
            for row, frame in enumerate(wanted.frames):
                yield 0.2 + 0.8 * (done - 1 + row / count) / (MOST_ROUNDS - 1)
                matrices[:, row] = stage.world_matrices(staged.evaluated(frame))[order][watched]


def _changed(rest: Subject, wanted: Clip, parents: tuple[int, ...]) -> dict[int, tuple[bool, bool]]:
    """Tells for each bone that leaves its rest on these parents whether it turns, and whether it shifts."""
    some, heads = wanted.part(slice(None, None, len(wanted.frames) // POSES_READ + 1)), rest.clip.positions[:1]
    changes = rigid.own_changes(parents, (heads, rest.clip.rotations[:1]), (some.positions, some.rotations))
    return rigid.changed(changes, heads, rest.body.leg_length)


def _of_free_bones(
    rig: bpy.types.Object, rest: Subject, wanted: Clip, dependencies: Dependencies, controls: Collection[Control]
) -> list[Control]:
    """Returns the channels of bones that their parents do not take along, such as a root or an exported IK foot."""
    assert rig.pose
    tree, found, taken = rest.body.tree, [], {control.channel for control in controls}
    for index, (turns, shifts) in _changed(rest, wanted, wanted.skeleton.parents).items():
        bone = rig.pose.bones[wanted.skeleton.names[index]]
        if dependencies.is_free(bone.name) and (dependencies.is_plain or index in (*tree.members, *tree.carriers)):
            if turns:
                found.append(Control(channels.rotation_of(index, bone), index))
            if shifts:
                found.append(Control(channels.location_of(index, bone), index, np.zeros(3)))
    return [control for control in found if control.channel not in taken and not all(control.channel.locks)]
