"""What making a loop and converting root motion share: a new action that plays a clip that was worked out."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ...core.data.clip import Clip
from ...core.data.errors import CannotFix, InputError
from ...core.math.arrays import Floats, length
from ...core.posing.pose import Goals
from ...core.repair.steps import Steps
from ...core.subject import Subject
from ..animation import actions, carriers, repeats
from ..animation.actions import Track
from ..io.clips import Take
from ..keys import baking
from ..keys.baking import Channels
from ..rig import snapshot
from ..rig.dependencies import Dependencies
from ..sampling import stage
from ..scene_draft import NEAR_CM, REACHED_CM, SceneDraft


def require_own_motion(take: Take) -> None:
    """Raises InputError if the rig's motion is not all in its own actions, so that no one action can hold it."""
    rig = take.rig
    if rig.library:
        raise InputError(f"'{rig.name}' is linked from another file; give it a library override")
    if rig.animation_data and rig.animation_data.use_tweak_mode:
        raise InputError("Leave the NLA's Tweak Mode first")
    if carriers.moving_frames(rig):
        carrier = carriers.of(rig)[0].name
        raise InputError(f"'{rig.name}' is carried by '{carrier}'; bake that motion into its action, or detach it")
    for bone, name in Dependencies(rig, ()).outside.items():
        if actions.playing_tracks(bpy.data.objects[name]):
            raise InputError(f"'{bone}' follows the animated object '{name}'; bake that motion into the action first")


@contextmanager
def drafted(track: Track) -> Iterator[Track]:
    """Deletes the new action again unless the block succeeds."""
    try:
        yield track
    except BaseException:
        bpy.data.actions.remove(track.action)
        raise


def played(scene: bpy.types.Scene, take: Take, frames: Floats) -> Channels:
    """The values of every keyed property on these frames, with all strips and layers blended."""
    return baking.without_flips(baking.played(scene, take.rig, baking.paths_of(take.tracks), frames, take.track))


def reposed(scene: bpy.types.Scene, take: Take, subject: Subject, frames: Floats) -> Subject:
    """The same body in the poses that the take gives it on these frames."""
    assert take.rig.pose
    order = [take.rig.pose.bones.find(name) for name in subject.clip.skeleton.names]
    with stage.staged(scene, take.rig, take.track) as staged:
        positions, rotations = snapshot.take(staged, frames, order).poses
    return subject.edited(replace(subject.clip, frames=frames, positions=positions, rotations=rotations, faults=()))


def posed(scene: bpy.types.Scene, take: Take, subject: Subject, wanted: Clip) -> Steps[tuple[str, ...]]:
    """Corrects the take's action until the body has the wanted poses. Returns a note if a rig cannot do that."""
    assert take.rig.pose and take.track
    body, skeleton, keyed = subject.body, wanted.skeleton, take.track.keyed_bones()
    is_listed: list[bool] = []
    for bone, (name, parent) in enumerate(zip(skeleton.names, skeleton.parents, strict=True)):
        is_listed.append(name in keyed or bone in body.tree.members or (parent >= 0 and is_listed[parent]))
    bones = tuple(np.flatnonzero(is_listed).tolist())
    ends = {*body.spine, *(limb.end_bone for limb in body.limbs)}
    ends |= {bone for leg in body.legs for bone in (leg.foot, leg.toe) if bone is not None}
    poses = wanted.positions[:, bones], wanted.rotations[:, bones]
    goals = Goals(slice(0, len(wanted.frames)), bones, *poses, frozenset(ends), body.tree.members)
    now = reposed(scene, take, subject, wanted.frames).clip

    def miss(positions: Floats) -> float:
        return float(length(positions - wanted.positions)[:, list(ends)].max()) * body.scale

    if miss(now.positions) < REACHED_CM:
        return ()
    with SceneDraft(scene, take, replace(wanted, positions=now.positions, rotations=now.rotations, faults=())) as draft:
        reason = "The rig's controls cannot do more"
        try:
            yield from draft.applying(goals, body.leg_length)
        except CannotFix as error:
            reason = str(error)
        draft.keep(lambda _changes: None)
        left = miss(draft.clip().positions)
    return (f"The pose is up to {left:.1f} cm off that in which the feet hold. {reason}",) if left > NEAR_CM else ()


def repeat(track: Track, traveling: Collection[str]) -> None:
    """Makes every curve repeat. Those of these paths go on from where they end."""
    for curve in track.curves:
        if not repeats.is_repeated(curve) and not len(curve.modifiers):
            curve.modifiers.new("CYCLES")
        cycles: Any = next((modifier for modifier in curve.modifiers if modifier.type == "CYCLES"), None)
        if cycles and (curve.data_path in traveling or curve.data_path.endswith("location")):
            cycles.mode_before = cycles.mode_after = "REPEAT_OFFSET" if curve.data_path in traveling else "REPEAT"


def play(take: Take, track: Track) -> tuple[str, ...]:
    """Keeps the new action, and plays it if its source played. Returns notes for the user."""
    track.action.use_fake_user = True
    if take.track and take.track != actions.active_track(take.rig):
        baking.pin(take.rig, [take.track], track)
        return ()
    return baking.play(take.rig, track)
